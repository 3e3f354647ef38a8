#!/usr/bin/env python3
"""CSV, JSON, text and HDF5 tables agree with Python's csv and json, pyarrow and h5py, on 1 and 3 ranks."""

import csv
import gzip
import io
import json
import os
import random
import sys
import tempfile
import zlib
from pathlib import Path

import h5py
import numpy
import pyarrow.dataset

from answers import as_text, steps_pass

rng = random.Random(11)
PIECES = [
    "",
    "plain",
    "a,b",
    'say "hi"',
    "two\nlines",
    "cr\r\nlf",
    "1,2,3\n4,5,6\n",
    '"',
    " pad ",
    "é漢",
    "\\",
    "x" * 40,
]


class Script:
    """Statements, each with a check of its reply. Checks run once all the statements have."""

    def __init__(self):
        self.steps = []

    def do(self, statement, check=lambda reply: "error" not in reply):
        self.steps.append((statement, check))

    def view(self, source, path, schema="", **options):
        self.do(view(source, path, schema, **options))

    def rows(self, query, expected, columns=None):
        def check(reply):
            described = ", ".join(f"{column['name']} {column['type']}" for column in reply.get("columns", []))
            return reply.get("rows") == as_text(expected) and columns in (None, described)

        self.do(query, check)

    def error(self, statement, *words):
        self.do(
            statement, lambda reply: "error" in reply and all(w in reply["error"] + reply["message"] for w in words)
        )

    def wrote(self, statement, check):
        self.do(statement, lambda reply: "error" not in reply and check())

    def run(self, ranks):
        return steps_pass(self.steps, ranks)


def listed(options):
    return ", ".join(f"{name} {json.dumps(str(value), ensure_ascii=False)}" for name, value in options.items())


def view(source, path, schema="", **options):
    columns = f"({schema})" if schema else ""
    return f"CREATE OR REPLACE TEMPORARY VIEW t {columns} USING {source} OPTIONS ({listed({'path': path, **options})})"


def write(source, path, query, **options):
    given = f"OPTIONS ({listed(options)})" if options else ""
    return f"INSERT OVERWRITE DIRECTORY '{path}' USING {source} {given} {query}"


def file(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def csv_text(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def parts(folder):
    return sorted(Path(folder).rglob("part-*"))


DIGEST = "SELECT count(*), sum(id), sum(crc32(CAST(coalesce(s, '') AS BINARY)) * (id % 7 + 1)) FROM t"


def digest(rows):
    return [
        [len(rows), sum(row[0] for row in rows), sum(zlib.crc32(row[1].encode()) * (row[0] % 7 + 1) for row in rows)]
    ]


def large_files(s):
    """Each is cut into several parts."""
    rows = [(i, "".join(rng.choices(PIECES, k=12)), i / 8) for i in range(26000)]
    header = [("id", "s", "x")]
    schema = "id INT, s STRING, x DOUBLE"
    s.view("csv", file("big.csv", csv_text(header + rows)), header=True, inferSchema=True)
    s.rows(DIGEST, digest(rows))
    s.rows("SELECT id, x FROM t WHERE id % 10000 = 9", [(i, i / 8) for i in (9, 10009, 20009)], "id int, x double")
    s.wrote(
        write("csv", "out_csv", "SELECT id, s FROM t", compression="gzip"),
        lambda: (
            [
                (int(i), text)
                for p in parts("out_csv")
                for i, text in csv.reader(io.StringIO(gzip.decompress(p.read_bytes()).decode(), newline=""))
            ]
            == [row[:2] for row in rows]
        ),
    )
    s.wrote(
        write("json", "out_json", "SELECT * FROM t"),
        lambda: (
            [json.loads(line) for p in parts("out_json") for line in p.read_bytes().splitlines()]
            == [{"id": i, "x": x} | ({"s": text} if text else {}) for i, text, x in rows]
        ),
    )
    s.view("json", "out_json")
    s.rows(DIGEST, digest(rows))
    s.view("csv", "out_csv", "id INT, s STRING")
    s.rows(DIGEST, digest(rows))

    escaped = csv_text(rows, delimiter=";", doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL)
    s.view("csv", file("escaped.csv", escaped), schema, sep=";", escape="\\")
    s.rows(DIGEST, digest(rows))
    s.view("csv", "escaped.csv", schema, sep=";", mode="PERMISSIVE")
    s.error(DIGEST, "`escape`")

    # A field longer than a part, with no quote near the part's edges.
    essay = [(1, "a", 0), (2, "some words\n" * 250000, 0), (3, "b", 0)]
    s.view("csv", file("essay.csv", csv_text(essay)), schema)
    s.rows(DIGEST, digest(essay))
    nested = [(1, "7,seven,7.5\n" * 250000, 0), (2, "b", 0)]
    s.view("csv", file("nested.csv", csv_text(nested)), schema)
    s.error(DIGEST, "`multiLine`")
    s.view("csv", "nested.csv", schema, multiLine=True)
    s.rows(DIGEST, digest(nested))

    s.view("csv", file("late.csv", csv_text(header + rows) + "1,2\n"), schema, header=True)
    s.error("SELECT count(*) FROM t", f"line {len(Path('late.csv').read_bytes().splitlines())} of", "late.csv")

    lines = ["w" * rng.randrange(60) for _ in range(110000)] + ["last"]
    for end in ("\n", "\r\n", "\r"):
        s.view("text", file(f"lines{len(end)}{ord(end[0])}.txt", "\ufeff" + end.join(lines)))
        s.rows("SELECT count(*), sum(length(value)) FROM t", [[len(lines), sum(map(len, lines))]])


def values_after_the_sample(s):
    plain = ("1," + "p" * 97 + "\n") * 175000
    s.view(
        "csv",
        file("sampled.csv", "n,s\n" + plain + "007,p\n" + plain),
        header=True,
        inferSchema=True,
        mode="PERMISSIVE",
    )
    s.error("SELECT max(n) FROM t", "line 175002", "'007'", "samplingRatio")


def small_csv(s):
    read = {"header": True, "inferSchema": True}
    s.view(
        "csv",
        file(
            "types.csv",
            "\ufeffi,l,big,x,zip,mixed,d,ts,b,none\r\n"
            "1,3000000000,12345678901234567890,1,007,9007199254740993,2024-02-29,2024-02-29,TRUE,\r\n\r\n"
            "-2,4,5,2.5e3,12,0.5,,2024-03-01T01:02:03.5Z,false,\r\n",
        ),
        **read,
    )
    s.rows(
        "SELECT * FROM t",
        [
            [
                1,
                3000000000,
                12345678901234567890,
                1.0,
                "007",
                9007199254740993,
                "2024-02-29",
                "2024-02-29 00:00:00",
                True,
                None,
            ],
            [-2, 4, 5, 2500.0, "12", 0.5, None, "2024-03-01 01:02:03.5", False, None],
        ],
        "i int, l bigint, big decimal(20,0), x double, zip string, mixed string, d date, ts timestamp, "
        "b boolean, none string",
    )
    s.error(view("csv", file("semi.csv", '"a";"b"\n1,5;2\n'), **read), "`sep`")
    s.error(view("csv", file("title.csv", "Sales,,\na,b,c\n1,2,3\n"), **read), "`skipRows`")
    s.view("csv", "title.csv", skipRows=1, **read)
    s.rows("SELECT * FROM t", [[1, 2, 3]], "a int, b int, c int")
    s.error(view("csv", file("latin.csv", "a\nb\ncafé\n".encode("latin-1")), **read), "line 3", "`encoding`")
    s.view("csv", "latin.csv", encoding="ISO-8859-1", **read)
    s.rows("SELECT * FROM t", [["b"], ["café"]])
    s.view("csv", file("wide.csv", 'a||b\n5" é||"x||y"\n'.encode("utf-16")), sep="||", **read)
    s.rows("SELECT * FROM t", [['5" é', "x||y"]])
    file("swapped/1.csv", "a,b\n1,x\n")
    file("swapped/2.csv", "b,a\ny,2\n")
    s.view("csv", "swapped", **read)
    s.rows("SELECT * FROM t", [[1, "x"], [2, "y"]])
    s.do("CREATE TABLE swapped USING csv OPTIONS (header true) LOCATION 'swapped'")
    s.rows("SELECT * FROM swapped", [[1, "x"], [2, "y"]])
    s.view("csv", file("phones.csv", "phone,change\n+442079460000,+5\n"), **read)
    s.rows("SELECT * FROM t", [["+442079460000", 5]], "phone string, change int")
    s.view("csv", file("cut.csv.gz", gzip.compress(csv_text([n] for n in range(99999)).encode())[:-900]))
    s.error("SELECT count(*) FROM t", "FAILED_READ_FILE", "truncated")

    file("bad.csv", "1,a\nx,b\n3\n4,d\n")
    s.view("csv", "bad.csv", "n INT, s STRING, _corrupt_record STRING", mode="PERMISSIVE")
    s.rows("SELECT * FROM t", [[1, "a", None], [None, "b", "x,b"], [3, None, "3"], [4, "d", None]])
    s.view("csv", "bad.csv", "n INT, s STRING", mode="DROPMALFORMED")
    s.rows("SELECT s FROM t", [["a"], ["d"]])
    s.wrote(
        write("csv", "lone", "VALUES ('=1+1'), (NULL)", escapeFormulas=True),
        lambda: "".join(p.read_text() for p in parts("lone")) == '\'=1+1\n""\n',
    )


def small_json(s):
    records = '{"n":1,"o":{"a":[1,2.5]},"m":1}\n\n[{"n":123456789012345678901,"m":{"k": 1}},{"s":"\\u00e9\\n"}]\n'
    s.view("json", file("small.jsonl.gz", gzip.compress(records.encode())))
    s.rows(
        "SELECT * FROM t",
        [["1", 1, "{[1.0, 2.5]}", None], ['{"k": 1}', 123456789012345678901, None, None], [None, None, None, "é\n"]],
        "m string, n decimal(21,0), o struct<a:array<double>>, s string",
    )
    s.error(view("json", file("cut.json", '{"a":1}\n{"a":\n2}\n')), "line 2", "`multiLine`")
    s.view("json", "cut.json", mode="PERMISSIVE")
    s.rows("SELECT * FROM t", [[None, 1], ['{"a":', None], ["2}", None]])
    s.view("json", file("whole.json", json.dumps([{"a": 1}, {"a": 2}], indent=1)), multiLine=True)
    s.rows("SELECT * FROM t", [[1], [2]])
    s.view("json", file("vast.json", '{"a":1e999}\n{"a":1.5}\n'))
    s.rows("SELECT * FROM t", [["1e999"], ["1.5"]], "a string")
    s.error(view("json", file("deep.json", '{"a":' * 100000 + "1" + "}" * 100000)), "200 deep")


def partitions_and_modes(s):
    keys = ["a/b", "50%", "x=y", None]
    values = ", ".join(f"({i}, {'NULL' if key is None else repr(key)}, {i % 2})" for i, key in enumerate(keys))
    s.wrote(
        f"CREATE TABLE p USING json PARTITIONED BY (k, n) LOCATION 'parted' "
        f"AS SELECT * FROM VALUES {values} v(id, k, n)",
        lambda: (
            pyarrow.dataset.dataset("parted", format="json", partitioning="hive").to_table().sort_by("id").to_pylist()
            == [{"id": i, "k": key, "n": i % 2} for i, key in enumerate(keys)]
        ),
    )
    s.view("json", "parted")
    s.rows("SELECT * FROM t ORDER BY id", [[i, key, i % 2] for i, key in enumerate(keys)], "id bigint, k string, n int")
    s.do("EXPLAIN SELECT * FROM t WHERE n = 1 AND k LIKE '5%'", lambda reply: "1 of 4 files" in str(reply))
    s.error(write("json", "parted", "SELECT * FROM t"), "UNSUPPORTED_OVERWRITE")

    s.do("CREATE TABLE m (id INT, _k INT) USING csv PARTITIONED BY (_k) LOCATION 'modes'")
    s.do("INSERT INTO m VALUES (1, 1), (2, 2)")
    s.do("INSERT INTO m VALUES (3, 2), (4, 3)")
    s.error("INSERT INTO m SELECT 1 / (id - 99), id % 3 FROM range(0, 100, 1, 8)", "DIVIDE_BY_ZERO")
    s.do("INSERT OVERWRITE m PARTITION (_k = 1) VALUES (5)")
    s.rows("SELECT * FROM m ORDER BY id", [[2, 2], [3, 2], [4, 3], [5, 1]])
    s.do("SET spark.sql.sources.partitionOverwriteMode = dynamic")
    s.do("INSERT OVERWRITE m VALUES (6, 2)")
    s.rows("SELECT * FROM m ORDER BY id", [[4, 3], [5, 1], [6, 2]])

    file("mine/notes.csv", "keep")
    s.do(
        write("csv", "mine", "SELECT 1"),
        lambda reply: "notes.csv" in str(reply) and [p.name for p in Path("mine").iterdir()] == ["notes.csv"],
    )
    s.do(write("parquet", "nothing", "SELECT id FROM range(9) WHERE id < 0"))
    s.rows("SELECT * FROM parquet.`nothing`", [], "id bigint")
    s.wrote(
        write("text", "few", "SELECT 'a' FROM range(0, 5, 1, 1)", maxRecordsPerFile=2), lambda: len(parts("few")) == 3
    )
    s.error(view("csv", "absent"), "PATH_NOT_FOUND")
    s.wrote("SELECT 1", lambda: not list(Path().glob(".*.sluice-*")))


def buckets(s):
    for name in ("b1", "b2"):
        s.do(
            f"CREATE TABLE {name} USING parquet CLUSTERED BY (k) INTO 4 BUCKETS LOCATION '{name}' "
            "AS SELECT id k FROM range(500)"
        )
    s.do("INSERT INTO b2 SELECT * FROM range(100)")
    s.rows("SELECT k FROM b2 WHERE k = 77", [[77], [77]])
    s.do("EXPLAIN SELECT k FROM b2 WHERE k = 77", lambda reply: "2 of 8 files" in str(reply))
    s.do("SET spark.sql.autoBroadcastJoinThreshold = -1")
    s.rows("SELECT count(*) FROM b1 JOIN parquet.`b2` USING (k)", [[600]])
    s.do(
        "EXPLAIN SELECT * FROM b1 JOIN b2 USING (k)",
        lambda reply: "4 buckets" in str(reply) and "Exchange" not in str(reply),
    )

    # Tables on disk depend on these. If the hash changes, raise kBucketsVersion and then record them again.
    keys = "SELECT id n, repeat('k', int(id)) s, id / 4 x FROM range(20)"
    s.do(f"CREATE TABLE b3 USING parquet CLUSTERED BY (n, s, x) INTO 5 BUCKETS LOCATION 'b3' AS {keys}")
    s.rows("SELECT regexp_extract(input_file_name(), 'part-0000(.)') FROM b3 ORDER BY n", "41130021202033014432")


def hdf5(s):
    count = 300000
    particle = numpy.dtype([("id", "u8"), ("at", ">f4", (2,)), ("name", "S4"), ("ok", "?")])
    with h5py.File("in.h5", "w") as f:
        f["table"] = numpy.array([(2**64 - 1, (1, 2), b"ab", True), (0, (3, 4), b"", False)], particle)
        f["g/n"] = numpy.arange(count, dtype="u4")
        f.create_dataset("g/xyz", data=numpy.arange(3 * count).reshape(count, 3), chunks=(1000, 2), compression="gzip")
        f.create_dataset("ragged", (2,), h5py.vlen_dtype("u1"))[0] = [255, 1]
    s.view("hdf5", "in.h5", dataset="g")
    s.rows("SELECT count(*), sum(n), count_if(xyz[2] = 3 * n + 2) FROM t", [[count, sum(range(count)), count]])
    s.wrote(
        write(
            "hdf5", "out_group", "SELECT * FROM t WHERE n % 5 = 0", asGroup=True, fixedShape=True, compression="gzip"
        ),
        lambda: numpy.array_equal(
            numpy.concatenate([h5py.File(p)["data/xyz"] for p in parts("out_group")]),
            h5py.File("in.h5")["g/xyz"][:][::5],
        ),
    )
    s.view("hdf5", "in.h5", dataset="/ragged")
    s.rows("SELECT * FROM t", [["[255, 1]"], ["[]"]], "ragged array<smallint>")
    s.view("hdf5", "in.h5", dataset="table")
    table = [[2**64 - 1, "[1.0, 2.0]", "ab", True], [0, "[3.0, 4.0]", "", False]]
    s.rows("SELECT * FROM t", table, "id decimal(20,0), at array<float>, name string, ok boolean")
    s.wrote(
        write("hdf5", "out_h5", "SELECT * FROM t"),
        lambda: (
            [(i, list(at), name, ok) for p in parts("out_h5") for i, at, name, ok in h5py.File(p)["data"][:].tolist()]
            == [(2**64 - 1, [1, 2], b"ab", True), (0, [3, 4], b"", False)]
        ),
    )
    s.rows("SELECT * FROM hdf5.`out_h5`", table)
    s.view("hdf5", "in.h5", "id BIGINT", dataset="table")
    s.error("SELECT * FROM t", "18446744073709551615")
    s.error(view("hdf5", "in.h5", dataset="tabel"), "/table")
    s.error(write("hdf5", "nulls", "VALUES (1), (NULL)"), "null")


def passes(ranks):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        script = Script()
        for part in (large_files, values_after_the_sample, small_csv, small_json, partitions_and_modes, buckets, hdf5):
            part(script)
        return script.run(ranks)


sys.exit(0 if all(passes(int(ranks)) for ranks in sys.argv[1:] or (1, 3)) else 1)
