"""Python functions on the executors: their results against pandas and Spark's recorded answers, and their errors."""

import contextlib
import datetime
import decimal
import io
import pathlib
import queue
import re
import tempfile
import threading
import unittest
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.errors import PySparkException, PythonException
from pyspark.sql import Row, Window
from pyspark.sql import functions as sf

from harness import session

ROOT = pathlib.Path(__file__).resolve().parents[2]
BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"

# What a plain UDF returns, its declared type, and what Spark 4.1.2 makes of it.
CONVERSIONS = [
    (1, "double", None),
    (1.5, "int", None),
    (True, "int", None),
    (1, "boolean", None),
    ("1", "int", None),
    (2**31, "int", -(2**31)),
    (300, "tinyint", 44),
    (2**70, "bigint", None),
    (7, "string", "7"),
    (True, "string", "true"),
    (1e10, "string", "1.0E10"),
    (0.0001, "string", "1.0E-4"),
    ([1, None, "a"], "string", "[1, null, a]"),
    ({"a": 1}, "string", "{a=1}"),
    ("é", "binary", "é".encode()),
    (decimal.Decimal("1.005"), "decimal(5,2)", decimal.Decimal("1.01")),
    (1, "decimal(5,2)", None),
    ((1, "x", 2.0), "array<int>", [1, None, None]),
    (3, "array<int>", None),
    ({"a": 1, "b": "x"}, "map<string,int>", {"a": 1, "b": None}),
    ({"b": 2}, "a int, b string", Row(a=None, b="2")),
    ([1, 2], "a int, b int", Row(a=1, b=2)),
    (datetime.datetime(2020, 1, 2, 3), "date", datetime.date(2020, 1, 2)),
]


def sample(rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "k": random.integers(0, 12, rows) ** 2 // 10,
            "v": random.normal(size=rows),
            "s": random.choice(["ash", "elm", "a name that is longer than twelve bytes", "é"], rows),
        }
    )


def assert_same(frame, expected, *keys):
    def ordered(table):
        return table.sort_values(list(keys)).reset_index(drop=True)

    pd.testing.assert_frame_equal(ordered(frame.toPandas()), ordered(expected), check_dtype=False)


class OneRank(unittest.TestCase):
    shape = (1, 2)

    @classmethod
    def setUpClass(cls):
        cls.spark = cls.enterClassContext(session(*cls.shape))
        cls.spark.conf.set(BATCH_ROWS, "700")
        cls.table = sample(9000, 1)
        cls.frame = cls.spark.createDataFrame(cls.table).repartition(3)

    @contextlib.contextmanager
    def setting(self, key, value):
        before = self.spark.conf.get(key)
        self.spark.conf.set(key, value)
        try:
            yield
        finally:
            self.spark.conf.set(key, before)

    def test_scalar_functions_of_every_kind_can_be_mixed(self):
        plain = sf.udf(lambda s, k: len(s) + k, "long")
        arrowed = sf.udf(lambda s: s.upper(), "string", useArrow=True)
        halved = sf.pandas_udf(lambda v: v / 2, "double")
        negated = sf.arrow_udf(lambda v: pc.negate(v), "double")

        @sf.pandas_udf("double")
        def products(pairs: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
            yield pd.concat([a * b for a, b in pairs])  # it reads all before it yields any

        @sf.arrow_udf("long")
        def successors(arrays: Iterator[pa.Array]) -> Iterator[pa.Array]:
            return (pc.add(array, 1) for array in arrays)

        t = self.table
        frame = self.frame.select(
            "id",
            plain(arrowed("s"), "k").alias("a"),
            negated(halved(halved("v") + 1)).alias("b"),
            products("v", successors("k")).alias("c"),
        )
        expected = pd.DataFrame({"id": t.id, "a": t.s.str.len() + t.k, "b": -(t.v / 2 + 1) / 2, "c": t.v * (t.k + 1)})
        assert_same(frame, expected, "id")

    def test_calls_in_filters_groupings_sorts_and_joins(self):
        t, third, inverse = self.table, sf.udf(lambda k: k % 3, "long"), sf.udf(lambda k: 1 / k, "double")
        kept = t[(t.k != 0) & (t.k < 5)]
        assert_same(self.frame.where("k != 0").where(inverse("k") > 0.2), kept, "id")
        sums = self.frame.groupBy(third("k").alias("g")).agg(sf.sum(third("id")).alias("n"))
        assert_same(sums, t.assign(g=t.k % 3, n=t.id % 3).groupby("g", as_index=False).n.sum(), "g")
        first = self.frame.orderBy(third("id").desc(), "id").limit(3)
        self.assertEqual([row.id for row in first.collect()], [2, 5, 8])
        a, b = self.spark.range(20).toDF("a"), self.spark.range(5).toDF("b")
        pairs = a.join(b, sf.udf(lambda x, y: x == y * y, "boolean")("a", "b"))
        self.assertEqual(sorted(pairs.collect()), [(y * y, y) for y in range(5)])

    def test_functions_of_partitions(self):
        def positive(batches):
            for batch in batches:
                assert 0 < len(batch) <= 700
                yield batch[batch.v > 0][["s", "id"]]

        expected = self.table[self.table.v > 0][["id", "s"]]
        assert_same(self.frame.mapInPandas(positive, "id long, s string"), expected, "id")
        assert_same(self.frame.mapInArrow(lambda batches: batches, self.frame.schema), self.table, "id")
        self.assertEqual(self.frame.mapInArrow(lambda b: [next(b).slice(0, 2)], self.frame.schema).count(), 6)

        def own_partition(_):
            yield pd.DataFrame({"p": [TaskContext.get().partitionId()]})

        empty = self.spark.range(0, 1, 1, 4)
        self.assertEqual([row.p for row in empty.mapInPandas(own_partition, "p int").collect()], [0, 1, 2, 3])

    def test_functions_of_groups(self):
        t, groups = self.table, self.frame.groupBy("k")
        centred = groups.applyInPandas(lambda g: g.assign(v=g.v - g.v.mean()), self.frame.schema)
        assert_same(centred, t.assign(v=t.v - t.groupby("k").v.transform("mean")), "id")

        def by_arrow(key, table):
            return pa.table({"n": [table.num_rows], "k": [key[0].as_py()]})

        def by_pieces(key: tuple, pieces: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            yield pd.DataFrame([(key[0], sum(map(len, pieces)))])

        sizes = t.groupby("k", as_index=False).agg(n=("id", "size"))
        assert_same(groups.applyInArrow(by_arrow, "k long, n long"), sizes, "k")
        assert_same(groups.applyInPandas(by_pieces, "k long, n long"), sizes, "k")
        whole = self.frame.groupBy().applyInPandas(lambda g: pd.DataFrame({"n": [len(g)]}), "n long")
        self.assertEqual(whole.collect(), [(len(t),)])

    def test_cogroups(self):
        other = sample(40, 2).assign(k=lambda table: (table.k + 5).astype("int32"))[["k", "s"]]
        both = self.frame.groupBy("k").cogroup(self.spark.createDataFrame(other).groupBy("k"))

        def sizes(key, left, right):
            assert (list(left), list(right)) == (["id", "k", "v", "s"], ["k", "s"])
            return pd.DataFrame({"k": key, "a": len(left), "b": len(right)})

        counts = pd.concat({"a": self.table.k.value_counts(), "b": other.k.value_counts()}, axis=1)
        assert_same(both.applyInPandas(sizes, "k long, a long, b long"), counts.fillna(0).reset_index(), "k")
        with_itself = self.frame.groupBy("s").cogroup(self.frame.groupBy("s"))
        equal = with_itself.applyInArrow(
            lambda a, b: pa.table({"e": [a.sort_by("id") == b.sort_by("id")]}), "e boolean"
        )
        self.assertEqual(equal.collect(), [(True,)] * 4)

    def test_aggregates(self):
        @sf.pandas_udf("double")
        def weighted(v: pd.Series, w: pd.Series) -> float:
            return np.average(v, weights=w)

        @sf.arrow_udf("string")
        def greatest(s: pa.Array) -> pa.Scalar:
            return pc.max(s)

        t = self.table
        frame = self.frame.groupBy("k").agg(weighted("v", w=sf.col("id") + 1).alias("m"), greatest("s").alias("s"))
        means = (t.v * (t.id + 1)).groupby(t.k).sum() / (t.id + 1).groupby(t.k).sum()
        assert_same(frame, pd.DataFrame({"m": means, "s": t.groupby("k").s.max()}).reset_index(), "k")


class ThreeRanks(OneRank):
    shape = (3, 1)


class Details(unittest.TestCase):
    setting = OneRank.setting

    @classmethod
    def setUpClass(cls):
        cls.spark = cls.enterClassContext(session(1, 2))
        cls.three = cls.spark.range(0, 3, 1, 1)

    def assert_raises(self, text, frame):
        with self.assertRaises(PythonException) as caught:
            frame.collect()
        self.assertIn(text, str(caught.exception))
        return str(caught.exception)

    def test_plain_results_are_converted_as_in_spark(self):
        calls = [sf.udf(lambda value=value: value, kind, useArrow=False)() for value, kind, _ in CONVERSIONS]
        self.assertEqual(list(self.three.select(calls).first()), [answer for _, _, answer in CONVERSIONS])

    def test_values_of_every_type_pass_through(self):
        values = [
            "true",
            "1Y",
            "9007199254740993L",
            "1.5F",
            "1.25BD",
            "'é'",
            "X'00ff'",
            "DATE '1969-07-20'",
            "TIMESTAMP '2020-03-29 03:30:00.000001'",
            "TIMESTAMP_NTZ '2020-03-29 02:30:00'",
            "INTERVAL '1 02' DAY TO HOUR",
            "array('a', NULL)",
            "map('a', array('b'))",
            "named_struct('a', 'x', 'b', array(DATE '2020-01-01'))",
        ]
        with self.setting("spark.sql.session.timeZone", "Europe/Paris"):
            frame = self.three.selectExpr(*(f"if(id = 1, NULL, {value}) AS c{i}" for i, value in enumerate(values)))
            expected = frame.collect()
            for make in (sf.udf, lambda f, kind: sf.udf(f, kind, useArrow=True), sf.arrow_udf):
                same = frame.select([make(lambda x: x, f.dataType)(f.name).alias(f.name) for f in frame.schema])
                self.assertEqual(same.dtypes, frame.dtypes)
                self.assertEqual(same.collect(), expected)
            frame = frame.drop("c2")  # beside a null, pandas holds it as a float
            self.assertEqual(frame.mapInPandas(lambda batches: batches, frame.schema).collect(), frame.collect())
            hours = sf.pandas_udf(lambda times: times.dt.hour, "int")
            self.assertEqual(frame.select(hours("c8")).collect(), [(3,), (None,), (3,)])

    def test_structs_are_rows_or_data_frames(self):
        frame = self.three.select(sf.struct("id", (sf.col("id") * 2).alias("twice")).alias("s"))
        swapped = sf.pandas_udf(lambda s: pd.DataFrame({"b": s.id, "a": s.twice}), "a long, b long")
        total = sf.udf(lambda s: s.id + s["twice"], "long")
        self.assertEqual(frame.select(swapped("s"), total("s")).collect(), [((2 * i, i), 3 * i) for i in range(3)])

    def test_fields_may_share_a_name(self):
        pairs = self.three.select(sf.udf(lambda s: list(s), "array<long>")(sf.struct("id", "id")))
        self.assertEqual(pairs.collect(), [([i, i],) for i in range(3)])

    def test_names_keywords_and_sql(self):
        def minus(a, b):
            return a - b

        function = self.spark.udf.register("Minus", minus, "long")
        frame = self.three.select(sf.udf(minus, "long")("id", sf.lit(1)), function(b=sf.col("id"), a=sf.lit(10)))
        self.assertEqual(frame.columns[0], "minus(id, 1)")
        self.assertEqual(frame.collect(), [(i - 1, 10 - i) for i in range(3)])
        self.assertEqual(self.spark.sql("SELECT minus(5, 2), MINUS(b => 5, a => 2)").collect(), [(3, -3)])
        with self.assertRaisesRegex(PySparkException, "UNEXPECTED_POSITIONAL_ARGUMENT"):
            self.spark.sql("SELECT minus(a => 5, 2)").collect()

    def test_each_row_gets_a_call_and_a_nondeterministic_one_gets_just_one(self):
        rows = self.spark.range(0, 400, 1, 4)
        self.assertEqual(rows.select(sf.udf(lambda: np.random.random(), "double")()).distinct().count(), 400)
        draws = rows.select(sf.udf(lambda: np.random.random(), "double").asNondeterministic()().alias("r"))
        low = draws.where("r < 0.5").select("r", sf.col("r").alias("again")).collect()
        self.assertTrue(low and all(r == again < 0.5 for r, again in low))

    def test_keys_are_equal_as_in_sql(self):
        keys = self.spark.sql("SELECT double(k) k FROM VALUES ('NaN'), ('NaN'), (NULL), ('0'), ('-0'), ('0') t(k)")
        sizes = keys.groupBy("k").applyInPandas(lambda g: pd.DataFrame({"n": [len(g)]}), "n long")
        self.assertEqual(sorted(row.n for row in sizes.collect()), [1, 2, 3])

    def test_aggregates_over_windows(self):
        @sf.pandas_udf("double")
        def median(v: pd.Series) -> float:
            return v.median()

        t = sample(5000, 3).assign(k=lambda table: table.id // 4500)
        frame, by_key = self.spark.createDataFrame(t), Window.partitionBy("k")
        whole = frame.select("id", median("v").over(by_key).alias("m"))
        assert_same(whole, pd.DataFrame({"id": t.id, "m": t.groupby("k").v.transform("median")}), "id")
        self.spark.udf.register("middle", median)
        frame.where("id < 50").createOrReplaceTempView("few")
        sliding = self.spark.sql("SELECT id, middle(v) OVER (ORDER BY id ROWS 2 PRECEDING) m FROM few")
        assert_same(sliding, pd.DataFrame({"id": t.id, "m": t.v.rolling(3, 1).median()})[:50], "id")

    def test_input_may_be_read_on_another_thread(self):
        def first_of_many(batches):
            ahead = queue.Queue()
            threading.Thread(target=lambda: list(map(ahead.put, batches)), daemon=True).start()
            yield ahead.get().head(1)

        firsts = self.spark.range(0, 400_000, 1, 8).mapInPandas(first_of_many, "id long")
        self.assertEqual([row.id for row in firsts.collect()], list(range(0, 400_000, 50_000)))

    def test_foreach(self):
        with tempfile.TemporaryDirectory() as folder:
            rows = self.spark.range(0, 4, 1, 2)
            rows.foreach(lambda row: pathlib.Path(folder, f"row {row.id}").touch())
            rows.foreachPartition(lambda part: pathlib.Path(folder, f"sum {sum(row.id for row in part)}").touch())
            self.assertEqual(
                sorted(path.name for path in pathlib.Path(folder).iterdir()),
                ["row 0", "row 1", "row 2", "row 3", "sum 1", "sum 5"],
            )

    def test_an_exception_has_its_traceback(self):
        def fussy(x):
            return 1 // (x - 2)

        message = self.assert_raises("ZeroDivisionError", self.three.select(sf.udf(fussy, "int")("id")))
        self.assertIn("in fussy", message)
        self.assert_raises("STOP_ITERATION", self.three.select(sf.udf(lambda x: next(iter([])), "int")("id")))

    def test_results_of_the_wrong_shape(self):
        three, groups = self.three, self.three.groupBy("id")

        def scalar(function, kind="long"):
            return three.select(sf.pandas_udf(function, kind)("id"))

        def short(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
            return (batch[1:] for batch in batches)

        def long(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
            return (pd.concat([batch, batch]) for batch in batches)

        for text, frame in [
            ("SCHEMA_MISMATCH_FOR_PANDAS_UDF", scalar(lambda s: s[1:])),
            ("UDF_RETURN_TYPE", scalar(lambda s: 1)),
            ("Failed to convert", scalar(lambda s: s + 0.5)),
            ("RESULT_ROWS_MISMATCH", scalar(short)),
            ("OUTPUT_EXCEEDS_INPUT_ROWS", scalar(long)),
            ("UDF_RETURN_TYPE", three.mapInPandas(lambda batches: [1], "id long")),
            ("RESULT_COLUMN_TYPES_MISMATCH", three.mapInArrow(lambda batches: batches, "id string")),
            ("RESULT_COLUMN_NAMES_MISMATCH", groups.applyInPandas(lambda g: g, "other long")),
            ("RESULT_COLUMN_SCHEMA_MISMATCH", groups.applyInPandas(lambda g: pd.DataFrame([(1, 2)]), "a long")),
            ("RESULT_COLUMN_TYPES_MISMATCH", groups.applyInArrow(lambda g: g, "id int")),
            ("not nullable", three.mapInPandas(lambda batches: [pd.DataFrame({"id": [None]})], three.schema)),
        ]:
            with self.subTest(text):
                self.assert_raises(text, frame)

    def test_what_is_missing_is_refused_by_name(self):
        stateful = self.three.groupBy("id").applyInPandasWithState(
            lambda *_: [], "a int", "a int", "append", "NoTimeout"
        )
        with self.assertRaisesRegex(PySparkException, "does not support applyInPandasWithState"):
            stateful.collect()

    def test_the_examples_in_the_manual(self):
        page = (ROOT / "docs/python-functions.md").read_text()
        examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
        self.assertEqual(len(examples), page.count("```python"))
        for code, expected in examples:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(code, {"spark": self.spark, "__name__": "__main__"})
            self.assertEqual(printed.getvalue().strip(), expected.strip())


if __name__ == "__main__":
    unittest.main()
