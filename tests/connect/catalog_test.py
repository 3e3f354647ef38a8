"""spark.sql() with its parameters, spark.catalog, spark.conf, and questions about plans."""

import datetime
import os
import unittest
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import StorageLevel
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

import harness


class Served(unittest.TestCase):
    ranks = 1

    @classmethod
    def setUpClass(cls):
        with mock.patch.dict(os.environ, TZ="Asia/Tokyo"):
            cls.server = cls.enterClassContext(harness.server(cls.ranks, 1))

    def setUp(self):
        self.spark = self.new_session()

    def new_session(self):
        spark = SparkSession.builder.remote(self.server.url).create()
        self.addCleanup(spark.stop)
        return spark


class Commands(Served):
    def test_parameters_stay_text(self):
        self.spark.sql("CREATE TABLE notes (note STRING)")
        texts = ["'); DROP TABLE notes; --", ":other ?", "\\' OR 1=1", "${x} {y}", "`"]
        for text in texts:
            self.assertEqual([(text, 1)], self.spark.sql("SELECT :it, :other", {"it": text, "other": 1}).collect())
            self.spark.sql("INSERT INTO notes VALUES (?)", [text])
        stored = pq.read_table(self.server.folder / "sluice-warehouse/notes")
        self.assertCountEqual(texts, stored["note"].to_pylist())
        values = [datetime.date(2020, 2, 29), None, [1, 2]]
        self.assertEqual(values, list(self.spark.sql("SELECT ?, ?, ?", values).first()))
        with self.assertRaisesRegex(PySparkException, "UNBOUND_SQL_PARAMETER"):
            self.spark.sql("SELECT :missing")

    def test_a_command_runs_once_and_a_query_only_when_asked(self):
        self.spark.sql("CREATE TABLE once (n BIGINT)")
        inserted = self.spark.sql("INSERT INTO once SELECT * FROM {rows}", rows=self.spark.range(3))
        listed = self.spark.sql("SHOW TABLES LIKE 'once'")
        self.assertEqual(([], []), (inserted.collect(), inserted.columns))
        self.assertEqual(3, self.spark.table("once").count())
        self.spark.sql("DROP TABLE once")
        self.assertEqual([("default", "once", False)], listed.collect())
        failing = self.spark.sql("SELECT 1 / id FROM range(1)")
        self.assertRaisesRegex(PySparkException, "DIVIDE_BY_ZERO", failing.collect)
        self.assertRaisesRegex(AnalysisException, "TABLE_OR_VIEW_NOT_FOUND", self.spark.sql, "SELECT * FROM once")

    def test_a_view_keeps_the_dataframe_that_its_text_named(self):
        self.spark.sql("CREATE TEMP VIEW kept AS SELECT id + 1 AS n FROM {rows}", rows=self.spark.range(1))
        self.assertEqual([(1,)], self.spark.table("kept").collect())
        with self.assertRaisesRegex(PySparkException, "INVALID_TEMP_OBJ_REFERENCE"):
            self.spark.sql("CREATE VIEW stored AS SELECT * FROM {rows}", rows=self.spark.range(1))

    def test_only_global_views_are_shared_and_they_outlive_their_session(self):
        self.spark.range(2).createTempView("own")
        self.spark.range(3).createGlobalTempView("shared")
        self.spark.stop()
        other = self.new_session()
        self.assertFalse(other.catalog.tableExists("own"))
        self.assertEqual(3, other.table("global_temp.shared").count())
        self.assertRaisesRegex(AnalysisException, "ALREADY_EXISTS", other.range(1).createGlobalTempView, "shared")
        self.assertEqual([True, False], [other.catalog.dropGlobalTempView("shared") for _ in range(2)])

    def test_the_catalog(self):
        catalog = self.spark.catalog
        self.spark.sql("CREATE DATABASE shop")
        catalog.setCurrentDatabase("shop")
        self.spark.sql("CREATE TABLE sales (n INT COMMENT 'units', day DATE) PARTITIONED BY (day)")
        pq.write_table(pa.table({"a": [1, 2]}), self.server.folder / "outside.parquet")
        made = catalog.createTable("outside", "outside.parquet", description="not ours")
        self.assertEqual(([(1,), (2,)], 2), (made.collect(), made.count()))
        self.assertRaisesRegex(AnalysisException, "ALREADY_EXISTS", catalog.createTable, "outside", "outside.parquet")
        self.spark.range(1).createTempView("`odd name`")
        self.assertEqual(
            [
                ("outside", "spark_catalog", ["shop"], "not ours", "EXTERNAL", False),
                ("sales", "spark_catalog", ["shop"], None, "MANAGED", False),
                ("odd name", None, [], None, "TEMPORARY", True),
            ],
            catalog.listTables(),
        )
        self.assertEqual(
            [("n", "units", "int", True, False, False, False), ("day", None, "date", True, True, False, False)],
            catalog.listColumns("spark_catalog.shop.sales"),
        )
        self.assertEqual(["shop"], [database.name for database in catalog.listDatabases("s*|x")])
        self.assertEqual(["upper"], [function.name for function in catalog.listFunctions(pattern="uppe*")])
        self.assertRaisesRegex(PySparkException, "CATALOG_NOT_FOUND", catalog.setCurrentCatalog, "hive")
        self.assertRaisesRegex(AnalysisException, "SCHEMA_NOT_FOUND", catalog.listTables, "missing")
        self.spark.sql("DROP DATABASE shop CASCADE")
        self.assertEqual(2, pq.read_table(self.server.folder / "outside.parquet").num_rows)

    def test_a_view_of_files_is_refreshed(self):
        self.spark.range(3).write.parquet("growing")
        self.spark.read.parquet("growing").where("id > 0").createTempView("positive")
        total = self.spark.sql("SELECT sum(id) FROM positive")
        self.spark.range(5).write.parquet("growing", mode="append")
        self.spark.catalog.refreshTable("positive")
        self.assertEqual(13, total.first()[0])
        self.spark.range(4).write.parquet("growing", mode="overwrite")
        self.spark.sql("REFRESH TABLE positive")
        self.assertEqual(6, total.first()[0])
        self.spark.range(4).toDF("other").write.parquet("growing", mode="overwrite")
        with self.assertRaisesRegex(PySparkException, "INCOMPATIBLE_VIEW_SCHEMA_CHANGE"):
            self.spark.catalog.refreshTable("positive")

    def test_a_view_of_a_table_sees_the_sessions_writes(self):
        self.spark.sql("CREATE TABLE ledger (id BIGINT) USING parquet")
        self.addCleanup(self.spark.sql, "DROP TABLE ledger")
        self.spark.sql("SELECT sum(id) total FROM ledger").createTempView("balance")
        balance = self.spark.table("balance")
        self.spark.range(3).write.insertInto("ledger")
        self.assertEqual(3, balance.first()[0])
        self.spark.range(5).writeTo("ledger").append()
        self.assertEqual(13, balance.first()[0])
        self.spark.sql("INSERT OVERWRITE ledger VALUES (7)")
        self.assertEqual(7, balance.first()[0])

    def test_a_dataframe_that_replaces_its_own_view_is_applied_once(self):
        self.spark.range(1, 2).createTempView("state")
        for _ in range(3):
            doubled = self.spark.sql("SELECT id * 2 AS id FROM state")
            doubled.createOrReplaceTempView("state")
        renamed = doubled.toDF("n")
        renamed.createOrReplaceTempView("state")
        self.assertEqual([8, 8, 8], [each.first()[0] for each in (doubled, renamed, self.spark.table("state"))])
        later = self.spark.table("state").selectExpr("n + 1 AS m")
        later.createOrReplaceTempView("STATE")
        self.assertEqual([9, 9], [each.first()[0] for each in (later, self.spark.table("state"))])

    def test_views_tell_the_time_of_each_query(self):
        self.spark.range(1).selectExpr("current_timestamp() AS t").createTempView("frame_clock")
        self.spark.sql("CREATE TEMP VIEW text_clock AS SELECT current_timestamp() AS t")
        for name in ("frame_clock", "text_clock"):
            view = self.spark.table(name)
            self.assertLess(view.first()[0], view.first()[0], name)
            self.assertTrue(view.selectExpr("t = current_timestamp()").first()[0], name)

    def test_caches(self):
        self.spark.range(5).createTempView("five")
        for clear in (self.spark.catalog.clearCache, lambda: self.spark.sql("CLEAR CACHE")):
            frame = self.spark.range(7).persist(StorageLevel.DISK_ONLY_2)
            self.spark.catalog.cacheTable("five")
            self.assertEqual((5, 7), (self.spark.table("five").count(), frame.count()))
            self.assertEqual(
                (True, StorageLevel.DISK_ONLY_2), (self.spark.catalog.isCached("five"), frame.storageLevel)
            )
            clear()
            self.assertEqual((False, StorageLevel.NONE), (self.spark.catalog.isCached("five"), frame.storageLevel))


class CommandsOnThreeRanks(Commands):
    ranks = 3


class SettingsAndPlans(Served):
    def test_settings(self):
        conf = self.spark.conf
        conf.set("spark.sql.shuffle.partitions", 3)
        conf.set("my.key", "a=b; 'c'")
        self.assertEqual([("my.key", "a=b; 'c'")], self.spark.sql("SET my.key").collect())
        self.assertEqual("3", conf.getAll["spark.sql.shuffle.partitions"])
        self.assertIsNone(self.new_session().conf.get("my.key", None))
        conf.unset("my.key")
        self.assertRaisesRegex(PySparkException, "SQL_CONF_NOT_FOUND", conf.get, "my.key")
        self.assertRaisesRegex(PySparkException, "INVALID_CONF_VALUE", conf.set, "spark.sql.shuffle.partitions", 0)
        self.assertTrue(conf.isModifiable("spark.sql.session.timeZone"))
        self.assertFalse(conf.isModifiable("spark.sql.ansi.enabled"))

    def test_the_time_zone_is_the_servers_until_it_is_set(self):
        epoch = self.spark.sql("SELECT CAST(timestamp_seconds(0) AS STRING)")
        self.spark.conf.set("spark.sql.session.timeZone", "UTC")
        self.assertEqual("1970-01-01 00:00:00", epoch.first()[0])
        self.spark.conf.unset("spark.sql.session.timeZone")
        self.assertEqual("1970-01-01 09:00:00", epoch.first()[0])

    def test_the_jvms_time_zone_counts_unless_the_session_has_one(self):
        for zone in ("Europe/Oslo", "UTC"):
            self.spark.conf.set("spark.driver.extraJavaOptions", f"-Xss4m -Duser.timezone={zone} -Dother=1")
            self.assertEqual("Europe/Oslo", self.spark.sql("SELECT current_timezone()").first()[0])

    def test_settings_that_say_what_sluice_does_anyway(self):
        self.spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED")
        self.spark.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
        self.spark.sql("SELECT timestamp_micros(-20000000000000001) t").write.parquet("ancient")
        column = pq.read_table(self.server.folder / "ancient")["t"]
        self.assertEqual(("us", -20000000000000001), (column.type.unit, column[0].value))

    def test_the_builder_tolerates_tuning_and_loses_no_refusal(self):
        tuning = {"spark.executor.memory": "4g", "spark.sql.codegen.wholeStage": False, "spark.master": "local[*]"}
        builder = type(self.spark).builder.appName("mine").config(map=tuning)
        self.assertEqual("mine", builder.getOrCreate().conf.get("spark.app.name"))
        for key in ("spark.sql.ansi.enabled", "spark.sql.legacy.sizeOfNull", "spark.executorEnv.LANG"):
            with self.subTest(key), self.assertRaisesRegex(PySparkException, f"does not support .*{key}"):
                type(self.spark).builder.config(key, "false").getOrCreate()

    def test_settings_that_the_client_acts_on(self):
        self.spark.conf.set("spark.sql.pyspark.inferNestedDictAsStruct.enabled", True)
        self.spark.sql("SET spark.sql.repl.eagerEval.enabled=true")
        frame = self.spark.createDataFrame([({"a": 1},)], ["s"])
        self.assertEqual([("s", "struct<a:bigint>")], frame.dtypes)
        self.assertIn("|{1}|", repr(frame))

    def test_same_semantics(self):
        def variants(name):
            base = self.spark.range(9)
            window = Window.orderBy("id")
            frames = [base, self.spark.range(8), base.limit(1), base.limit(2), base.sort("id"), base.sort(F.desc("id"))]
            frames += [self.spark.createDataFrame([(value,)], "id LONG") for value in (1, 2)]
            frames += [base.select((F.col("id") + step).alias(name)) for step in (1, 2)]
            frames += [base.select(F.sum("id").over(window.rowsBetween(-back, 0)).alias(name)) for back in (1, 2)]
            return frames + [base.join(base, "id", how) for how in ("semi", "anti")]

        ones, others = variants("a"), variants("b")
        self.assertTrue(all(one.sameSemantics(other) for one, other in zip(ones, others, strict=True)))
        self.assertFalse(any(one.sameSemantics(other) for one, other in zip(ones, others[1:], strict=False)))
        self.assertEqual([frame.semanticHash() for frame in ones], [frame.semanticHash() for frame in others])

    def test_ddl(self):
        ddl = "`a b` STRUCT<`c d`: INT NOT NULL, e: ARRAY<BIGINT>> NOT NULL,m MAP<STRING, DECIMAL(3,1)>"
        self.assertEqual(ddl, StructType.fromDDL(ddl).toDDL())

    def test_commands_that_sluice_lacks(self):
        with self.assertRaisesRegex(PySparkException, "does not support mergeInto"):
            self.spark.range(1).mergeInto("t", F.lit(True)).whenMatched().delete().merge()


if __name__ == "__main__":
    unittest.main()
