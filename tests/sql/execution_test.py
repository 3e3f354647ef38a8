#!/usr/bin/env python3
"""Each way of running a query is really taken, on 1 and 3 ranks, and gives DuckDB's answer."""

import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from answers import Row, as_text, difference, parquet_views, run_sluice

BUDGET_MIB = 16
USUAL = {
    "spark.sql.autoBroadcastJoinThreshold": "auto",
    "spark.sql.shuffle.partitions": "auto",
    "spark.sluice.runtimeFilters.enabled": "true",
}
SHUFFLED = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
TWO_PARTITIONS = SHUFFLED | {"spark.sql.shuffle.partitions": "2"}
UNFILTERED = {"spark.sluice.runtimeFilters.enabled": "false"}

FILES = {
    "facts": "SELECT id, id // 5000 AS day, hash(id)::DOUBLE AS noise FROM range(100000) t(id)",
    "days": "FROM (VALUES (3, 'holiday'), (4, 'holiday'), (9, 'workday')) t(day, kind)",
    "early": "SELECT id % 10 AS k, CASE WHEN id < 10000 THEN 1 ELSE 0 END AS v FROM range(40000) t(id)",
    "lefts": "SELECT id, nullif(id % 700, 5) AS k FROM range(2000) t(id)",
    "rights": "SELECT id, nullif(id % 300 * 3, 6) AS k FROM range(500) t(id)",
}
# Each is a range: its rows, its partitions, and its columns besides `id`.
RANGES = {
    "numbers": (60_000, 12, "id % 1000 AS k"),
    "scattered": (3000, 700, "id % 7 AS k"),
    "few": (50, 5, "id AS k"),
    "skewed": (240_000, 16, "CASE WHEN id % 8 > 0 THEN 7 ELSE id END AS k"),
    # These are each about three times the budget.
    "wide": (48_000, 6, "id % 2 AS k, concat(id * 7919 % 48000, repeat(repeat('x', 100), 10)) AS s"),
    "long": (6000, 1, "concat(id * 7919 % 6000, repeat(repeat('x', 400), 20)) AS s"),
    "long_spread": (6000, 64, "concat(id * 7919 % 6000, repeat(repeat('x', 400), 20)) AS s"),
}


@dataclass
class Case:
    query: str
    settings: dict = field(default_factory=dict)
    shows: str = ""  # patterns for EXPLAIN ANALYZE
    hides: str = ""
    spills: bool = False
    prunes: bool = False  # it reads a small share of what it does without runtime filters
    oracle: str = ""


def joined(hint: str, kind: str, extra: str = "") -> str:
    sums = "sum(l.id)" if kind in ("SEMI", "ANTI") else "sum(l.id), sum(r.id), sum(l.id * r.id)"
    return f"SELECT /*+ {hint}(r) */ count(*), {sums} FROM lefts l {kind} JOIN rights r ON l.k = r.k {extra}"


def ranked(table: str, window: str) -> str:
    return f"SELECT sum(id * n) FROM (SELECT id, row_number() OVER ({window}) AS n FROM {table})"


KINDS = ["INNER", "LEFT", "SEMI", "ANTI", "RIGHT", "FULL"]
SKEWED = "SELECT count(*), sum(s.id), sum(n.id) FROM skewed s {} JOIN numbers n ON s.k = n.id"
HOLIDAYS = "SELECT count(*), max(noise) FROM {} JOIN days USING (day) WHERE kind = 'holiday'"
LENGTHS = "SELECT count(*), sum(length(s)), sum(ascii(s)) FROM ({})"

ADAPTING = [
    Case(
        "SELECT k, sum(id) FROM numbers GROUP BY k",
        {"spark.sql.shuffle.partitions": "50"},
        shows=r"AQEShuffleRead coalesced into 1 .*\n.*Exchange hashpartitioning\(k#\d+, 50\)",
    ),
    Case(SKEWED.format("LEFT"), SHUFFLED, shows=r"ShuffledHashJoin\(skew=true\)"),
    Case(SKEWED.format("FULL"), SHUFFLED, shows="ShuffledHashJoin", hides="skew=true"),
    # The tasks of a split partition share its keys, so grouping by them needs another shuffle.
    Case(
        "SELECT s.k, sum(s.id) FROM skewed s JOIN numbers n ON s.k = n.id GROUP BY s.k",
        SHUFFLED,
        shows=r"partial_sum(?s:.*)skew=true",
    ),
]
# No estimate can tell how few rows this filter keeps.
SWITCHING = Case(
    "SELECT count(*), sum(s.id) FROM skewed s JOIN numbers n ON s.k = n.id WHERE length(concat(n.id, '')) < 3",
    {"spark.sql.autoBroadcastJoinThreshold": "20k"},
    shows="BroadcastHashJoin",
)
METHODS = [
    *(Case(joined("MERGE", kind), shows="SortMergeJoin") for kind in KINDS),
    *(Case(joined("SHUFFLE_HASH", kind, "AND l.id > r.id"), shows="ShuffledHashJoin") for kind in KINDS),
    *(Case(joined("BROADCAST", kind), SHUFFLED, shows="BroadcastHashJoin.*BuildRight") for kind in KINDS[:4]),
    *(Case(joined("SHUFFLE_REPLICATE_NL", kind), shows="NestedLoopJoin|CartesianProduct") for kind in ("LEFT", "FULL")),
]
LAYOUTS = [
    Case(HOLIDAYS.format("facts"), shows=r"Scan.*RuntimeFilters: \[day", prunes=True),
    Case(HOLIDAYS.format("by_day"), shows=r"Scan.*RuntimeFilters: \[day", prunes=True),
    Case(
        "SELECT k, count(*), sum(l.id * r.id) FROM left_buckets l JOIN right_buckets r USING (k) GROUP BY k",
        shows="ShuffledHashJoin",
        hides="Exchange",
    ),
]
SPILLING = [
    Case(query, TWO_PARTITIONS, shows=shows, spills=True)
    for query, shows in [
        (LENGTHS.format("SELECT s, sum(id) AS n FROM wide GROUP BY s HAVING n % 3 = 0"), "HashAggregate"),
        ("SELECT count(*), sum(a.id * b.id) FROM wide a FULL JOIN wide b ON a.s = b.s AND a.k = 0", "ShuffledHashJoin"),
        ("SELECT /*+ MERGE(a) */ count(*), sum(a.id * b.id) FROM wide a JOIN wide b ON a.s = b.s", "SortMergeJoin"),
        ("SELECT id FROM wide ORDER BY s DESC OFFSET 47990", r"Sort \[(?s:.*)rangepartitioning"),
        (ranked("wide", "PARTITION BY k ORDER BY s"), "Window"),
    ]
]
LONG_ROWS = [
    Case(LENGTHS.format("SELECT DISTINCT s FROM long")),
    Case(LENGTHS.format("SELECT max(s) AS s FROM long GROUP BY id")),
    Case(LENGTHS.format("SELECT /*+ REPARTITION(3) */ s FROM long")),
    Case(LENGTHS.format("SELECT s FROM (SELECT s, count(*) OVER () AS n FROM long) WHERE n > 0")),
    Case(ranked("long", "ORDER BY s")),
    Case("SELECT id FROM long_spread ORDER BY s OFFSET 5995"),
    Case("SELECT count(*), max(length(s)) FROM (SELECT s FROM long_spread WHERE id >= 1000 LIMIT 5000)"),
]
CORNERS = [
    # A side with no columns.
    Case("SELECT count(*), sum(n.id) FROM numbers n CROSS JOIN few"),
    Case("SELECT count(*) FROM scattered CROSS JOIN few", SHUFFLED),
    # The scan gives up a filter that keeps nine keys in ten, and so drops only the early rows of the tenth.
    Case(
        "SELECT sum(r) FROM (SELECT k, 1 / sum(v) AS r FROM early GROUP BY k) JOIN few USING (k) WHERE few.id < 9",
        shows="Scan parquet.*RuntimeFilters",
    ),
    Case(
        "SELECT sum(r) FROM (SELECT k, 1 / sum(v) OVER (PARTITION BY k) AS r FROM early) JOIN few USING (k) "
        "WHERE few.id < 9",
        shows="Scan parquet.*RuntimeFilters",
    ),
    Case(
        "SELECT sum(r) FROM (SELECT e.k, 1 / coalesce(n.id + 1, 0) AS r FROM early e LEFT JOIN few n ON e.k = n.k) "
        "JOIN few USING (k) WHERE few.id < 9",
        shows="Scan parquet.*RuntimeFilters",
    ),
    Case("SELECT a FROM VALUES (array(-0.0D)), (array(0.0D)) t(a) GROUP BY a", oracle="SELECT '[0.0]'"),
    Case("SELECT id FROM scattered OFFSET 2997"),
    Case("SELECT id FROM scattered LIMIT 3 OFFSET 2000"),
    Case("SELECT id FROM numbers ORDER BY k DESC, id LIMIT 5 OFFSET 58"),
]
CASES = [*ADAPTING, SWITCHING, *METHODS, *LAYOUTS, *SPILLING, *LONG_ROWS, *CORNERS]


def make_tables(folder: Path, database: duckdb.DuckDBPyConnection) -> list[str]:
    """Returns the statements that give Sluice the tables that the database now has."""
    for name, query in FILES.items():
        database.execute(f"CREATE TABLE {name} AS {query}")
        database.execute(f"COPY {name} TO '{folder / name}.parquet' (ROW_GROUP_SIZE 4096)")
    database.execute(f"COPY facts TO '{folder}/by_day' (FORMAT csv, PARTITION_BY day)")
    database.execute("CREATE VIEW by_day AS FROM facts")
    setup = parquet_views(folder)
    setup.append(
        "CREATE TEMPORARY VIEW by_day (id BIGINT, noise DOUBLE, day INT) USING csv "
        f"OPTIONS (path '{folder}/by_day', header true)"
    )
    for name, (rows, partitions, columns) in RANGES.items():
        database.execute(f"CREATE VIEW {name} AS SELECT id, {columns} FROM range({rows}) t(id)")
        setup.append(f"CREATE TEMPORARY VIEW {name} AS SELECT id, {columns} FROM range(0, {rows}, 1, {partitions})")
    for side in ("left", "right"):
        database.execute(f"CREATE VIEW {side}_buckets AS FROM {side}s")
        setup.append(f"CREATE TABLE {side}_buckets USING parquet CLUSTERED BY (k) INTO 4 BUCKETS AS FROM {side}s")
    return setup


def work_of_queries(log: Path) -> list[tuple[str, Counter]]:
    """What the tasks of each query added up to, in order."""
    queries, work = [], Counter()
    for event in map(json.loads, log.read_text().splitlines()):
        if event["event"] == "task_ended":
            work.update({name: event.get(name, 0) for name in ("spill_bytes", "input_bytes")})
            work["peak_memory"] = max(work["peak_memory"], event.get("peak_memory", 0))
        elif event["event"] == "query_ended":
            queries.append((event["title"], work))
            work = Counter()
    return queries


def faults_on(ranks: int, folder: Path, setup: list[str], expected: list[list[Row]]) -> Iterator[tuple[Case, str]]:
    steps = {}  # by the case's index and a role

    def add(index: int, role: str, statement: str, settings: dict) -> None:
        for key, value in (USUAL | settings).items():
            steps[index, role, key] = f"SET {key}={value}"
        steps[index, role] = statement

    for index, case in enumerate(CASES):
        add(index, "answer", case.query, case.settings)
        if case.shows:
            add(index, "plan", f"EXPLAIN ANALYZE {case.query}", case.settings)
        if case.prunes:
            add(index, "unfiltered", case.query, UNFILTERED)
        if case is SWITCHING:
            add(index, "first plan", f"EXPLAIN {case.query}", case.settings)
    log = folder / f"events-{ranks}.jsonl"
    command = ["sluice", "sql", "-n", str(ranks), "--slots", "1", "--memory", f"{BUDGET_MIB}M", "--event-log", str(log)]
    command += ["--conf", f"spark.sql.warehouse.dir={folder}/warehouse-{ranks}"]
    replies = dict(zip(steps, run_sluice(command, setup, list(steps.values())), strict=True))
    work = work_of_queries(log)

    for index, case in enumerate(CASES):
        ordered = "OFFSET" in case.query
        if fault := difference(replies[index, "answer"], expected[index], ordered):
            yield case, fault
            continue
        if case.shows:
            plan = replies[index, "plan"]["rows"][0][0]
            if not re.search(case.shows, plan) or (case.hides and re.search(case.hides, plan)):
                yield case, f"the plan is\n{plan}"
        if case is SWITCHING and "ShuffledHashJoin" not in replies[index, "first plan"]["rows"][0][0]:
            yield case, "it was to be broadcast from the start"
        runs = [done for title, done in work if title.strip() == case.query]
        if case.spills and not (runs[0]["spill_bytes"] > 0 and runs[0]["peak_memory"] < BUDGET_MIB * 2**20 / 2):
            yield case, f"it did not spill: {runs[0]}"
        if case.prunes and not 0 < 3 * runs[0]["input_bytes"] < runs[-1]["input_bytes"]:
            yield case, f"it read {runs[0]['input_bytes']} bytes, and {runs[-1]['input_bytes']} with no filter"


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        database = duckdb.connect(config={"threads": 1})
        setup = make_tables(Path(scratch), database)
        expected = [as_text(database.execute(case.oracle or case.query).fetchall()) for case in CASES]
        faults = [
            f"on {ranks} ranks: {case.query}\n{fault}"
            for ranks in (1, 3)
            for case, fault in faults_on(ranks, Path(scratch), setup, expected)
        ]
    print("\n\n".join(faults) or f"{len(CASES)} queries ran as they should")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
