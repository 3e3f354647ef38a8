"""spark.read and df.write, against what pyarrow reads and writes."""

import datetime
import decimal
import os
import pathlib
import random
import signal
import subprocess
import tempfile
import threading
import unittest

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.orc
import pyarrow.parquet as pq
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import harness


def sample_table(rows=300):
    draw = random.Random(7)

    def column(make):
        return [None if draw.random() < 0.1 else make() for _ in range(rows)]

    return pa.table(
        {
            "id": range(rows),
            "text": column(lambda: draw.choice(["plain", 'a "quote"', "x,y", "two\nlines", "é"])),
            "real": column(draw.random),
            "price": pa.array(column(lambda: decimal.Decimal(draw.randrange(10**6)) / 100), pa.decimal128(8, 2)),
            "day": column(lambda: datetime.date(2020, 1, 1) + datetime.timedelta(draw.randrange(999))),
            "part": pa.array([draw.randrange(3) for _ in range(rows)], pa.int32()),
        }
    )


TABLE = sample_table()
DDL = "id BIGINT, text STRING, real DOUBLE, price DECIMAL(8,2), day DATE, part INT"


class Files(unittest.TestCase):
    ranks = 1

    @classmethod
    def setUpClass(cls):
        running = cls.enterClassContext(harness.server(cls.ranks, 2 if cls.ranks == 1 else 1))
        cls.folder = running.folder.resolve()
        cls.spark = SparkSession.builder.remote(running.url).create()
        cls.addClassCleanup(cls.spark.stop)
        cls.frame = cls.spark.createDataFrame(TABLE).repartition(4)

    def assert_same(self, table, expected=TABLE):
        self.assertEqual(expected.to_pylist(), table.select(expected.column_names).sort_by("id").to_pylist())

    def ids_in(self, path):
        return sorted(pq.read_table(self.folder / path)["id"].to_pylist())

    def test_reading_by_paths_within_the_servers_folder(self):
        pq.write_table(TABLE, self.folder / "in.parquet")
        pyarrow.orc.write_table(TABLE, self.folder / "in.orc")
        pyarrow.csv.write_csv(TABLE, self.folder / "in.csv", pyarrow.csv.WriteOptions(delimiter=";"))
        read = self.spark.read
        self.assert_same(read.load("in.parquet").toArrow())
        self.assert_same(self.spark.read.format("ORC").option("path", "in.orc").load().toArrow())
        self.assert_same(self.spark.read.option("header", "True").csv("in.csv", DDL, sep=";").toArrow())
        self.assertEqual([(self.folder / "in.parquet").as_uri()], self.spark.read.parquet("in.parquet").inputFiles())

    def test_writing(self):
        self.frame.write.partitionBy("part").save("out.parquet", compression="zstd")
        self.assert_same(ds.dataset(self.folder / "out.parquet", partitioning="hive").to_table())
        written = next((self.folder / "out.parquet/part=1").glob("*.parquet"))
        self.assertEqual("ZSTD", pq.read_metadata(written).row_group(0).column(0).compression)
        self.frame.write.orc("out.orc")
        self.assert_same(ds.dataset(self.folder / "out.orc", format="orc").to_table())
        self.frame.write.csv("out.csv", header=True)
        options = ds.CsvFileFormat(
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            convert_options=pyarrow.csv.ConvertOptions(column_types=TABLE.schema, strings_can_be_null=True),
        )
        self.assert_same(ds.dataset(self.folder / "out.csv", format=options).to_table())
        self.frame.write.json("out.json")
        self.assert_same(self.spark.read.json("out.json", self.frame.schema).toArrow())

    def test_modes(self):
        self.spark.range(2).write.save("modes")
        reader = self.spark.read.load("modes")
        with self.assertRaisesRegex(PySparkException, "PATH_ALREADY_EXISTS"):
            self.spark.range(2, 3).write.save("modes")
        for mode, expected in (("ignore", [0, 1]), ("append", [0, 1, 2]), ("overwrite", [2])):
            self.spark.range(2, 3).write.save("modes", mode=mode)
            self.assertEqual(expected, self.ids_in("modes"))
        with self.assertRaisesRegex(PySparkException, "UNSUPPORTED_OVERWRITE"):
            reader.write.save("modes", mode="overwrite")
        self.assertEqual([2], self.ids_in("modes"))

    def test_tables(self):
        def rows(first, end):
            return self.spark.range(first, end).selectExpr("id", "id % 2 AS p")

        def ids():
            return self.ids_in("sluice-warehouse/t")

        rows(0, 2).write.partitionBy("p").saveAsTable("t")
        rows(2, 4).select("p", "id").write.saveAsTable("t", mode="append")
        with self.assertRaisesRegex(PySparkException, "another format, partitions or buckets"):
            rows(4, 5).write.partitionBy("id").saveAsTable("t", mode="append")
        self.assertEqual([0, 1, 2, 3], ids())
        rows(5, 6).write.option("partitionOverwriteMode", "dynamic").insertInto("t", overwrite=True)
        self.assertEqual([0, 2, 5], ids())
        rows(6, 7).writeTo("t").overwritePartitions()
        rows(7, 8).select("p", "id").writeTo("t").append()
        self.assertEqual([5, 6, 7], ids())
        with self.assertRaisesRegex(PySparkException, "does not support overwriting the rows"):
            rows(8, 9).writeTo("t").overwrite(F.col("p") == 0)
        with self.assertRaisesRegex(PySparkException, "TABLE_OR_VIEW_ALREADY_EXISTS"):
            rows(8, 9).writeTo("t").create()
        with self.assertRaisesRegex(PySparkException, "TABLE_OR_VIEW_NOT_FOUND"):
            rows(8, 9).writeTo("missing").replace()
        self.assertEqual([5, 6, 7], ids())
        rows(8, 9).writeTo("t").using("parquet").partitionedBy("p").createOrReplace()
        self.assertEqual([8], ids())
        self.assertEqual([(8, 0)], self.spark.table("t").collect())

    def test_buckets(self):
        self.frame.write.bucketBy(3, "part").sortBy("id").saveAsTable("buckets")
        files = sorted((self.folder / "sluice-warehouse/buckets").glob("*.parquet"))
        tables = [pq.read_table(file) for file in files]
        self.assert_same(pa.concat_tables(tables))
        self.assertEqual(3, sum(len(table["part"].unique()) for table in tables))
        self.assertTrue(all(table == table.sort_by("id") for table in tables))

    def test_checkpoints_outlive_their_input(self):
        self.frame.write.save("fleeting")
        source = self.spark.read.load("fleeting")
        kept = [source.localCheckpoint(), source.checkpoint(), source.localCheckpoint(eager=False)]
        self.assertEqual(TABLE.num_rows, kept[-1].count())
        self.spark.range(1).write.save("fleeting", mode="overwrite")
        for frame in kept:
            self.assert_same(frame.toArrow())

    def test_noop_runs_the_query(self):
        with self.assertRaisesRegex(PySparkException, "DIVIDE_BY_ZERO"):
            self.spark.range(50_000).selectExpr("1 / (49999 - id)").write.format("noop").mode("overwrite").save()

    def test_refusals_name_what_is_lacking(self):
        for name, attempt in {
            "jdbc": lambda: self.spark.read.format("jdbc").load().schema,
            "xml": lambda: self.frame.write.xml("out.xml"),
            "clusterBy": lambda: self.frame.write.clusterBy("id").saveAsTable("clustered"),
            "unescapedQuoteHandling": lambda: self.spark.read.csv("x", unescapedQuoteHandling="SKIP_VALUE").schema,
            "versionAsOf": lambda: self.spark.read.option("versionAsOf", 1).table("t").schema,
        }.items():
            with self.subTest(name), self.assertRaisesRegex(PySparkException, f"does not support .*{name}"):
                attempt()

    def test_a_long_write_lets_other_requests_pass_and_can_be_interrupted(self):
        failures = []

        def write():
            try:
                self.spark.range(10**15).where("hash(id) = id * 7 + 1").write.save("endless")
            except PySparkException as error:
                failures.append(str(error))

        writer = threading.Thread(target=write, daemon=True)
        writer.start()
        while writer.is_alive() and not any(self.folder.glob(".*endless*")):
            writer.join(0.02)
        self.assertEqual(["id"], self.spark.range(1).columns)
        self.spark.interruptAll()
        writer.join()
        self.assertRegex("".join(failures), "OPERATION_CANCELED")
        self.assertFalse((self.folder / "endless").exists())


class FilesOnThreeRanks(Files):
    ranks = 3


class WithCheckpointFolder(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.flags = ("--checkpoint-dir", str(self.folder / "saved"))

    def test_a_checkpoints_files_last_as_long_as_its_session(self):
        with harness.session(1, 2, *self.flags) as spark:
            self.assertEqual(45, spark.range(10).checkpoint().agg(F.sum("id")).first()[0])
            self.assertTrue(any(self.folder.glob("saved/**/datasets/*/manifest")))
        self.assertFalse(any(self.folder.glob("saved/**/datasets/*/manifest")))

    def test_a_server_that_follows_an_interrupted_one_skips_no_write(self):
        for first in (0, 1):
            with harness.server(1, 2, *self.flags) as running:
                spark = SparkSession.builder.remote(running.url).create()
                spark.range(first, first + 1).write.save(str(self.folder / "out"), mode="append")
                spark.stop()
                os.kill(running.pid, signal.SIGINT)
                os.waitid(os.P_PID, running.pid, os.WEXITED | os.WNOWAIT)
        self.assertEqual([0, 1], sorted(pq.read_table(self.folder / "out")["id"].to_pylist()))

    def test_a_script_that_starts_again_appends_once_and_overwrites_if_it_was_edited(self):
        for rows in (1, 22):
            (self.folder / "job.py").write_text(
                "from pyspark.sql import SparkSession\n"
                f"frame = SparkSession.builder.getOrCreate().range({rows})\n"
                "frame.write.save('appended', mode='append')\n"
                "frame.write.save('replaced', mode='overwrite')\n"
                "raise SystemExit(3)\n"
            )
            command = ["sluice", "run", "-n", "1", *self.flags, "job.py"]
            self.assertEqual(3, subprocess.run(command, cwd=self.folder, timeout=120, check=False).returncode)
        self.assertEqual([1, 22], [pq.read_table(self.folder / name).num_rows for name in ("appended", "replaced")])


if __name__ == "__main__":
    unittest.main()
