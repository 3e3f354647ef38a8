CREATE OR REPLACE TEMPORARY VIEW t AS SELECT * FROM VALUES
  (1, 10, 1.5D, 1.25, 'pear', true), (1, 20, -2.5D, 2.50, 'a long name for an apple', false), (1, NULL, NULL, NULL, NULL, NULL),
  (2, 7, 4D, -0.01, 'fig', true), (2, 7, 8D, 9.99, 'fig', true), (2, 40, 1D, 3.00, 'date', true),
  (3, NULL, NULL, NULL, NULL, NULL), (NULL, 5, 0D, 0.00, '', false) AS t(k, i, d, m, s, b);
SELECT k, count(*), count(i), count(i, s), count_if(b), sum(i), sum(d), sum(m), avg(i), avg(d), avg(m) FROM t GROUP BY k;
SELECT count(*), sum(i), avg(m), min(s), first(i), collect_list(i), median(i), approx_count_distinct(i), listagg(s) FROM t WHERE k > 9;
SELECT k, min(i), max(d), min(m), min(s), max(s), min(b), max(array(i, k)), min(struct(s, i)) FROM t GROUP BY k;
SELECT k, min_by(s, d), max_by(s, d), max_by(i, m), bool_and(b), bool_or(b), bit_and(i), bit_or(i), bit_xor(i) FROM t GROUP BY k;
SELECT first(x), first(x, true), last(x), last(x) IGNORE NULLS, any_value(x, true) FROM VALUES (NULL), (1), (2), (NULL) AS v(x);
SELECT min(x), max(x) FROM VALUES (double('nan')), (1D), (double('-inf')) AS v(x);
SELECT sum(NULL), avg(NULL), min(NULL), sum('2'), avg(1Y), sum(1S), sum(float(0.5)), count(NULL);
SELECT sum(x) FROM VALUES (9223372036854775807L), (1L) AS v(x);
SELECT try_sum(x), try_avg(x), avg(x) FROM VALUES (9223372036854775807L), (1L) AS v(x);
SELECT try_sum(x), try_avg(x) FROM VALUES (99999999999999999999999999999999999999BD), (99999999999999999999999999999999999999BD) AS v(x);
SELECT sum(x) FROM VALUES (99999999999999999999999999999999999999BD), (1BD) AS v(x);
SELECT avg(x), avg(-x) FROM VALUES (0.00000000000000000001), (0.00000000000000000001), (0) AS v(x);
SELECT id % 3, sum(id), sum(id * 1000000000000), sum(CAST(id AS DECIMAL(30, 2))), avg(id), count(*) FROM range(3000) GROUP BY 1;
SELECT sum(y), avg(y), sum(d), avg(d), median(y) FROM VALUES (INTERVAL 1 MONTH, INTERVAL 1 DAY), (INTERVAL 2 MONTH, INTERVAL 2 DAY) AS v(y, d);
SELECT sum(y) FROM VALUES (INTERVAL 2147483647 MONTH), (INTERVAL 1 MONTH) AS v(y);
SELECT sum(b) FROM t;
SELECT max(map(1, 2));
SELECT k, var_pop(d), variance(d), stddev(d), stddev_pop(i), round(skewness(d), 9), kurtosis(d) FROM t GROUP BY k;
SELECT k, covar_pop(d, i), covar_samp(d, i), corr(d, i), regr_slope(d, i), regr_intercept(d, i), regr_r2(d, i) FROM t GROUP BY k;
SELECT regr_count(d, i), regr_avgx(d, m), regr_avgy(d, i), regr_sxx(d, i), regr_syy(d, i), regr_sxy(d, i) FROM t;
SELECT regr_r2(y, x), regr_r2(x, y), regr_slope(y, x), regr_slope(x, y) FROM VALUES (1, 1), (1, 2) AS v(y, x);
SELECT corr(y, x) FROM VALUES (1, 1), (1, 2) AS v(y, x);
SELECT k, sort_array(collect_list(i)), sort_array(collect_set(s)), sort_array(collect_set(struct(i, s))) FROM t GROUP BY k;
SELECT collect_set(map(1, 2));
SELECT k, listagg(s, '|') WITHIN GROUP (ORDER BY d DESC), string_agg(i) WITHIN GROUP (ORDER BY i) FROM t GROUP BY k;
SELECT listagg(DISTINCT s, ',') WITHIN GROUP (ORDER BY s) FROM t;
SELECT listagg(s, s) FROM t;
SELECT mode(i), mode(k, true), mode() WITHIN GROUP (ORDER BY k), mode() WITHIN GROUP (ORDER BY k DESC) FROM t;
SELECT k, median(i), percentile(m, 0.3), percentile(i, array(0, 0.25, 0.9, 1)), percentile(d, 0.4, i) FROM t GROUP BY k;
SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY i DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY i),
  percentile_disc(0.5) WITHIN GROUP (ORDER BY i DESC), percentile_disc(0) WITHIN GROUP (ORDER BY i) FROM t;
SELECT percentile(i, 1.5) FROM t;
SELECT percentile(i, d) FROM t;
SELECT percentile(i, 0.5, -1) FROM t;
SELECT percentile_cont(0.5) FROM t;
SELECT k, percentile_approx(i, 0.5), approx_percentile(d, array(0.1, 0.9), 100) FROM t GROUP BY k;
SELECT percentile_approx(id * 7 % 1000, array(0.1, 0.5, 0.77), 20) FROM range(0, 1000, 1, 1);
SELECT approx_count_distinct(id % 300), approx_count_distinct(id), approx_count_distinct(string(id), 0.01) FROM range(10000);
SELECT approx_top_k(x), approx_top_k(x, 1) FROM VALUES ('a'), (NULL), ('b'), ('a'), (NULL), ('a') AS v(x);
SELECT try_avg(y) FROM VALUES (INTERVAL 2147483647 MONTH), (INTERVAL 1 MONTH) AS v(y);
SELECT histogram_numeric(id * id % 17, 4) FROM range(0, 30, 1, 1);
SELECT bitmap_count(bitmap_or_agg(b)), bitmap_count(bitmap_and_agg(b)) FROM (SELECT bitmap_construct_agg(id % 50) AS b FROM range(120) GROUP BY id div 40);
SELECT bitmap_construct_agg(32768);
SELECT listagg(DISTINCT s) WITHIN GROUP (ORDER BY i) FROM t;
SELECT percentile_cont(DISTINCT 0.5) WITHIN GROUP (ORDER BY i) FROM t;
