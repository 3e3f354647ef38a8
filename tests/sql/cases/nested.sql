CREATE OR REPLACE TEMPORARY VIEW t AS SELECT * FROM VALUES
  (1, array(3, 1, NULL, 3), array(1, 2), map('a', 1, 'b', NULL), named_struct('x', 1, 'y', 'a string that is long')),
  (2, array(), array(NULL, 5), map(), named_struct('x', NULL, 'y', 'b')),
  (3, NULL, array(7), NULL, NULL),
  (4, array(9, 7, 8), NULL, map('c', 3, 'a', 4), named_struct('x', 4, 'y', NULL)) AS t(id, a, b, m, s);
SELECT id, s.x, s['Y'], array(s, s).y, m['a'], m.c, get(a, id - 2), try_element_at(a, -id), element_at(m, 'b') FROM t;
SELECT struct(id, s.x, id + 1), named_struct('p', a, 'q', s), array(), map(), array(id, 1.5), map(id, a) FROM t;
SELECT s.z FROM t;
SELECT id.x FROM t;
SELECT a[3] FROM t;
SELECT element_at(a, 5) FROM t;
SELECT try_element_at(a, 0) FROM t;
SELECT id, size(a), cardinality(m), array_contains(a, 7), array_position(a, 3), array_min(a), array_max(a), arrays_overlap(a, b) FROM t;
SELECT array_contains(array(1), '1');
SELECT id, array_join(a, '-'), array_join(a, '', '?'), concat(a, b, array(id)), reverse(a), flatten(array(a, b)) FROM t;
SELECT id, sort_array(a), sort_array(a, false), array_sort(a), sort_array(shuffle(a)), slice(a, 2, 2), slice(a, -2, 9) FROM t;
SELECT slice(array(1), 0, 1);
SELECT id, array_distinct(a), array_union(a, b), array_intersect(a, array(NULL, 3, 8)), array_except(a, b), array_remove(a, 3), array_compact(a) FROM t;
SELECT id, array_insert(a, 2, id), array_insert(a, 6, 0), array_insert(a, -6, 0), array_append(a, NULL), array_prepend(b, 0L), array_repeat(s, id - 2) FROM t;
SELECT id, arrays_zip(a, b, array('z')) FROM t;
SELECT sequence(1, 4), sequence(3Y, 0Y), sequence(0L, 10, 4), sequence(5, 5, -1), sequence(1, NULL);
SELECT sequence(1, 5, -1);
SELECT sequence(1, 3000000000);
SELECT sequence(DATE'2024-01-31', DATE'2024-04-30', INTERVAL 1 MONTH), sequence(DATE'2024-03-01', DATE'2024-02-27');
SELECT sequence(TIMESTAMP'2024-01-01 00:00:00', TIMESTAMP'2024-01-03 12:00:00', INTERVAL 30 HOURS);
SELECT id, map_keys(m), map_values(m), map_entries(m), map_from_entries(map_entries(m)), map_concat(m, map('z', id)), map_contains_key(m, 'b') FROM t;
SELECT map_from_arrays(array(1, 2), array('a', NULL)), map_from_entries(array(struct(1, 2), NULL)), str_to_map('a:1,b,c:2:3'), str_to_map('a=1;b=', ';', '=');
SELECT map(1, 2, 1, 3);
SELECT map(NULL, 1);
SELECT map(map(1, 2), 3);
SELECT map_from_arrays(array(1), array(1, 2));
SELECT id, transform(a, (x, i) -> x * i + id), filter(a, x -> x > id), exists(a, x -> x > 8), forall(a, x -> x < 9) FROM t;
SELECT id, transform(a, x -> transform(b, y -> x * y + id)), zip_with(a, b, (x, y) -> coalesce(x, y)) FROM t;
SELECT id, aggregate(a, id, (s, x) -> s * 10 + coalesce(x, 0)), reduce(b, '', (s, x) -> concat(s, x), s -> length(s)) FROM t;
SELECT aggregate(sequence(1, 500), array(0), (s, x) -> array(s[0] + x)), exists(array(1, 0), x -> 1 / x > 0);
SELECT aggregate(array(1.5), 0, (s, x) -> s + x);
SELECT array_sort(array('ccc', 'b', 'aa', 'a', 'bb', 'dddd', ''), (x, y) -> length(y) - length(x));
SELECT array_sort(array(1, NULL), (x, y) -> x - y);
SELECT id, map_filter(m, (k, v) -> v > 3), transform_keys(m, (k, v) -> upper(k)), transform_values(m, (k, v) -> concat(k, v)),
  map_zip_with(m, map('z', 0, 'a', id), (k, x, y) -> array(x, y)) FROM t;
SELECT transform_keys(m, (k, v) -> 1) FROM t;
SELECT transform(a, (x, y, z) -> 1) FROM t;
SELECT filter(a, x -> x) FROM t;
SELECT id, explode(a) FROM t;
SELECT id, posexplode_outer(m) FROM t;
SELECT id, inline_outer(array(s, s)) FROM t;
SELECT id, stack(2, id, 'a', NULL, 'b', 3) FROM t;
SELECT stack(2, 1, 'a');
SELECT explode(1);
SELECT json_tuple('{"a": 1.50, "b": {"c": [1, "x"]}, "d": "\\u00e9", "e": null}', 'a', 'b', 'd', 'e', 'f');
SELECT path, get_json_object('{"a": [{"b": 1}, {"b": [2, [3]]}, {"c": "x\\ty"}], "k k": true, "n": null, "m": [[1], [2, 3], null]}', path)
  FROM VALUES ('$'), ('$.a[0].b'), ('$.a[*].b'), ('$.a[*].c'), ('$.a[2].c'), ('$.a[9]'), ('$[\'k k\']'), ('$.n'), ('$.m[*][*]'),
    ('$.m[1][*]'), ('$.m[*][0]'), ('$.m[2]'), ('$.a[*].b[*]'), ('$.*'), ('a'), ('$.'), (NULL) AS v(path);
SELECT j, json_array_length(j), json_object_keys(j), get_json_object(j, '$')
  FROM VALUES ('[1, [2], {}]'), ('{\'a\': 1e2, "b": 123456789012345678901234}'), ('[1,'), (''), ('[01]'), ('{} x'), ('"s"'), (NULL) AS v(j);
SELECT zip_with(array(1), array('a'), (x, y) -> (y, x)), array_distinct(array(0D, -0D, 0D, double('nan'), double('nan')));
SELECT count(*), sum(hash(array_union(a, b), array_except(b, a), array_sort(b, (x, y) -> length(y) - length(x)), slice(a, -2, 2))),
  sum(hash(aggregate(a, '', (s, x) -> concat(right(s, 15), x)), zip_with(a, b, (x, y) -> x < y), array_insert(b, -2, string(id)))),
  sum(hash(map_entries(map_zip_with(map_from_arrays(a, a), map('3', id), (k, x, y) -> struct(x, y))), exists(b, x -> x = a[0])))
  FROM (SELECT id, transform(sequence(id % 5, id % 9), x -> repeat(string(x), int(x * 3 + 1))) AS a,
          if(id % 7 = 0, NULL, transform(sequence(0, id % 4), x -> nullif(repeat(string(x), int(x * 3 + 1)), '0'))) AS b
        FROM range(10000))
  WHERE id % 3 > 0;
