#!/usr/bin/env python3
"""Parquet, ORC and Arrow IPC agree with pyarrow both ways, on 1 and 3 ranks, and damaged files give errors."""

import math
import random
import sys
import tempfile
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.orc
import pyarrow.parquet as pq

from answers import steps_pass

rng = random.Random(5)
ROWS = 14_000
INSTANT = pa.timestamp("us", "UTC")


def column(kind, make, nulls=0.0, rows=ROWS):
    return pa.array([None if rng.random() < nulls else make(row) for row in range(rows)], kind)


def word(_row):
    return "".join(rng.choices(["a", "bc", "é", "the quick ", "漢"], k=rng.randrange(8)))


def number(bits):
    return lambda _row: rng.randrange(-(2 ** (bits - 1)), 2 ** (bits - 1))


def decimal(digits, scale):
    return lambda _row: Decimal(f"{rng.randrange(1 - 10**digits, 10**digits)}e-{scale}")


def some(make):
    return lambda row: [None if rng.random() < 0.2 else make(row) for _ in range(rng.randrange(4))]


FLAT = pa.table(
    {
        "id": column(pa.int64(), lambda row: row),
        "pick": column(pa.int32(), lambda _: rng.randrange(1000)),
        "flag": column(pa.bool_(), lambda row: row // 900 % 2 == 0 and rng.random() < 0.5, 0.1),
        "tiny": column(pa.int8(), number(8), 0.5),
        "small": column(pa.int16(), number(16)),
        "runs": column(pa.int32(), lambda row: row // 37 % 5 if row % 3000 < 2000 else rng.randrange(5), 0.001),
        "price": column(pa.int64(), lambda _: rng.randrange(10 ** rng.choice([3, 7, 7, 7, 7, 9])), 0.01),
        "big": column(pa.int64(), number(64), 0.99),
        "same": column(pa.int64(), lambda _: 7),
        "none": column(pa.string(), word, 1),
        "single": column(pa.float32(), lambda _: rng.randrange(50) / 4, 0.1),
        "real": column(pa.float64(), lambda _: rng.random()),
        "d9": column(pa.decimal128(9, 2), decimal(9, 2), 0.1),
        "d18": column(pa.decimal128(18, 3), decimal(18, 3), 0.1),
        "d25": column(pa.decimal128(25, 0), decimal(25, 0)),
        "d38": column(pa.decimal128(38, 10), decimal(38, 10), 0.1),
        "label": column(
            pa.string(), lambda row: None if row % 5000 > 3000 else rng.choice(["", "x", "a longer label"])
        ),
        "words": column(pa.string(), word, 0.2),
        "bytes": column(pa.binary(), lambda _: rng.randbytes(rng.randrange(20)), 0.1),
        "day": column(pa.date32(), lambda _: rng.randrange(-700_000, 2_900_000), 0.1),
        "instant": column(INSTANT, lambda row: rng.randrange(10**15) if row % 2 else -row * 10**11, 0.1),
    }
)
FLAT = FLAT.cast(pa.schema(field.with_nullable(field.name not in ("id", "small")) for field in FLAT.schema))

PAIR = pa.struct([("n", pa.int64()), ("s", pa.list_(pa.string()))])
NESTED = pa.table(
    {
        "pairs": column(pa.list_(PAIR), some(lambda row: {"n": row, "s": some(word)(row)}), 0.1, 5000),
        "id": column(pa.int64(), lambda row: row, rows=5000),
        "index": column(
            pa.map_(pa.string(), INSTANT), lambda row: [(f"k{i}", i or None) for i in range(row % 3)], 0.1, 5000
        ),
        "pick": column(pa.int32(), lambda _: rng.randrange(1000), rows=5000),
        "pair": column(PAIR, lambda row: {"n": row % 4 or None, "s": some(word)(row)}, 0.3, 5000),
    }
)

# Each is (values, their type in the file, the type that Sluice gives them[, the values in that type]).
FOREIGN = [
    ([0, 255], pa.uint8(), pa.int16()),
    ([0, 65535], pa.uint16(), pa.int32()),
    ([0, 2**32 - 1], pa.uint32(), pa.int64()),
    ([0, 2**64 - 1], pa.uint64(), pa.decimal128(20, 0)),
    ([1.5, -65504.0], pa.float16(), pa.float32()),
    ([Decimal("-1.5"), Decimal("99.9")], pa.decimal32(3, 1), pa.decimal128(3, 1)),
    ([Decimal(-(10**30)), Decimal(1)], pa.decimal256(35, 0), pa.decimal128(35, 0)),
    (["a", "b" * 20], pa.large_string(), pa.string()),
    (["a", "b" * 20], pa.string_view(), pa.string()),
    (["a", "b" * 20], pa.dictionary(pa.int8(), pa.string()), pa.string()),
    ([b"a" * 16, b"b" * 16], pa.binary(16), pa.binary()),
    ([date(1, 1, 1), date(1969, 12, 31)], pa.date64(), pa.date32()),
    ([datetime(1, 1, 1), datetime(9999, 1, 1)], pa.timestamp("ms"), pa.timestamp("us")),
    ([-1, 1999], pa.timestamp("ns", "Asia/Tokyo"), INSTANT, [-1, 1]),
    ([timedelta(days=-3), timedelta(seconds=1)], pa.duration("s"), pa.duration("us")),
    ([0, 86_399_000], pa.time32("ms"), pa.duration("us"), [0, 86_399_000_000]),
    ([[1, None], []], pa.large_list(pa.uint8()), pa.list_(pa.int16())),
    ([[1, 2], [3, 4]], pa.list_(pa.int32(), 2), pa.list_(pa.int32())),
    ([None, None], pa.null(), pa.null()),
]

PARQUET_STYLES = [
    {},
    {"use_dictionary": False, "store_decimal_as_integer": True},
    {"data_page_size": 700, "write_batch_size": 100, "dictionary_pagesize_limit": 3000, "row_group_size": 9001},
    {"data_page_version": "2.0", "data_page_size": 3000, "write_batch_size": 333, "write_page_checksum": True},
    {"data_page_version": "2.0", "compression": "zstd", "use_dictionary": False, "data_page_size": 9000},
    {"compression": "none", "use_deprecated_int96_timestamps": True, "store_schema": False, "row_group_size": 3000},
    {
        "compression": "gzip",
        "use_dictionary": False,
        "column_encoding": {"id": "DELTA_BINARY_PACKED", "words": "DELTA_BYTE_ARRAY", "real": "BYTE_STREAM_SPLIT"},
    },
]

FILTERS = {
    "true": pc.scalar(True),
    "pick < 600": pc.field("pick") < 600,
    "pick < 20": pc.field("pick") < 20,
    "id IN (17, 4095, 4096, 13999)": pc.field("id").isin([17, 4095, 4096, 13999]),
}


class Script:
    """Statements, each with a check of its reply. Checks run once all the statements have."""

    def __init__(self, folder):
        self.folder = folder
        self.steps = []
        self.paths = 0

    def path(self):
        self.paths += 1
        return self.folder / f"{self.paths}"

    def view(self, source, path, schema="", options=""):
        statement = f"CREATE OR REPLACE TEMPORARY VIEW t {schema} USING {source} OPTIONS (path '{path}' {options})"
        self.steps.append((statement, lambda reply: "error" not in reply))

    def rows(self, query, expected):
        self.steps.append(
            (query, lambda reply: sorted(reply.get("rows", [["?"]]), key=str) == sorted(expected, key=str))
        )

    def error(self, statement, *words):
        self.steps.append(
            (statement, lambda reply: all(w in reply.get("error", "") + reply.get("message", "") for w in words))
        )

    def writes(self, query, expected, target="arrow", options=""):
        """pyarrow finds `expected` in the files that the query is written to."""
        path = self.path()

        def check(reply):
            if "error" in reply:
                return False
            found = pyarrow.dataset.dataset(path, format=target).to_table()
            found = found.take(pc.sort_indices(found["id"]))
            if target == "orc":
                found = found.cast(expected.schema)
            wrong = [name for name in expected.column_names if not found[name].equals(expected[name])]
            reply["wrong"] = wrong
            return not wrong

        self.steps.append((f"INSERT OVERWRITE DIRECTORY '{path}' USING {target} {options} {query}", check))
        return path

    def run(self, ranks):
        return steps_pass(self.steps, ranks)


def saved(script, write, table, **options):
    path = script.path()
    write(table, path, **options)
    return path


def write_ipc(table, path, compression=None):
    with pa.ipc.new_file(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, max_chunksize=4500)


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=6000)


def reads(script, source, path, table):
    script.view(source, path)
    for condition, same in FILTERS.items():
        script.writes(f"SELECT * FROM t WHERE {condition}", table.filter(same))
    script.rows("SELECT count(*) FROM t", [[str(len(table))]])


def reading(script):
    for style in PARQUET_STYLES:
        reads(script, "parquet", saved(script, pq.write_table, FLAT, **style), FLAT)
    reads(script, "parquet", saved(script, pq.write_table, NESTED, use_compliant_nested_type=False), NESTED)
    for table in FLAT, NESTED:
        for source, path in [
            ("orc", saved(script, pyarrow.orc.write_table, table, stripe_size=200_000)),
            ("arrow", saved(script, write_ipc, table, compression="lz4")),
            ("arrow", saved(script, write_stream, table)),
        ]:
            script.writes(f"SELECT * FROM {source}.`{path}` WHERE pick < 600", table.filter(pc.field("pick") < 600))
            script.writes(f"SELECT pick, id FROM {source}.`{path}`", table.select(["pick", "id"]))


def foreign_types(script):
    for values, kind, widened, *converted in FOREIGN:
        stored = pa.table({"id": [0, 1, 2], "value": pa.array([*values, None], kind)})
        expected = pa.table({"id": [0, 1, 2], "value": pa.array([*(converted or [values])[0], None], widened)})
        for source, write in ("parquet", pq.write_table), ("arrow", write_ipc):
            script.writes(f"SELECT * FROM {source}.`{saved(script, write, stored)}`", expected)


def writing(script):
    for table in FLAT, NESTED:
        script.view("arrow", saved(script, write_ipc, table))
        for target, codec in ("parquet", "snappy"), ("parquet", "zstd"), ("orc", "zlib"), ("arrow", "lz4"):
            script.writes("SELECT * FROM t", table, target, f"OPTIONS (compression '{codec}')")
    for target in "parquet", "orc", "arrow":
        path = script.path()
        values = "INTERVAL 3 MONTH a, array(INTERVAL 2 HOUR) b, TIMESTAMP_NTZ '0001-02-03 04:05:06' c"
        script.rows(f"INSERT OVERWRITE DIRECTORY '{path}' USING {target} SELECT {values}", [])
        script.rows(
            f"SELECT * FROM {target}.`{path}`", [["INTERVAL '3' MONTH", "[INTERVAL '02' HOUR]", "0001-02-03 04:05:06"]]
        )
        path = script.writes("SELECT id FROM t WHERE pick < 0", NESTED.select(["id"])[:0], target)
        script.rows(f"SELECT count(id) FROM {target}.`{path}`", [["0"]])
        script.error(
            f"INSERT OVERWRITE DIRECTORY '{script.path()}' USING {target} OPTIONS (compression 'rar') SELECT 1", "rar"
        )
    script.error(f"INSERT OVERWRITE DIRECTORY '{script.path()}' USING parquet SELECT make_interval(1) i", "`i`")


def statistics(script):
    """With a row group for each pair of rows, no filter may lose a row to the groups' bounds."""
    table = pa.table(
        {
            "real": [1.0, math.nan, math.nan, math.nan, -0.0, None, None, None],
            "large": pa.array([1, 2**63, 5, 2**64 - 1, 0, 0, None, None], pa.uint64()),
            "word": ["a", "é", "z" * 5000, "z" * 5000, "", None, None, None],
            "money": pa.array([-1, 1, -300, -200, 200, 300, None, 0], pa.decimal128(5, 0)),
            "time": pa.array([datetime(2000 + i, 1, 1, tzinfo=UTC) for i in range(8)], pa.timestamp("ms", "UTC")),
        }
    )
    script.view("parquet", saved(script, pq.write_table, table, row_group_size=2))
    for condition, count in [
        ("real > 5", 3),
        ("real = double('NaN')", 3),
        ("real <> 1", 4),
        ("real = 0", 1),
        ("real IS NULL", 3),
        ("large > 6", 2),
        ("large = 1", 1),
        ("word > 'b'", 3),
        ("word IS NOT NULL", 5),
        ("money < 0", 3),
        ("money = 1", 1),
        ("time >= TIMESTAMP '2005-01-01'", 3),
    ]:
        script.rows(f"SELECT count(*) FROM t WHERE {condition}", [[str(count)]])


def differing_files(script):
    for source, write in ("parquet", pq.write_table), ("orc", pyarrow.orc.write_table), ("arrow", write_stream):
        folder = script.path()
        folder.mkdir()
        write(pa.table({"n": pa.array([1], pa.int32()), "s": [{"a": 1, "b": "x"}]}), folder / "1")
        write(pa.table({"more": ["y"], "S": [{"c": 2.5, "a": 3}], "N": [2**40]}), folder / "2")
        (folder / "3").touch()
        script.view(source, folder)
        script.rows("SELECT s FROM t", [["{1, x}"], ["{3, null}"]])
        script.error("SELECT n FROM t", "MISMATCH", f"{folder}/2", "BIGINT")
        script.view(source, folder, options=", mergeSchema 'true'")
        script.rows("SELECT * FROM t", [["1", "{1, x, null}", None], [str(2**40), "{3, null, 2.5}", "y"]])
        script.rows("SELECT n FROM t WHERE more IS NULL AND n < 5", [["1"]])
        script.view(source, folder, "(n DECIMAL(22, 2), absent DATE)")
        script.rows("SELECT * FROM t WHERE n > 0.5", [["1.00", None], [f"{2**40}.00", None]])


def distant_times(script):
    """A value that a format cannot give back must be an error, and not another value."""
    times = pa.table({"t": pa.array([datetime(9999, 12, 31, 1, 2, 3, 456789)], pa.timestamp("us"))})
    script.error(f"SELECT * FROM orc.`{saved(script, pyarrow.orc.write_table, times)}`", "1678 to 2261")
    distant = ["9999-12-31 01:02:03.456789", "0001-01-01 00:00:00", "1969-12-31 23:59:59"]
    for target in "parquet", "orc":
        path = script.path()
        query = f"SELECT t, map(1, t) m FROM (SELECT timestamp(s) t FROM explode(array{tuple(distant)}) v(s))"
        script.rows(f"INSERT OVERWRITE DIRECTORY '{path}' USING {target} {query}", [])
        script.rows(f"SELECT t, m[1] FROM {target}.`{path}`", [[text, text] for text in distant])
    script.error(f"INSERT OVERWRITE DIRECTORY '{script.path()}' USING orc SELECT timestamp_micros(-1) t", "before 1970")
    legacy = pa.table({"day": [date(1000, 1, 1), date(2000, 1, 1)]}, metadata={"org.apache.spark.legacyDateTime": ""})
    script.error(f"SELECT * FROM parquet.`{saved(script, pq.write_table, legacy)}`", "legacy calendar")
    script.rows(f"SELECT * FROM parquet.`{saved(script, pq.write_table, legacy[1:])}`", [["2000-01-01"]])


def damage(script, trials):
    table = FLAT.select(["id", "flag", "runs", "price", "d18", "label", "words"])[:400].append_column(
        "pair", NESTED["pair"][:400]
    )
    for source, write, options in [
        ("parquet", pq.write_table, {"data_page_size": 500, "write_batch_size": 50, "store_schema": False}),
        ("parquet", pq.write_table, {"compression": "none", "data_page_version": "2.0", "use_dictionary": ["label"]}),
        ("orc", pyarrow.orc.write_table, {}),
        ("arrow", write_ipc, {}),
    ]:
        whole = saved(script, write, table, **options).read_bytes()
        for cut in 3, len(whole) - 9:
            path = script.path()
            path.write_bytes(whole[:cut])
            script.error(f"SELECT * FROM {source}.`{path}`", "FAILED_READ_FILE", str(path))
        for _ in range(trials):
            changed, path = bytearray(whole), script.path()
            for _ in range(3):
                changed[rng.randrange(len(whole))] = rng.choice([0, 127, 255, rng.randrange(256)])
            path.write_bytes(changed)
            query = f"SELECT max(hash(*)) FROM {source}.`{path}`"
            script.steps.append((query, lambda reply, path=path: "error" not in reply or str(path) in reply["message"]))

    path = saved(script, pq.write_table, pa.table({"s": ["intact"]}), write_page_checksum=True, write_statistics=False)
    path.write_bytes(path.read_bytes().replace(b"intact", b"broken"))
    script.error(f"SELECT * FROM parquet.`{path}`", "CRC", str(path))
    script.view("parquet", path, options=", `parquet.page.verify-checksum.enabled` 'false'")
    script.rows("SELECT * FROM t", [["broken"]])


def large_file(script):
    """It is cut among tasks, and its dictionary's indices are 18 bits wide."""
    rows = 300_000
    table = pa.table({"id": range(rows), "n": [rng.randrange(2**40) for _ in range(rows)]})
    for source, write, options in [
        ("parquet", pq.write_table, {"row_group_size": 140_000, "dictionary_pagesize_limit": 2**22}),
        ("orc", pyarrow.orc.write_table, {"stripe_size": 400_000}),
        ("arrow", write_ipc, {}),
    ]:
        query = f"SELECT count(*), sum(id), sum(n) FROM {source}.`{saved(script, write, table, **options)}`"
        script.rows(query, [[str(rows), str(pc.sum(table["id"])), str(pc.sum(table["n"]))]])


def main():
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as three:
        alone, shared = Script(Path(one)), Script(Path(three))
        for part in reading, foreign_types, statistics, distant_times:
            part(alone)
        damage(alone, trials)
        for part in writing, differing_files, large_file:
            part(shared)
        return 0 if all([alone.run(1), shared.run(3)]) else 1


if __name__ == "__main__":
    sys.exit(main())
