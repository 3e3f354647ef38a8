#!/usr/bin/env python3
"""Runs the TPC-DS queries on Sluice and on an oracle, and compares the rows.

FOLDER keeps the tables and the oracle's answers, and whatever it lacks is made. The tables need PyPI's
duckdb-extension-tpcds, in the version of DuckDB itself.
"""

import argparse
import importlib.resources
import json
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

import answers
import duckdb


def generate(folder: Path, scale: float) -> None:
    package = Path(str(importlib.resources.files("duckdb_extension_tpcds")))
    database = duckdb.connect()
    database.execute(f"LOAD '{next(package.rglob('tpcds.duckdb_extension'))}'; CALL dsdgen(sf = {scale})")
    # The queries know this column by both names.
    database.execute(
        "CREATE OR REPLACE TABLE customer AS SELECT *, c_last_review_date_sk c_last_review_date FROM customer"
    )
    folder.mkdir(parents=True, exist_ok=True)
    for (table,) in database.execute("SHOW TABLES").fetchall():
        database.execute(f"COPY {table} TO '{folder / table}.parquet'")


def spark_oracle(folder: Path) -> Callable[[str], list[answers.Row] | str]:
    """It gives rows, or an error's class: at a small scale, a query divides by zero."""
    from pyspark.errors import ArithmeticException
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    builder = builder.config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1")
    spark = builder.config("spark.sql.shuffle.partitions", "2").config("spark.driver.memory", "2g").getOrCreate()
    for view in answers.parquet_views(folder):
        spark.sql(view)

    def run(query: str) -> list[answers.Row] | str:
        try:
            return answers.as_text(spark.sql(query).collect())
        except ArithmeticException as error:
            return error.getCondition()

    return run


def duckdb_oracle(folder: Path) -> Callable[[str], list[answers.Row]]:
    database = duckdb.connect(config={"default_null_order": "nulls_first_on_asc_last_on_desc"})
    for file in folder.glob("*.parquet"):
        database.execute(f"CREATE VIEW {file.stem} AS FROM '{file}'")

    def run(query: str) -> list[answers.Row]:
        query = re.sub(r"interval\s+'?(\d+)'?\s+days?", r"\1", query.replace("`", '"'), flags=re.IGNORECASE)
        query = re.sub(r"\b(returns|at)\b", r'"\1"', query)
        return answers.as_text(database.execute(query).fetchall())

    return run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=Path, help="a folder with a .sql file for each query")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=0.1, help="of tables that have to be made")
    parser.add_argument("--oracle", choices=["spark", "duckdb"], default="duckdb")
    parser.add_argument("--command", default="sluice sql", help="as 'sluice sql -n 3'")
    parser.add_argument("--only", default="", help="a regular expression for the queries' names")
    args = parser.parse_args()

    if not any(args.folder.glob("*.parquet")):
        generate(args.folder, args.scale)
    files = [file for file in sorted(args.queries.glob("*.sql")) if re.search(args.only, file.stem)]
    queries = {file.stem: file.read_text().strip().rstrip(";") for file in files}
    kept = args.folder / f"{args.oracle}.json"
    expected = json.loads(kept.read_text()) if kept.exists() else {}
    if missing := [name for name in queries if name not in expected]:
        oracle = (spark_oracle if args.oracle == "spark" else duckdb_oracle)(args.folder)
        for name in missing:
            expected[name] = oracle(queries[name])
            kept.write_text(json.dumps(expected))

    replies = answers.run_sluice(shlex.split(args.command), answers.parquet_views(args.folder), [*queries.values()])
    wrong = 0
    for name, reply in zip(queries, replies, strict=True):
        if reply.get("error") == expected[name]:
            continue
        # Rows that tie in an ORDER BY may come in any order.
        if fault := answers.difference(reply, expected[name], ordered=False, exact_decimals=args.oracle == "spark"):
            wrong += 1
            print(f"{name}: {fault}")
    with_rows = sum(isinstance(expected[name], list) and bool(expected[name]) for name in queries)
    print(f"{len(queries) - wrong} of {len(queries)} queries agree with {args.oracle}; {with_rows} have rows")
    return int(wrong > 0 or not queries)


if __name__ == "__main__":
    sys.exit(main())
