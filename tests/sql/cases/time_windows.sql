CREATE OR REPLACE TEMPORARY VIEW e AS SELECT k, CAST(t AS TIMESTAMP) AS t, v FROM VALUES
  ('a', '2021-01-01 00:00:00', 1), ('a', '2021-01-01 00:04:30', 2), ('a', '2021-01-01 00:09:30', 3),
  ('a', '2021-01-01 00:14:30.000001', 4), ('b', '2021-01-01 00:01:00', 5), ('b', '2021-01-01 00:01:00', NULL),
  ('b', NULL, 7), (NULL, '1969-12-31 23:58:59.999999', 8), (NULL, '1970-01-01 00:00:00', 9) AS e(k, t, v);
SELECT window(t, '5 minutes'), v FROM e;
SELECT window(t, '10 minutes', '4 minutes'), v FROM e;
SELECT window(t, '10 minutes', '5 minutes', '-90 seconds').start, v FROM e;
SELECT window(t, '1 day', '1 day', '2 hours').end AS closes, window(t, '1 day', '1 day', '2 hours') AS w FROM e;
SELECT k, window.start, window.end, count(*) FROM e GROUP BY k, window(t, '5 minutes') ORDER BY k, start;
SELECT window(t, '10 minutes', '5 minutes'), sum(v) FROM e GROUP BY window(t, '10 minutes', '5 minutes');
SELECT window, count(DISTINCT k) FROM e GROUP BY window(t, '1 week');
SELECT sum(v) FROM e GROUP BY window(t, '5 minutes') HAVING window.start > '2000-01-01' ORDER BY window.end DESC;
SELECT window_time(window), n FROM (SELECT window, count(*) AS n FROM e GROUP BY window(t, '5 minutes'));
SELECT window.start, sum(n) FROM (SELECT window AS w, count(*) AS n FROM e GROUP BY window(t, '5 minutes')) GROUP BY window(w, '10 minutes');
SELECT w, max(v) FROM (SELECT window(t, '5 minutes') AS w, v FROM e) GROUP BY w;
SELECT v, sum(v) OVER (PARTITION BY w) FROM (SELECT window(t, '10 minutes', '5 minutes') AS w, v FROM e);
SELECT window(CAST(t AS TIMESTAMP_NTZ), '5 minutes') FROM e;
SELECT window(CAST(t AS DATE), '2 days') FROM e;
SELECT window(CAST(t AS STRING), 'interval 1500 milliseconds') FROM e;
SELECT window(t, 60000000) FROM e;
SELECT window(t, '5 minutes'), window(t, '6 minutes') FROM e;
SELECT window(t, '5 minutes', '6 minutes') FROM e;
SELECT window(t, '5 minutes', '5 minutes', '5 minutes') FROM e;
SELECT window(t, '0 minutes') FROM e;
SELECT window(t, '1 month') FROM e;
SELECT window(t, 'soon') FROM e;
SELECT window(t, k) FROM e;
SELECT window(t, '5 minutes'), count(*) FROM e GROUP BY k;
SELECT window_time(t) FROM e;
SELECT session_window(t, '5 minutes'), v FROM e;
SELECT k, session_window.start, session_window.end, count(*), sum(v) FROM e GROUP BY k, session_window(t, '5 minutes');
SELECT session_window(t, '1 minute'), collect_list(k) FROM e WHERE k = 'b' GROUP BY session_window(t, '1 minute');
SELECT session_window, count(*) FROM e GROUP BY session_window(t, '4 minutes 30 seconds');
SELECT k, session_window, max(v) FROM e GROUP BY k, session_window(t, CASE WHEN v = 1 THEN '10 minutes' WHEN v = 5 THEN '-1 minute' WHEN v < 9 THEN '1 second' END);
SELECT upper(k), session_window, count(DISTINCT v) FROM e GROUP BY upper(k), session_window(t, make_interval(0, 0, 0, 0, 0, v));
SELECT k, session_window, count(*) FROM (SELECT k, session_window(t, '5 minutes') FROM e) GROUP BY k, session_window;
SELECT k, window_time(session_window) FROM (SELECT k, session_window FROM e GROUP BY k, session_window(t, '1 month'));
SELECT session_window(t, 5) FROM e;
