"""Times TPC-H from Parquet files on Sluice and its peers in one run, and prints a Markdown table."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
from pyspark.sql import SparkSession

from engines import CORES, MEMORY_BYTES, sluice_engines
from report import machine_description, table

Run = Callable[[str], int]  # gives a query's number of rows
Timings = dict[str, tuple[float, int]]  # the best seconds and the rows of each query


def start_duckdb(tables: list[Path]) -> Run:
    database = duckdb.connect(config={"threads": CORES})
    for path in tables:
        database.read_parquet(str(path)).create_view(path.stem)
    return lambda query: len(database.execute(query).fetchall())


def with_views(spark: SparkSession, tables: list[Path]) -> Run:
    for path in tables:
        spark.read.parquet(str(path)).createOrReplaceTempView(path.stem)
    return lambda query: len(spark.sql(query).collect())


def start_spark(tables: list[Path]) -> Run:
    os.environ |= {"JAVA_HOME": f"{sys.prefix}/lib/jvm", "SPARK_LOCAL_IP": "127.0.0.1"}
    builder = SparkSession.builder.master(f"local[{CORES}]").config("spark.sql.shuffle.partitions", 4 * CORES)
    builder = builder.config("spark.driver.memory", f"{int(0.6 * MEMORY_BYTES) >> 20}m").config(
        "spark.ui.enabled", False
    )
    return with_views(builder.config("spark.driver.extraJavaOptions", "-XX:+UseParallelGC").getOrCreate(), tables)


def time_peer(run: Run, queries: Path, runs: int) -> Timings:
    timings: Timings = {}
    for path in sorted(queries.glob("*.sql")):
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            rows = run(path.read_text().strip().rstrip(";"))
            times.append(time.perf_counter() - start)
        timings[path.stem] = min(times), rows
    return timings


def time_sluice(command: list[str], folder: Path, queries: Path, runs: int) -> Timings:
    environment = os.environ | {"TPCH_QUERIES": str(queries)}
    output = subprocess.check_output([*command, folder, "1", str(runs), "tpch"], env=environment)
    slowest_first = sorted(map(json.loads, output.splitlines()), key=lambda line: -line["seconds"])
    return {line["workload"]: (line["seconds"], line["result"]) for line in slowest_first if line["workload"] != "tpch"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/compare tpch", description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="of lineitem.parquet and the other tables, as tpchgen-cli writes them"
    )
    parser.add_argument("queries", type=Path, help="the folder of the 22 .sql files")
    parser.add_argument("--peers", nargs="*", choices=["duckdb", "spark"], default=["duckdb", "spark"])
    parser.add_argument("--sail", help="the address of a running Sail server, as sc://localhost:50051")
    parser.add_argument("--runs", type=int, default=3, help="of each query; the best counts (default: 3)")
    args = parser.parse_args()
    tables = sorted(args.folder.resolve().glob("*.parquet"))
    columns = {each.name: time_sluice(each.command, args.folder, args.queries, args.runs) for each in sluice_engines()}
    if "duckdb" in args.peers:
        columns["DuckDB"] = time_peer(start_duckdb(tables), args.queries, args.runs)
    if args.sail:
        sail = SparkSession.builder.remote(args.sail).create()
        columns["Sail"] = time_peer(with_views(sail, tables), args.queries, args.runs)
        sail.stop()
        os.environ.pop("SPARK_CONNECT_MODE_ENABLED", None)  # or the next session would look for a server too
    if "spark" in args.peers:
        columns["Spark"] = time_peer(start_spark(tables), args.queries, args.runs)

    names = sorted(next(iter(columns.values())))
    rows = [[name, *(f"{timings[name][0]:.3f}" for timings in columns.values())] for name in names]
    totals = [f"{sum(seconds for seconds, _ in timings.values()):.2f}" for timings in columns.values()]
    print(machine_description(), table(["Query", *columns], [*rows, ["Total", *totals]]), sep="\n\n")
    if differing := [name for name in names if len({timings[name][1] for timings in columns.values()}) > 1]:
        sys.exit(f"the engines give different numbers of rows for {differing}")


if __name__ == "__main__":
    main()
