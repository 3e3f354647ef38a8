"""Rows and errors as the client gets them."""

import datetime
import decimal
import itertools
import sys
import unittest

import numpy as np
import pyarrow as pa
from pyspark import errors
from pyspark.sql import Observation
from pyspark.sql import functions as F

import harness


class Results(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.spark = cls.enterClassContext(harness.session())

    def test_types(self):
        self.spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
        frame = self.spark.sql(
            "SELECT 1Y, 1.5F, 1.25BD, 'é', X'00ff', DATE'2020-02-29', TIMESTAMP_NTZ'2020-01-01 01:02:03', "
            "INTERVAL 90 SECONDS, NULL, array(1, NULL), map('k', array(true)), TIMESTAMP'1970-01-01 09:00:01' AS t"
        )
        expected = [1, 1.5, decimal.Decimal("1.25"), "é", b"\0\xff", datetime.date(2020, 2, 29)]
        expected += [datetime.datetime(2020, 1, 1, 1, 2, 3), datetime.timedelta(seconds=90), None, [1, None]]
        self.assertEqual([*expected, {"k": [True]}, datetime.datetime.fromtimestamp(1)], list(frame.first()))
        self.assertEqual(np.datetime64("1970-01-01T09:00:01"), frame.toPandas().t[0])

    def test_repeated_names(self):
        frame = self.spark.sql("SELECT 1 a, 2 a, array(named_struct('x', 3, 'x', 4, 'y', map(5, struct(6 z, 7 z)))) s")
        self.assertEqual([(1, 2, [(3, 4, {5: (6, 7)})])], frame.collect())
        self.assertEqual(["a", "a"], list(self.spark.sql("SELECT 1 a, 2 a").toPandas().columns))

    def test_no_rows_and_no_columns(self):
        empty = self.spark.range(10).selectExpr("id", "array('a') a", "NULL n").where("id < 0")
        self.assertEqual([], empty.collect())
        self.assertEqual((0, 3), empty.toPandas().shape)
        self.assertEqual(pa.int64(), empty.toArrow().schema.field("id").type)
        self.assertEqual([(), (), ()], self.spark.range(3).select().collect())

    def test_a_row_that_is_larger_than_a_message(self):
        (row,) = self.spark.sql("SELECT repeat(repeat('x', 1000), 135000 + id) FROM range(1)").collect()
        self.assertEqual(135_000_000, len(row[0]))

    def test_a_thousand_steps(self):
        frame = self.spark.range(2)
        for _ in range(1000):
            frame = frame.withColumn("id", F.col("id") + 1)
        self.addCleanup(sys.setrecursionlimit, sys.getrecursionlimit())
        sys.setrecursionlimit(10_000)  # the client recurses through the plan
        self.assertEqual([(1000,), (1001,)], frame.collect())

    def test_errors(self):
        for query, kind, condition in [
            ("SELEC 1", errors.ParseException, "PARSE_SYNTAX_ERROR"),
            ("SELECT INTERVAL '1-12' YEAR TO MONTH", errors.ParseException, "INVALID_INTERVAL_FORMAT.INTERVAL_PARSING"),
            ("SELECT * FROM absent", errors.AnalysisException, "TABLE_OR_VIEW_NOT_FOUND"),
            ("SELECT 1 / id FROM range(1)", errors.ArithmeticException, "DIVIDE_BY_ZERO"),
            ("SELECT int('x' || id) FROM range(1)", errors.NumberFormatException, "CAST_INVALID_INPUT"),
            ("SELECT date('x' || id) FROM range(1)", errors.DateTimeException, "CAST_INVALID_INPUT"),
            ("SELECT to_timestamp('x', 'yyyy')", errors.DateTimeException, "CANNOT_PARSE_TIMESTAMP"),
            ("SELECT array(1)[id + 1] FROM range(1)", errors.ArrayIndexOutOfBoundsException, "INVALID_ARRAY_INDEX"),
            ("SELECT parse_url(' :', 'HOST')", errors.IllegalArgumentException, "INVALID_URL"),
            ("SELECT raise_error('no')", errors.SparkRuntimeException, "USER_RAISED_EXCEPTION"),
            ("SELECT raise_error(string(X'ff'))", errors.SparkRuntimeException, "USER_RAISED_EXCEPTION"),
            ("SET spark.sql.ansi.enabled = false", errors.UnsupportedOperationException, "UNSUPPORTED_FEATURE"),
        ]:
            with self.subTest(query):
                with self.assertRaises(kind) as caught:
                    self.spark.sql(query).collect()
                self.assertEqual(condition, caught.exception.getCondition())

    def test_errors_of_functions_and_streams(self):
        with self.assertRaisesRegex(errors.PythonException, "(?s)Traceback.*ZeroDivisionError"):
            self.spark.range(1).select(F.udf(lambda x: 1 // x, "long")("id")).collect()
        failing = self.spark.readStream.format("rate").load().selectExpr("1 / value")
        query = failing.writeStream.format("memory").queryName("failing").start()
        with self.assertRaisesRegex(errors.StreamingQueryException, "DIVIDE_BY_ZERO"):
            query.awaitTermination(60)

    def test_observed_metrics(self):
        for act in [lambda frame: frame.collect(), lambda frame: frame.write.format("noop").mode("append").save()]:
            observation = Observation()
            act(self.spark.range(10).observe(observation, F.sum("id").alias("sum")).where("id > 5"))
            self.assertEqual({"sum": 45}, observation.get)

    def test_a_long_message_arrives_whole(self):
        with self.assertRaises(errors.SparkRuntimeException) as caught:
            self.spark.sql("SELECT raise_error(repeat('é', 20000) || 'end')").collect()
        self.assertIn("é" * 20000 + "end", str(caught.exception))


class LargeResults(unittest.TestCase):
    """They are many times the limit on results, and larger than a rank's memory."""

    @classmethod
    def setUpClass(cls):
        cls.spark = cls.enterClassContext(harness.session(3, 1, "--memory", "24M", "--max-result-size", "4M"))

    def test_they_arrive_in_order(self):
        for rows, partitions in [(4_000_000, 1), (1_000_000, 5), (1_000_000, 150)]:
            with self.subTest(partitions=partitions):
                ids = self.spark.range(0, rows, 1, partitions).toArrow()["id"]
                np.testing.assert_array_equal(np.arange(rows), ids)

    def test_partitions_of_very_different_sizes(self):
        frame = self.spark.range(0, 1_000_000, 1, 10).where("id % 1000 = 0 OR id div 100000 IN (1, 2, 7)")
        ids = np.arange(1_000_000)
        ids = ids[(ids % 1000 == 0) | np.isin(ids // 100_000, (1, 2, 7))]
        table = frame.selectExpr("id", "-id m", "string(id) s").toArrow()
        np.testing.assert_array_equal(ids, table["s"].cast(pa.int64()))

    def test_a_partition_of_more_pages_than_buckets(self):
        with harness.session(1, 2, "--max-result-size", "64K") as spark:
            np.testing.assert_array_equal(np.arange(1_600_000), spark.range(0, 1_600_000, 1, 2).toArrow()["id"])

    def test_uploaded_rows_may_add_up_to_more_than_memory(self):
        tables = [pa.table({"n": np.arange(400_000) + step}) for step in range(9)]
        frames = [self.spark.createDataFrame(table) for table in tables]
        for table, frame in zip(tables, frames, strict=True):
            self.assertEqual(table["n"].to_numpy().sum(), frame.agg(F.sum("n")).first()[0])

    def test_other_queries_run_while_one_waits_for_its_client(self):
        rows = self.spark.range(0, 4_000_000, 1, 200).toLocalIterator()
        self.assertEqual([(0,), (1,)], list(itertools.islice(rows, 2)))
        self.assertEqual(4, self.spark.range(4).count())
        rows.close()


if __name__ == "__main__":
    unittest.main()
