SELECT uuid(123), uuid(-5), uuid(9223372036854775807), uuid(0) FROM range(0, 6, 1, 2);
SELECT id, shuffle(sequence(0, id), 7), shuffle(array('a', NULL, 'c', 'd', 'e'), -4000000000) FROM range(0, 12, 1, 3);
SELECT id, shuffle(CASE id % 3 WHEN 0 THEN NULL WHEN 1 THEN array() ELSE array(1, 2, 3, id) END, 1) FROM range(0, 9, 1, 1);
SELECT hash(shuffle(sequence(1, 3000), 42)) AS h FROM range(0, 3, 1, 1);
SELECT rand(3), randn(3), uniform(1, 100, 3), uniform(0.5d, 1.5d, 3), randstr(5, 3) FROM range(0, 6, 1, 2);
SELECT uuid('a');
SELECT shuffle(array(1), id) FROM range(1);
