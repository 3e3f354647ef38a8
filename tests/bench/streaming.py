"""Times one streaming program on Sluice and on Spark: a small stateful batch, and windowed counting of many rows."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession, functions
from pyspark.sql.streaming import DataStreamWriter

import report
from engines import CORES, MEMORY_BYTES

SMALL_ROWS = 1000
LARGE_ROWS = 5_000_000
KEYS = 100
SECONDS_A_FILE = 10
# The progress of so many batches is kept, so more cannot be read at once.
ROUND = 80


@dataclass(frozen=True)
class Timing:
    batch_seconds: float  # the median, once the first quarter has warmed the engine up
    rows_written: int


def write_events(folder: Path, files: range, rows: int) -> None:
    folder.mkdir(exist_ok=True)
    for file in files:
        random = np.random.default_rng(file)
        micros = (1_700_000_000 + SECONDS_A_FILE * file) * 10**6 + random.integers(SECONDS_A_FILE * 10**6, size=rows)
        events = {"time": pa.array(micros, pa.timestamp("us", "UTC")), "key": random.integers(KEYS, size=rows)}
        pq.write_table(pa.table(events), folder / ".draft")
        os.utime(folder / ".draft", (1_700_000_000 + file,) * 2)
        (folder / ".draft").rename(folder / f"events-{file:06}.parquet")


def windowed_counts(spark: SparkSession, events: Path, checkpoint: Path) -> DataStreamWriter:
    stream = spark.readStream.schema("time TIMESTAMP, key LONG").option("maxFilesPerTrigger", 1).parquet(str(events))
    counts = stream.withWatermark("time", "20 seconds").groupBy(functions.window("time", "10 seconds"), "key").count()
    return counts.writeStream.format("noop").outputMode("update").option("checkpointLocation", str(checkpoint))


@contextlib.contextmanager
def sluice_session(ranks: int) -> Iterator[tuple[SparkSession, int]]:
    command = ["sluice", "connect", "-n", str(ranks), "--slots", str(max(1, CORES // ranks))]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            spark = SparkSession.builder.remote(server.stdout.readline().strip()).create()
            yield spark, server.pid
            spark.stop()
        finally:
            server.terminate()


@contextlib.contextmanager
def spark_session() -> Iterator[tuple[SparkSession, int]]:
    os.environ.update(JAVA_HOME=str(Path(sys.prefix) / "lib/jvm"), SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.driver.memory": f"{int(0.6 * MEMORY_BYTES) >> 20}m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        # Each partition of state costs Spark a file in every batch, and its default of 200 is far slower.
        "spark.sql.shuffle.partitions": str(CORES),
    }
    with SparkSession.builder.master(f"local[{CORES}]").config(map=dict(settings)).getOrCreate() as spark:
        yield spark, os.getpid()


def time_engine(ranks: int, inputs: list[Path]) -> list[Timing]:
    """With no ranks, it is Spark."""
    timings = []
    with sluice_session(ranks) if ranks else spark_session() as (spark, _):
        for events in inputs:
            with tempfile.TemporaryDirectory(dir=events.parent) as checkpoint:
                query = windowed_counts(spark, events, Path(checkpoint)).trigger(availableNow=True).start()
                query.awaitTermination()
                batches = [batch for batch in query.recentProgress if batch.numInputRows]
            seconds = [batch.numInputRows / batch.processedRowsPerSecond for batch in batches[len(batches) // 4 :]]
            timings.append(Timing(statistics.median(seconds), sum(batch.sink.numOutputRows for batch in batches)))
    return timings


def compare(folder: Path, scale: float, with_spark: bool) -> None:
    large_rows = max(1, int(LARGE_ROWS * scale))
    write_events(folder / "small", range(max(4, int(ROUND * min(scale, 1)))), SMALL_ROWS)
    write_events(folder / "large", range(12), large_rows)
    engines = {f"Sluice {ranks} × {CORES // ranks}": ranks for ranks in sorted({1, CORES})}
    timings = {}
    for name, ranks in (engines | {"Spark": 0} if with_spark else engines).items():
        # One process cannot be both a client and Spark's own driver.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            timings[name] = process.submit(time_engine, ranks, [folder / "small", folder / "large"]).result()
    rows = []
    for name, (small, large) in timings.items():
        row = [name, f"{small.batch_seconds * 1e3:.1f}", f"{large_rows / large.batch_seconds / 1e6:.1f}"]
        peers = zip(timings.get("Spark", []), (small, large), strict=False)
        rows.append(row + ([f"{peer.batch_seconds / own.batch_seconds:.1f}" for peer, own in peers] or ["", ""]))
    header = ["Engine", f"Batch of {SMALL_ROWS:,} rows, ms", f"Million rows a second, {large_rows:,} a batch"]
    print(report.table([*header, "Batch, × Spark (target 10)", "Throughput, × Spark (target 5)"], rows))
    written = {name: tuple(timing.rows_written for timing in both) for name, both in timings.items()}
    if len(set(written.values())) > 1:
        sys.exit(f"the engines wrote different numbers of rows: {written}")


def resident_bytes(pid: int) -> int:
    """Of the process and its descendants."""
    own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    children = [child for tasks in Path(f"/proc/{pid}/task").glob("*/children") for child in tasks.read_text().split()]
    return own + sum(resident_bytes(int(child)) for child in children)


def endure(folder: Path, batches: int) -> None:
    rows = []
    starts = range(0, batches, ROUND)
    shown = {starts[min(len(starts) - 1, len(starts) * tenth // 10)] for tenth in (0, 1, 5, 9, 10)}
    (folder / "events").mkdir()
    with sluice_session(CORES) as (spark, pid):
        query = windowed_counts(spark, folder / "events", folder / "checkpoint").start()
        for start in starts:
            files = range(start, min(start + ROUND, batches))
            write_events(folder / "events", files, SMALL_ROWS)
            query.processAllAvailable()
            if start not in shown:
                continue
            recent = [batch for batch in query.recentProgress if batch.numInputRows][-len(files) :]
            seconds = statistics.median(batch.numInputRows / batch.processedRowsPerSecond for batch in recent)
            stored = sum(file.stat().st_size for file in (folder / "checkpoint").rglob("*") if file.is_file())
            rows.append([f"{files.stop:,}", f"{resident_bytes(pid) / 1e6:.1f}", f"{stored:,}", f"{seconds * 1e3:.1f}"])
    print(report.table(["Files read", "Memory of all ranks, MB", "Checkpoint, bytes", "Median batch, ms"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/compare streaming", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="default: 1, which is 60 million rows")
    parser.add_argument("--no-spark", action="store_true", help="time Sluice alone")
    parser.add_argument("--endure", type=int, metavar="BATCHES", help="instead, show what grows over so many batches")
    parser.add_argument("--data", type=Path, help="where to keep inputs and checkpoints meanwhile")
    args = parser.parse_args()
    if args.scale <= 0 or (args.endure is not None and args.endure < 1):
        parser.error("--scale and --endure must be positive")
    print(report.machine_description(), end="\n\n")
    with tempfile.TemporaryDirectory(prefix="sluice-streaming-", dir=args.data) as folder:
        if args.endure:
            endure(Path(folder).absolute(), args.endure)
        else:
            compare(Path(folder).absolute(), args.scale, not args.no_spark)


if __name__ == "__main__":
    main()
