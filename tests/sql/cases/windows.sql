CREATE OR REPLACE TEMPORARY VIEW t AS SELECT * FROM VALUES
  (1, 'a', 1, 10), (2, 'a', 1, NULL), (3, 'a', 2, 30), (4, 'a', 5, NULL), (5, 'a', NULL, 50), (6, 'a', 6, 5),
  (7, 'b', 3, NULL), (8, 'b', 4, 80), (9, NULL, NULL, 90), (10, NULL, NULL, 1) AS t(id, p, o, v);
SELECT id, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w FROM t WINDOW w AS (PARTITION BY p ORDER BY o);
SELECT id, row_number() OVER w, ntile(4) OVER w, ntile(20) OVER w FROM t WINDOW w AS (PARTITION BY p ORDER BY id DESC);
SELECT id, lag(v) OVER w, lead(v, 2, -id) OVER w, lag(v, -1, 0) OVER w, lead(v, 0) OVER w, lag(p, 9, 'none') OVER w FROM t WINDOW w AS (PARTITION BY p ORDER BY id);
SELECT id, lag(v) IGNORE NULLS OVER w, lead(v, 2, 0) IGNORE NULLS OVER w, lag(v, 0) IGNORE NULLS OVER w FROM t WINDOW w AS (PARTITION BY p ORDER BY id);
SELECT id, nth_value(v, 2) OVER w, nth_value(v, 2) IGNORE NULLS OVER w, first_value(v) OVER w, last_value(v) IGNORE NULLS OVER w FROM t
  WINDOW w AS (PARTITION BY p ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING);
SELECT id, sum(v) OVER w, count(*) OVER w, avg(v) OVER w, min(v) OVER w, max(p) OVER w, stddev(v) OVER w FROM t WINDOW w AS (ORDER BY o);
SELECT id, sum(v) OVER w, count(v) OVER w, median(v) OVER w, sort_array(collect_set(o) OVER w) FROM t WINDOW w AS (PARTITION BY p);
SELECT id, sum(v) OVER w, count(*) OVER w, collect_list(v) OVER w, max_by(id, v) OVER w FROM t
  WINDOW w AS (PARTITION BY p ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING);
SELECT id, sum(v) OVER w, collect_list(id) OVER w, percentile(v, 0.5) OVER w FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING);
SELECT id, sum(id) OVER (PARTITION BY p ORDER BY o RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM t;
SELECT id, sum(id) OVER (ORDER BY o DESC NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 3 FOLLOWING) FROM t;
SELECT id, sum(id) OVER (ORDER BY o NULLS LAST RANGE BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING) FROM t;
SELECT id, count(*) OVER (ORDER BY o * 0.5D RANGE BETWEEN CURRENT ROW AND 0.5 FOLLOWING) FROM t;
SELECT id, count(*) OVER (ORDER BY date_add(DATE'2024-02-27', o) RANGE BETWEEN INTERVAL 2 DAYS PRECEDING AND CURRENT ROW) FROM t;
SELECT id, rank() OVER (PARTITION BY array(p) ORDER BY struct(o, p)), lag(struct(id, array(v))) OVER (ORDER BY id) FROM t;
SELECT sum(v) OVER (ORDER BY id) FROM t WHERE id > 99;
SELECT ntile(0) OVER (ORDER BY id) FROM t;
SELECT lag(v, id) OVER (ORDER BY id) FROM t;
SELECT nth_value(v, 0) OVER (ORDER BY id) FROM t;
SELECT rank() OVER () FROM t;
SELECT id, listagg(string(v), '-') OVER w, percentile(v, array(0.2, 1), o) OVER w, approx_count_distinct(o) OVER w, percentile_approx(v, 0.5) OVER w FROM t
  WINDOW w AS (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING);
