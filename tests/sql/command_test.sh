#!/usr/bin/env bash
# `sluice sql`: its inputs, formats and errors, and the catalog behind it.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"

# expect_rows EXPECTED ARGUMENTS... compares CSV, with its lines joined by spaces.
expect_rows() {
  local expected=$1
  shift
  expect_status 0 sluice sql --format csv "$@"
  expect_equal "$expected" "$(paste -s -d ' ' out)"
}

# expect_errors CLASSES ARGUMENTS...
expect_errors() {
  local expected=$1
  shift
  expect_status 1 sluice sql --format json --keep-going "$@"
  expect_equal "$expected" "$(sed -n 's/^{"error":"\([A-Z_]*\).*/\1/p' out | paste -s -d ' ')"
}

repeat() { awk -v text="$1" -v times="$2" 'BEGIN { while (times-- > 0) printf "%s", text }'; }

# Formats.
expect_status 0 sluice sql --format json -e "SELECT 1.50 AS a, NULL AS b" -e "CREATE TEMP VIEW v AS SELECT 1"
expect_equal '{"columns":[{"name":"a","type":"decimal(3,2)"},{"name":"b","type":"void"}],"rows":[["1.50",null]]}
{"columns":[],"rows":[]}' "$(cat out)"
expect_rows 'a,b,c,d "x,""y","",,;' -e "SELECT 'x,\"y' a, '' b, NULL c, ';' d"
expect_rows "a,b '=1+1,-2" --escape-formulas -e "SELECT '=1+1' a, -2 b"
expect_status 0 sluice sql -e "SELECT '日本' AS name, '\u001b[2J' AS text"
expect_in out '|name|text   |'
expect_in out '|日本|\x1B[2J|'

# Files as editors save them, standard input, and the order of the flags.
printf '\xef\xbb\xbf-- first; not a statement\r\nSELECT 1 AS a;;\r\nSELECT 2 AS b -- no semicolon' >script.sql
expect_rows 'z 0 a 1 b 2 c 3' -e 'SELECT 0 AS z' -f script.sql -e '-- comment
SELECT 3 AS c'
for ranks in 1 3; do
  expect_equal 'a 1 b 2' "$(sluice sql -n "$ranks" --format csv <script.sql | paste -s -d ' ')"
done
long="SELECT length('$(repeat x 80000)') n"
expect_rows 'n 80000 n 80000' -n 3 -e "$long" -e "$long"
expect_status 1 sluice sql -f missing.sql
expect_in err missing.sql
printf 'zip,n\n00501,1\n10001,2\n' >codes.csv
expect_rows 'first,total 00501,3' --table codes=codes.csv -e 'SELECT min(zip) first, sum(n) total FROM codes'

printf 'a;b\n1;2\n' >semicolons.csv
expect_status 1 sluice sql --table t=semicolons.csv -e 'TABLE t'
expect_in err 'USING csv OPTIONS'

# Results that cannot be written are a failure.
for ranks in 1 3; do
  expect_status 1 bash -c "sluice sql -n $ranks -e 'SELECT 1' >/dev/full"
  expect_in err 'standard output'
done

expect_rows "a,b $(id -un),spark_catalog" -e 'SELECT current_user a, current_catalog() b'
expect_errors 'UNSUPPORTED_FEATURE UNRESOLVED_ROUTINE' -e "SELECT xpath('', ''); SELECT ypath('', '')"

# An error names its place, and stops the script unless told otherwise.
printf 'SELECT 1;\n\nSELECT id,\n  idd FROM range(1);\nSELECT 99;\n' >wrong.sql
expect_status 1 sluice sql -f wrong.sql
expect_in err '[UNRESOLVED_COLUMN.WITH_SUGGESTION]'
expect_equal 'line 4, position 3:
  idd FROM range(1)
  ^' "$(tail -3 err)"
! grep -q 99 out || fail "it ran on after an error"
expect_errors 'PARSE_SYNTAX_ERROR UNCLOSED_BRACKETED_COMMENT PARSE_EMPTY_STATEMENT UNSUPPORTED_FEATURE DIVIDE_BY_ZERO' \
  -n 3 -e "SELECT 'open" -e 'SELECT 1 /* open' -e ' ' -e 'DELETE FROM t' -e 'SELECT 1 / (id - 70) FROM range(100)'

# Deep nesting is refused, and long flat chains run.
{
  echo "SELECT $(repeat '(' 100000)1$(repeat ')' 100000);"
  echo "SELECT $(repeat 'NOT ' 100000) true;"
  echo "SELECT $(repeat 'CASE WHEN true THEN ' 100000) 1;"
  echo "SELECT 1$(repeat ' + 1' 100000);"
} >deep.sql
expect_errors "$(repeat 'FAILED_TO_PARSE_TOO_COMPLEX ' 3)FAILED_TO_PARSE_TOO_COMPLEX" -f deep.sql
# chain COUNT QUERY makes each CTE from the one before, which the query calls @.
chain() {
  awk -v count="$1" -v query="$2" 'BEGIN {
    printf "WITH t0 AS (SELECT 1 id)"
    for (i = 1; i <= count; i++) { next_one = query; gsub(/@/, "t" (i - 1), next_one); printf ", t%d AS (%s)", i, next_one }
    print " TABLE t" count ";" }'
}
{
  chain 5000 'SELECT id FROM @'
  chain 5000 'SELECT (TABLE @) id'
  chain 40 'SELECT id FROM @ a JOIN @ b USING (id)'
} >chains.sql
expect_errors "$(repeat 'FAILED_TO_PARSE_TOO_COMPLEX ' 2)FAILED_TO_PARSE_TOO_COMPLEX" -f chains.sql
{
  echo "SELECT count(*) n FROM range(9) WHERE id = 0$(seq -f ' OR id = %g' 5 5000);"
  echo "SELECT count(*) n FROM (SELECT 1$(repeat ' UNION ALL SELECT 1' 1500));"
  echo "SELECT count(*) n FROM VALUES (1, 'a')$(repeat ", (1, 'a')" 5000);"
} >long.sql
expect_rows 'n 5 n 1501 n 5001' -f long.sql

# Settings.
expect_rows 'key,value spark.sql.session.timeZone,Asia/Tokyo t 1970-01-01 09:00:00 t 1970-01-01 00:00:00' -n 3 \
  -e "SET TIME ZONE 'Asia/Tokyo'; SELECT string(timestamp_seconds(id)) t FROM range(1)" \
  -e 'RESET; SELECT string(timestamp_seconds(id)) t FROM range(1)'
expect_errors 'UNSUPPORTED_FEATURE INVALID_CONF_VALUE INVALID_CONF_VALUE' -e 'SET spark.sql.ansi.enabled=false' \
  -e "SET TIME ZONE 'Mars/Olympus'" -e 'SET spark.sql.shuffle.partitions=0'

# Tables outlive their session, and views and caches follow them.
expect_rows '' -n 3 -e "
  CREATE TABLE sales (year INT, item VARCHAR(5), price DECIMAL(6, 2) COMMENT 'net') PARTITIONED BY (year);
  INSERT INTO sales VALUES ('ash', 1.5, 2020), ('elm', 2, 2021);
  INSERT INTO sales PARTITION (year = 2021) (item) VALUES ('oak');
  CREATE VIEW recent AS SELECT item FROM sales WHERE year > 2020;
  CREATE DATABASE shop;
  CREATE TABLE shop.copy USING csv CLUSTERED BY (item) INTO 2 BUCKETS AS SELECT * FROM sales"
expect_rows 'item elm oak item fir n 2 n 3 partition year=2020 year=2021' -e "
  CACHE TABLE recent; SELECT * FROM recent ORDER BY 1;
  INSERT OVERWRITE sales PARTITION (year = 2021) VALUES ('fir', 3); SELECT * FROM recent;
  SELECT count(*) n FROM parquet.\`sluice-warehouse/sales\`;
  USE shop; SELECT count(*) n FROM copy; SHOW PARTITIONS default.sales"
expect_status 0 sluice sql -e 'ANALYZE TABLE sales COMPUTE STATISTICS; DESCRIBE EXTENDED sales; SHOW CREATE TABLE shop.copy' \
  -e 'EXPLAIN ANALYZE SELECT year, count(*) FROM sales GROUP BY 1'
for text in 'varchar(5)' '2 rows' 'INTO 2 BUCKETS' isFinalPlan=true; do expect_in out "$text"; done

# A statement that fails changes nothing.
mkdir -p sluice-warehouse/taken && echo precious >sluice-warehouse/taken/notes
expect_errors 'EXCEED_LIMIT_LENGTH INCOMPATIBLE_DATA_FOR_TABLE INSERT_COLUMN_ARITY_MISMATCH DIVIDE_BY_ZERO LOCATION_ALREADY_EXISTS INVALID_SCHEMA_OR_RELATION_NAME SCHEMA_NOT_EMPTY WRONG_COMMAND_FOR_OBJECT_TYPE INVALID_TEMP_OBJ_REFERENCE' -e "
  INSERT OVERWRITE sales VALUES ('walnut', 1, 2020); INSERT INTO sales VALUES ('a', 'b', 1); INSERT INTO sales VALUES (1);
  CREATE TABLE broken AS SELECT 1 / (id - 50) AS x FROM range(100); CREATE TABLE taken (a INT);
  CREATE TABLE \`../up\` (a INT); DROP DATABASE shop; DROP TABLE recent;
  CREATE TEMP VIEW brief AS SELECT 1 AS a; CREATE VIEW lasting AS SELECT * FROM brief"
expect_rows 'n 2 namespace,tableName,isTemporary default,recent,false default,sales,false' \
  -e 'SELECT count(*) n FROM sales; SHOW TABLES'

# Dropping removes only the files that a table owns.
expect_rows 'n 2 n 0' -e "
  CREATE TABLE outside USING csv OPTIONS (header true) LOCATION 'codes.csv'; SELECT count(*) n FROM outside;
  TRUNCATE TABLE sales; SELECT count(*) n FROM sales;
  DROP TABLE outside; DROP TABLE sales; DROP DATABASE shop CASCADE; DROP TABLE IF EXISTS sales"
expect_equal 'codes.csv sluice-warehouse/taken' "$(echo codes.csv* sluice-warehouse/*)"
sed -i 's/"version": 1/"version": 2/' sluice-warehouse/.catalog/recent.json
expect_status 1 sluice sql -e 'TABLE recent'
expect_in err 'it has version 2'

# A recursion that branches stops at the limit on rows, long before that on levels.
expect_status 1 sluice sql --conf spark.sql.cteRecursionRowLimit=1000 \
  -e 'WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t, range(2)) SELECT count(*) FROM t'
expect_in err RECURSION_ROW_LIMIT_EXCEEDED
