"""Times PySpark through Sluice's Spark Connect server and its peers' in one run, and prints Markdown tables."""

import argparse
import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyspark
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from engines import CORES, MEMORY_BYTES
from report import machine_description, table, verdict
from tpch import Timings, time_peer, with_views

ROUND_TRIPS = 300
START_SECONDS = 180


@contextlib.contextmanager
def running(command: list[str], stdout: int, **variables: str) -> Iterator["subprocess.Popen[str]"]:
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable} | variables
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=stdout, text=True) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def session_at(url: str) -> Iterator[SparkSession]:
    spark = SparkSession.builder.remote(url).create()
    try:
        yield spark
    finally:
        spark.stop()


@contextlib.contextmanager
def sluice_session() -> Iterator[SparkSession]:
    with running(["sluice", "connect", "--slots", str(CORES)], subprocess.PIPE) as server:
        assert server.stdout is not None
        with session_at(server.stdout.readline().strip()) as spark:
            yield spark


@contextlib.contextmanager
def peer_session(command: Callable[[int], list[str]], token: str = "", **variables: str) -> Iterator[SparkSession]:
    """`command` gives the words that start a server on a port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with running(command(port), subprocess.DEVNULL, **variables) as server:
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command(port)[0]} did not start")
            time.sleep(0.2)
        with session_at(f"sc://localhost:{port}/" + (f";token={token}" if token else "")) as spark:
            yield spark


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def spark_session() -> contextlib.AbstractContextManager[SparkSession]:
    home, token = Path(pyspark.__path__[0]), os.urandom(16).hex()

    def command(port: int) -> list[str]:
        words = [str(home / "bin/spark-submit"), "--master", f"local[{CORES}]"]
        words += ["--driver-memory", f"{int(0.6 * MEMORY_BYTES) >> 20}m", "--driver-java-options", "-XX:+UseParallelGC"]
        for setting in (
            "spark.ui.enabled=false",
            "spark.log.level=ERROR",
            f"spark.sql.shuffle.partitions={4 * CORES}",
            "spark.connect.grpc.binding.address=127.0.0.1",
            f"spark.connect.grpc.binding.port={port}",
        ):
            words += ["--conf", setting]
        return [*words, "--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]

    variables = {"SPARK_HOME": str(home), "JAVA_HOME": f"{sys.prefix}/lib/jvm", "SPARK_LOCAL_IP": "127.0.0.1"}
    return peer_session(command, token, SPARK_CONNECT_AUTHENTICATE_TOKEN=token, **variables)


def sail_session(program: str) -> contextlib.AbstractContextManager[SparkSession]:
    return peer_session(lambda port: [program, "spark", "server", "--ip", "127.0.0.1", "--port", str(port)])


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def time_round_trip(spark: SparkSession) -> float:
    """The median, after as many again for a JVM to warm up."""
    times = [seconds_of(lambda: spark.range(1).collect()) for _ in range(2 * ROUND_TRIPS)]
    return statistics.median(times[ROUND_TRIPS:])


def time_pandas_udf(spark: SparkSession, rows: int, runs: int) -> float:
    def twice_plus_one(values: pd.Series) -> pd.Series:
        return 2 * values + 1

    def job() -> None:
        odd = F.pandas_udf(twice_plus_one, "long")("id")
        if spark.range(0, rows, 1, 4 * CORES).select(F.sum(odd)).collect()[0][0] != rows * rows:
            sys.exit("the pandas UDF's sum is wrong")

    return min(seconds_of(job) for _ in range(runs))


def time_sluice_sql(tables: list[Path], queries: Path, runs: int) -> Timings:
    """As time_peer() does, from sending a statement until its rows are back, so starting up does not count."""
    command = ["sluice", "sql", "--slots", str(CORES), "--format", "json"]
    command += [word for path in tables for word in ("--table", f"{path.stem}={path}")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:

        def run(query: str) -> int:
            assert shell.stdout is not None
            print(query + ";", file=shell.stdin, flush=True)
            return len(json.loads(shell.stdout.readline())["rows"])

        run("SELECT 1")
        return time_peer(run, queries, runs)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/compare connect", description=__doc__)
    parser.add_argument("folder", type=Path, help="of lineitem.parquet and TPC-H's other tables")
    parser.add_argument("queries", type=Path, help="the folder of the 22 .sql files")
    parser.add_argument("--sail", metavar="PROGRAM", help="the `sail` command, from PyPI's pysail")
    parser.add_argument("--no-spark", action="store_true", help="leave out Spark's own server")
    parser.add_argument("--udf-rows", type=int, default=50_000_000, help="default: 50,000,000")
    parser.add_argument("--runs", type=int, default=3, help="of each query and job; the best counts (default: 3)")
    args = parser.parse_args()
    tables = sorted(args.folder.resolve().glob("*.parquet"))

    tpch = {"sluice sql": time_sluice_sql(tables, args.queries, args.runs)}
    seconds: dict[tuple[str, str], float] = {}
    servers: dict[str, Callable[[], contextlib.AbstractContextManager[SparkSession]]] = {"Sluice": sluice_session}
    if args.sail:
        servers["Sail"] = lambda: sail_session(args.sail)
    if not args.no_spark:
        servers["Spark"] = spark_session
    for name, start in servers.items():
        with start() as spark:
            if name != "Spark":
                tpch[name] = time_peer(with_views(spark, tables), args.queries, args.runs)
            if name != "Sail":
                seconds["round trip", name] = time_round_trip(spark)
                seconds["pandas UDF", name] = time_pandas_udf(spark, args.udf_rows, args.runs)
    for name, timings in tpch.items():
        seconds["TPC-H", name] = sum(time for time, _ in timings.values())

    rows = []
    for workload, peer, share in [
        ("TPC-H", "sluice sql", 1.1),
        ("TPC-H", "Sail", 1.0),
        ("round trip", "Spark", 0.2),
        ("pandas UDF", "Spark", 0.5),
    ]:
        ours, theirs = seconds[workload, "Sluice"], seconds.get((workload, peer))
        figures = [f"{theirs:.3g}", f"{ours / theirs:.2f}", f"{share}", verdict(ours / theirs, share)] if theirs else []
        rows.append([workload, f"{ours:.3g}", peer, *(figures or ["not run", "", "", ""])])
    header = ["Workload", "Through Connect, s", "Peer", "Peer, s", "Ratio", "At most", "Target"]
    names = sorted(tpch["Sluice"])
    queries = [[name, *(f"{timings[name][0]:.3f}" for timings in tpch.values())] for name in names]
    print(machine_description(), table(header, rows), table(["Query", *tpch], queries), sep="\n\n")
    if differing := [name for name in names if len({timings[name][1] for timings in tpch.values()}) > 1]:
        sys.exit(f"the engines give different numbers of rows for {differing}")


if __name__ == "__main__":
    main()
