#!/usr/bin/env python3
"""Seeded random queries over random tables must give DuckDB's rows, however Sluice is made to run them."""

import argparse
import contextlib
import datetime
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

import answers
from random_queries import TABLE_ROWS, QueryMaker

# The flags of `sluice sql`, and what is SET first.
MODES = {
    "plain": (["-n", "1"], []),
    "three-ranks": (["-n", "3", "--slots", "1"], ["spark.sql.shuffle.partitions=5"]),
    "unoptimized": (["-n", "1"], ["spark.sluice.optimizer.enabled=false"]),
    "unadaptive": (["-n", "3", "--slots", "1"], ["spark.sql.adaptive.enabled=false"]),
    "shuffled": (["-n", "3", "--slots", "1"], ["spark.sql.autoBroadcastJoinThreshold=-1"]),
    "spilling": (["-n", "1", "--slots", "2", "--memory", "12M"], ["spark.sql.autoBroadcastJoinThreshold=-1"]),
    "killed": (["-n", "3", "--slots", "1"], ["spark.sql.autoBroadcastJoinThreshold=-1"]),
}
WORDS = ["", "a", "ab", "ash", "Ash", "elm", "é", "a word too long to be held inline", "a word too long to be held"]
# For rewrites that random queries seldom reach: aggregates before joins and grouping sets, and self-joins as windows.
FIXED_QUERIES = [
    "SELECT a.id, count(b.s), sum(b.m), min(b.d) FROM medium a LEFT JOIN large b ON a.id = b.n GROUP BY a.id",
    "SELECT n, d, count(*), sum(m), max(s) FROM large GROUP BY CUBE(n, d)",
    "SELECT a.id FROM large a, tiny b WHERE a.k = b.k AND a.m >= (SELECT max(m) FROM large c WHERE c.k = b.k)",
    "SELECT count(*), sum(x) FROM large a JOIN small b ON a.k = b.k"
    " JOIN (SELECT k, count(s) x FROM large GROUP BY k) g ON g.k = a.k",
]
# DuckDB's answers are cut off here, and such a query is passed over.
MOST_ROWS = 20_000


def write_table(path: Path, rows: int, rng: random.Random) -> None:
    def column(draw: Callable[[], object], arrow_type: pa.DataType) -> pa.Array:
        nulls = rng.choice([0, 0.05, 0.3])
        return pa.array([None if rng.random() < nulls else draw() for _ in range(rows)], arrow_type)

    table = {
        "id": pa.array(range(rows), pa.int64()),
        "k": column(lambda: 3 if rng.random() < 0.3 else rng.randrange(max(8, rows // 2)), pa.int32()),
        "n": column(lambda: rng.randrange(-3, 9), pa.int32()),
        "s": column(lambda: rng.choice(WORDS) + rng.choice(["", "", str(rng.randrange(rows))]), pa.string()),
        "m": column(lambda: Decimal(rng.randrange(-500, 2000)).scaleb(-2), pa.decimal128(9, 2)),
        "d": column(lambda: datetime.date(2020, 1, 1) + datetime.timedelta(rng.randrange(40)), pa.date32()),
    }
    pq.write_table(pa.table(table), path, row_group_size=max(4, rows // 5))


def descendants(pid: int) -> list[int]:
    children = [int(word) for file in Path(f"/proc/{pid}/task").glob("*/children") for word in file.read_text().split()]
    return [each for child in children for each in [child, *descendants(child)]]


def kill_an_executor(launcher: subprocess.Popen) -> bool:
    for pid in reversed(descendants(launcher.pid)):
        with contextlib.suppress(OSError):
            if b"OMPI_COMM_WORLD_RANK=2" in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                os.kill(pid, signal.SIGKILL)
                return True
    return False


def run_mode(mode: str, setup: list[str], queries: list[str], rng: random.Random) -> list[answers.Reply]:
    flags, settings = MODES[mode]
    moment = rng.randint(1, max(1, len(queries) // 2))

    def on_reply(count: int, launcher: subprocess.Popen) -> None:
        if mode == "killed" and count == moment and not kill_an_executor(launcher):
            raise RuntimeError("there was no rank to kill")

    return answers.run_sluice(
        ["sluice", "sql", *flags], setup + [f"SET {each}" for each in settings], queries, on_reply
    )


def check_seed(seed: int, count: int, modes: list[str], folder: Path) -> int:
    """Returns the number of wrong answers."""
    rng = random.Random(seed)
    database = duckdb.connect(config={"threads": 1})
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in TABLE_ROWS.items():
        write_table(folder / f"{name}.parquet", rows, rng)
        database.execute(f"CREATE TABLE {name} AS FROM '{folder / name}.parquet'")

    cases = [(query, False, answers.as_text(database.execute(query).fetchall())) for query in FIXED_QUERIES]
    while len(cases) < count:
        query, ordered = QueryMaker(rng).statement()
        # DuckDB cannot plan a few of them.
        with contextlib.suppress(duckdb.NotImplementedException, duckdb.InternalException):
            rows = database.execute(query).fetchmany(MOST_ROWS)
            if len(rows) < MOST_ROWS and (rows or rng.random() < 0.2):
                cases.append((query, ordered, answers.as_text(rows)))

    wrong = 0
    for mode in modes:
        replies = run_mode(mode, answers.parquet_views(folder), [query for query, _, _ in cases], rng)
        for (query, ordered, rows), reply in zip(cases, replies, strict=True):
            if fault := answers.difference(reply, rows, ordered):
                wrong += 1
                print(f"seed {seed}, {mode}: {fault}\n  {query};", flush=True)
    return wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=1, help="each has its own tables")
    parser.add_argument("--queries", type=int, default=100, help="for each seed")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--keep", type=Path, help="a folder in which to leave each seed's tables")
    args = parser.parse_args()
    can_recover = os.environ.get("SLUICE_MPI_HAS_ULFM", "1")
    modes = [mode for mode in args.modes if mode != "killed" or can_recover]

    with tempfile.TemporaryDirectory() as scratch:
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        wrong = sum(check_seed(seed, args.queries, modes, (args.keep or Path(scratch)) / str(seed)) for seed in seeds)
    print(
        f"{wrong} wrong of {args.seeds * max(args.queries, len(FIXED_QUERIES))} queries in each of: {', '.join(modes)}"
    )
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
