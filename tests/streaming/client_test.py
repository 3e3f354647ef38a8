"""Streaming queries as PySpark's client starts, watches and stops them."""

import json
import pathlib
import queue
import threading
import time
import unittest

import pyarrow.parquet
from pyspark.errors import AnalysisException, StreamingQueryException
from pyspark.sql import SparkSession, functions
from pyspark.sql.streaming import StreamingQueryListener

from harness import server

# The client can deadlock if Python collects an old session in the midst of another's request.
SESSIONS = []


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Streams(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(server(1, 2, "--checkpoint-dir", "checkpoints"))

    def new_session(self):
        SESSIONS.append(SparkSession.builder.remote(self.server.url).create())
        return SESSIONS[-1]

    def setUp(self):
        self.spark = self.new_session()
        self.addCleanup(self.spark.stop)
        self.folder = self.server.folder / self.id().rpartition(".")[2]
        (self.folder / "in").mkdir(parents=True)
        self.events = self.spark.readStream.schema("id LONG, time TIMESTAMP").json(str(self.folder / "in"))

    def feed(self, name, *seconds):
        lines = (json.dumps({"id": second, "time": f"2024-01-01T00:00:{second:02}Z"}) + "\n" for second in seconds)
        (self.folder / "in" / name).write_text("".join(lines))

    def test_progress_tells_rows_watermark_and_state(self):
        counts = self.events.withWatermark("time", "5 seconds").groupBy(functions.window("time", "10 seconds")).count()
        self.assertTrue(counts.isStreaming)
        query = counts.writeStream.format("memory").queryName("counts").start()
        self.assertIsNone(query.lastProgress)
        for name, seconds in (("a", (1, 2, 17)), ("b", (3, 18))):
            self.feed(name, *seconds)
            query.processAllAvailable()
        self.assertEqual([row["count"] for row in self.spark.table("counts").collect()], [2])
        batches = [batch for batch in query.recentProgress if batch.numInputRows]
        self.assertEqual([batch.numInputRows for batch in batches], [3, 2])
        self.assertEqual(batches[1].eventTime["watermark"], "2024-01-01T00:00:12.000Z")
        state = batches[1].stateOperators[0]
        self.assertEqual((state.numRowsTotal, state.numRowsDroppedByWatermark), (1, 1))
        self.assertEqual([each.name for each in self.spark.streams.active], ["counts"])
        self.assertEqual(self.spark.streams.get(query.id).runId, query.runId)
        self.assertFalse(query.awaitTermination(0.01))
        query.stop()
        self.assertEqual((query.isActive, query.status["message"], query.exception()), (False, "Stopped", None))
        self.assertTrue(self.spark.streams.awaitAnyTermination(1))
        self.spark.streams.resetTerminated()
        self.assertFalse(self.spark.streams.awaitAnyTermination(0.01))

    def test_files_resume_from_the_default_checkpoint_and_pyarrow_reads_them(self):
        writer = self.events.selectExpr("id", "id % 2 AS odd").writeStream.partitionBy("odd").trigger(availableNow=True)
        for second in (1, 2, 3):
            self.feed(str(second), second)
            writer.start(str(self.folder / "out")).awaitTermination()
        rows = pyarrow.parquet.read_table(self.folder / "out").sort_by("id").to_pydict()
        self.assertEqual(rows, {"id": [1, 2, 3], "odd": [1, 0, 1]})

    def test_foreach_batch_writes_and_its_error_fails_the_query(self):
        output = str(self.folder / "out")

        def save(rows, batch):
            if batch == 1:
                raise ValueError("the second batch")
            rows.select("id").write.mode("append").parquet(output)

        query = self.events.writeStream.foreachBatch(save).start()
        self.feed("a", 1, 2)
        query.processAllAvailable()
        self.assertEqual(self.spark.read.parquet(output).count(), 2)
        self.feed("b", 3)
        with self.assertRaisesRegex(StreamingQueryException, "(?s)STREAM_FAILED.*the second batch"):
            query.processAllAvailable()
        self.assertIn("the second batch", str(query.exception()))
        with self.assertRaises(StreamingQueryException):
            self.spark.streams.awaitAnyTermination()

    def test_stop_ends_a_function_that_hangs(self):
        flag = str(self.folder / "inside")

        def hang(rows, batch):
            pathlib.Path(flag).touch()
            time.sleep(3600)

        self.feed("a", 1)
        query = self.events.writeStream.foreachBatch(hang).start()
        eventually(pathlib.Path(flag).exists)
        query.stop()
        self.assertIsNone(query.exception())

    def test_waiting_blocks_nothing_and_can_be_interrupted(self):
        query = self.events.writeStream.format("noop").start()
        errors = []

        def wait():
            try:
                query.awaitTermination()
            except Exception as error:
                errors.append(str(error))

        waiter = threading.Thread(target=wait)
        waiter.start()
        self.assertEqual(self.spark.range(3).count(), 3)
        eventually(lambda: self.spark.interruptAll() or not waiter.is_alive())
        waiter.join()
        self.assertIn("OPERATION_CANCELED", errors[0])
        self.assertTrue(query.isActive)

    def test_queries_end_with_their_session(self):
        def start(spark):
            writer = spark.readStream.format("rate").load().writeStream.format("noop")
            return writer.option("checkpointLocation", str(self.folder / "checkpoint")).start()

        def can_start():
            try:
                return start(self.spark).id == first.id
            except Exception as error:
                self.assertIn("Another query is running", str(error))
                return False

        other = self.new_session()
        first = start(other)
        self.assertFalse(can_start())
        other.stop()
        eventually(can_start)

    def test_listeners_hear_of_a_query(self):
        heard = queue.Queue()

        class Listener(StreamingQueryListener):
            def onQueryStarted(self, event):
                heard.put(("started", event.name))

            def onQueryProgress(self, event):
                heard.put(("progress", event.progress.numInputRows))

            def onQueryTerminated(self, event):
                heard.put(("terminated", event.exception))

        listener = Listener()
        self.spark.streams.addListener(listener)
        self.feed("a", 1, 2)
        self.events.writeStream.format("noop").queryName("heard").trigger(once=True).start().awaitTermination()
        events = {heard.get(timeout=120) for _ in range(3)}
        self.assertEqual(events, {("started", "heard"), ("progress", 2), ("terminated", None)})
        self.spark.streams.removeListener(listener)

    def test_what_is_missing_is_refused_by_name(self):
        with self.assertRaisesRegex(Exception, "continuous processing"):
            self.events.writeStream.format("noop").trigger(continuous="1 second").start()
        with self.assertRaisesRegex(Exception, "foreach, which"):
            self.events.writeStream.foreach(print).start()
        with self.assertRaisesRegex(Exception, "observe"):
            self.events.observe("rows", functions.count("id")).writeStream.format("noop").start()
        with self.assertRaises(AnalysisException):
            self.spark.range(1).writeStream.format("noop").start()


if __name__ == "__main__":
    unittest.main()
