"""DataFrames through the client: Spark's recorded answers, and what the server remembers between requests."""

import os
import re
import tempfile
import unittest

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import Observation
from pyspark.sql import functions as F
from pyspark.sql.connect import plan
from pyspark.sql.connect.dataframe import DataFrame

import dataframe_cases
import harness


def rows(frame):
    return sorted((tuple(row) for row in frame.collect()), key=repr)


def reads_cache(frame):
    return "cached" in frame._explain_string()


def setUpModule():
    global spark, names
    os.environ["TZ"] = "UTC"
    spark = unittest.enterModuleContext(harness.session())
    names = dataframe_cases.fixtures(spark)


class Answers(unittest.TestCase):
    maxDiff = None

    def test_are_sparks(self):
        recorded = dataframe_cases.recorded()
        for case in dataframe_cases.CASES:
            with self.subTest(case):
                self.assertEqual(recorded[case], dataframe_cases.answer(case, names))

    def test_are_sparks_on_three_ranks(self):
        recorded = dataframe_cases.recorded()
        with harness.session(3, 1) as other:
            known = dataframe_cases.fixtures(other)
            for case in dataframe_cases.CASES:
                if re.search("join|tail|ample|Split|transpose|repartition", case):
                    with self.subTest(case):
                        self.assertEqual(recorded[case], dataframe_cases.answer(case, known))

    def test_columns_that_only_classic_spark_can_place(self):
        people, pets = names["people"], names["pets"]
        same = people.join(people, (people.name == people.name) & people.age.eqNullSafe(people.age))
        self.assertEqual(3, same.count())
        self.assertEqual(8, people.union(people).select(people.name).count())
        total = pets.where(pets.owner == people.name).select(F.sum("age")).scalar()
        self.assertEqual([("Ann", 10), ("Bob", None)], rows(people.where("age < 40").select("name", total)))
        a, b = people.alias("a"), people.alias("b")
        self.assertEqual(
            [("Bob",)], rows(a.where(a.age > b.where(b.name != a.name).agg(F.min(b.age)).scalar()).select("name"))
        )

    def test_dropping_a_column_that_is_not_there(self):
        pets = names["pets"]
        self.assertEqual(pets.columns, pets.drop(pets["nothing"]).columns)

    def test_splits_share_no_row_whatever_is_done_with_them(self):
        groups = spark.range(3000).groupBy((F.col("id") % 500).alias("key")).agg(F.max("id").alias("last"))
        one, other = groups.randomSplit([1.0, 1.0], 4)
        keys = [row.key for row in one.select("key").collect() + other.where("last > 0").collect()]
        self.assertEqual(list(range(500)), sorted(keys))

    def test_frequent_items_are_exact(self):
        self.assertEqual([(["Ann"], [])], rows(names["pets"].freqItems(["owner", "kind"], 0.5)))

    def test_as_of_joins(self):
        left = spark.createDataFrame([("a", 1), ("a", 5), ("b", 5)], "key string, time int")
        right = spark.createDataFrame([("a", 2), ("a", 5), ("a", 7), ("b", 1)], "key string, time int")
        for options, times in (
            ({}, [None, 5, 1]),
            ({"allowExactMatches": False, "direction": "nearest"}, [2, 7, 1]),
            ({"direction": "forward", "tolerance": F.lit(0)}, [None, 5, None]),
        ):
            joined = left._joinAsOf(right, "time", "time", "key", "left", **options)
            self.assertEqual(times, [row[3] for row in rows(joined)])

    def test_large_local_data(self):
        table = pa.table({"n": range(300_000), "text": [f"row {n}" for n in range(300_000)]})
        frame = spark.createDataFrame(table)
        self.assertIn("chunked_cached_local_relation", str(frame._plan.plan(spark.client)))
        self.assertTrue(table.equals(frame.toArrow()))

    def test_damaged_arrow_data_is_an_error(self):
        class Damaged(plan.LocalRelation):
            def _serialize_table(self):
                return (
                    super()
                    ._serialize_table()
                    .replace(b"\x00\x00\x00\x00\x05\x00\x00\x00", b"\x00\x00\x00\x00\xff\xff\x00\x00")
                )

        with self.assertRaisesRegex(PySparkException, "not valid Arrow data"):
            DataFrame(Damaged(pa.table({"text": ["hello"]})), spark).collect()

    def test_html(self):
        frame = spark.createDataFrame([("<a & b>",), ("c",)], ["x"])
        html = DataFrame(plan.HtmlString(frame._plan, 1, 20), spark).first()[0]
        cells = "<tr><th>x</th></tr>\n<tr><td>&lt;a &amp; b&gt;</td></tr>\n"
        self.assertEqual(f"<table border='1'>\n{cells}</table>\nonly showing top 1 row\n", html)

    def test_observations_come_with_results_and_with_writes(self):
        for action in (
            DataFrame.collect,
            DataFrame.count,
            lambda frame: frame.write.mode("overwrite").saveAsTable("seen"),
        ):
            observation = Observation()
            metrics = F.count("*").alias("rows"), F.array(F.max("id"), F.lit(None)).alias("list")
            action(spark.range(10).observe(observation, *metrics).where("id > 5"))
            self.assertEqual({"rows": 10, "list": [9, None]}, observation.get)

    def test_what_sluice_lacks_is_refused_by_name(self):
        frame = spark.range(3)
        for word, refused in {
            "repartitionById": frame.repartitionById(2, F.col("id").cast("int")),
            "metadata column": frame.select(frame.metadataColumn("_metadata")),
        }.items():
            with self.subTest(word), self.assertRaisesRegex(PySparkException, word):
                refused.collect()


class BetweenRequests(unittest.TestCase):
    def tearDown(self):
        spark.catalog.clearCache()

    def test_a_view_that_is_defined_again(self):
        spark.range(3).createOrReplaceTempView("numbers")
        frames = [
            spark.table("numbers").select("id"),
            spark.sql("select * from numbers").select("id"),
            spark.range(9).where("id in (select id from numbers)"),
            spark.table("numbers").select("id").distinct().cache(),
        ]
        self.assertEqual([3] * 8, [frame.count() for frame in frames * 2])
        spark.range(5).createOrReplaceTempView("numbers")
        self.assertEqual([5] * 4, [frame.count() for frame in frames])

    def test_files_that_change(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        pq.write_table(pa.table({"n": [1]}), f"{folder}/a.parquet")
        frames = [spark.read.parquet(folder).select("n"), spark.read.parquet(folder).where("n > 0").cache()]
        self.assertEqual([[(1,)]] * 4, [rows(frame) for frame in frames * 2])
        pq.write_table(pa.table({"n": [2]}), f"{folder}/b.parquet")
        self.assertEqual([[(1,), (2,)]] * 2, [rows(frame) for frame in frames])

    def test_a_setting_that_changes(self):
        frame = spark.range(1).select(F.expr("unix_seconds(timestamp '1970-01-01 02:00:00')"))
        self.addCleanup(spark.conf.unset, "spark.sql.session.timeZone")
        for zone, seconds in ("UTC", 7200), ("UTC", 7200), ("+01:00", 3600):
            spark.conf.set("spark.sql.session.timeZone", zone)
            self.assertEqual([(seconds,)], rows(frame))

    def test_seeds_and_the_clock(self):
        def answers(frame):
            return len({tuple(frame.collect()) for _ in range(3)})

        one = spark.range(1)
        self.assertEqual(1, answers(one.select(F.rand())))  # the client draws its seed
        self.assertEqual(3, answers(one.selectExpr("rand()").select("*")))
        self.assertEqual(3, answers(spark.sql("select uuid()").select("*")))
        self.assertEqual(1, answers(one.selectExpr("rand()").cache().select("*")))
        times = one.select(F.now().alias("first")).withColumn("second", F.now())
        self.assertEqual(3, answers(times))
        self.assertEqual(1, times.where("first = second").count())

    def test_a_long_chain_with_a_schema_at_each_step(self):
        frame = spark.range(2)
        before = int(re.search(r"#(\d+)", frame._explain_string(True))[1])
        for step in range(150):
            frame = frame.withColumn(f"c{step}", frame[frame.columns[-1]] + 1)
        # Each analysis numbers its new columns anew, so analyzing every step again would use up 11,000 numbers.
        numbers = [int(number) for number in re.findall(r"#(\d+)", frame._explain_string(True))]
        self.assertLess(max(numbers) - before, 2000)
        self.assertEqual([tuple(range(151)), tuple(range(1, 152))], rows(frame))

    def test_equal_relations_read_a_cache_until_it_is_dropped(self):
        def build(least):
            base = spark.range(6)
            return base.where(base.id > least)

        early = build(3)
        early.createOrReplaceTempView("early")
        cached = early.persist(StorageLevel.DISK_ONLY)
        self.assertEqual(StorageLevel.DISK_ONLY, build(3).storageLevel)
        readers = [build(3).groupBy().count(), spark.table("early")]
        self.assertEqual([True, True, False], [reads_cache(frame) for frame in [*readers, build(4)]])
        self.assertEqual([(2,)], rows(readers[0]))
        self.assertTrue(spark.catalog.isCached("early"))
        cached.unpersist()
        self.assertEqual(StorageLevel.NONE, cached.storageLevel)
        self.assertFalse(reads_cache(readers[0]))
        self.assertEqual([(4,), (5,)], rows(readers[1]))
        cached.cache()
        cached.createOrReplaceTempView("late")
        spark.catalog.uncacheTable("late")
        self.assertFalse(cached.is_cached)
        cached.cache()
        spark.catalog.clearCache()
        self.assertFalse(cached.is_cached)

    def test_a_cached_table_serves_sql(self):
        spark.range(4).createOrReplaceTempView("four")
        table = spark.table("four").cache()
        self.assertTrue(spark.catalog.isCached("four") and reads_cache(spark.sql("select * from four")))
        table.unpersist()
        self.assertFalse(spark.catalog.isCached("four") or table.is_cached)

    def test_a_cache_keeps_the_meaning_of_columns(self):
        base = spark.range(4).withColumn("twice", F.col("id") * 2)
        odd = base.where(base.id % 2 == 1).alias("odd").cache()
        other = base.alias("other")
        self.assertEqual([(1, 2), (1, 3)], rows(odd.join(other, odd.id < other.id).select("odd.id", other.id)))
        self.assertEqual([(2,), (3,)], rows(base.select("id").cache().where(base.twice > 2)))

    def test_sides_of_a_join_are_not_taken_for_each_other(self):
        left, right = spark.range(3), spark.range(3)
        joined = left.join(right, left.id < right.id)
        joined.select(left.id).cache()
        self.assertEqual([(0,), (0,), (1,)], rows(joined.select(left.id)))
        self.assertEqual([(1,), (2,), (2,)], rows(joined.select(right.id)))


if __name__ == "__main__":
    unittest.main()
