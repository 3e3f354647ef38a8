"""Sessions are apart, can be interrupted, and last just as long as their clients."""

import contextlib
import pathlib
import subprocess
import sys
import time
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.session import SparkSession as RemoteSession

import harness
from wire import ENDLESS, Wire, eventually, first_column

# A client that takes the first response to a query, if one comes, and then no more.
CLIENT = """
import sys, time, wire
client = wire.Wire(input(), session_id=sys.argv[1])
list(client.execute("SELECT 1"))
call = client.execute(sys.argv[2])
print(flush=True)
next(call)
print(flush=True)
time.sleep(600)
"""


# Its stream's function is a client of the session too, in a process of the server's.
HOARDER = """
import time
from pyspark import StorageLevel
from pyspark.sql import SparkSession
spark = SparkSession.builder.remote(input()).create()
kept = spark.range(200_000).persist(StorageLevel.DISK_ONLY)
kept.count()
ticks = spark.readStream.format("rate").load()
query = ticks.writeStream.foreachBatch(lambda batch, _: batch.count()).start()
while not query.recentProgress:
    time.sleep(0.1)
print(spark.session_id, flush=True)
time.sleep(600)
"""


def setUpModule():
    global server
    server = unittest.enterModuleContext(harness.server())


def processor_ticks():
    fields = pathlib.Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def spilled_blocks():
    blocks = 0
    for file in pathlib.Path(f"/proc/{server.pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            blocks += file.stat().st_blocks if file.readlink().name.startswith(".sluice-") else 0
    return blocks


def wait_until_busy():
    before = processor_ticks()
    eventually(lambda: processor_ticks() > before + 30)


class Sessions(unittest.TestCase):
    def session(self):
        spark = SparkSession.builder.remote(server.url).create()
        self.addCleanup(spark.stop)
        return spark

    def start(self, spark, query, tag="none"):
        def run():
            spark.addTag(tag)
            return spark.sql(query).collect()

        pool = ThreadPoolExecutor(1)
        self.addCleanup(pool.shutdown, wait=False)
        return pool.submit(run)

    def assert_interrupted(self, future):
        self.assertEqual("OPERATION_CANCELED", future.exception(60).getCondition())

    def test_views_and_settings_are_their_own(self):
        one, other = self.session(), self.session()
        one.range(3).createTempView("mine")
        one.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
        self.assertEqual(3, one.table("mine").count())
        self.assertNotEqual("Asia/Tokyo", other.conf.get("spark.sql.session.timeZone"))
        with self.assertRaises(AnalysisException):
            other.table("mine").count()

        clone = one.cloneSession()
        self.addCleanup(clone.client.close)  # PySpark cannot stop() a clone
        one.catalog.dropTempView("mine")
        self.assertEqual(3, clone.table("mine").count())
        self.assertEqual("Asia/Tokyo", clone.conf.get("spark.sql.session.timeZone"))

    def test_threads_share_a_session_and_its_cache(self):
        cached = self.session().range(1000).selectExpr("id % 10 AS k").groupBy("k").count().cache()
        with ThreadPoolExecutor(6) as pool:
            counts = pool.map(lambda k: cached.where(f"k <= {k % 10}").count(), range(30))
        self.assertEqual([k % 10 + 1 for k in range(30)], list(counts))

    def test_an_interrupt_stops_what_it_names(self):
        spark, other = self.session(), self.session()
        running = self.start(spark, ENDLESS, "running")
        wait_until_busy()
        queued = self.start(spark, ENDLESS, "queued")
        bystander = self.start(other, "SELECT count(*) FROM range(7)", "running")
        self.assertEqual(["id"], spark.range(1).columns)  # the session is not held up

        eventually(lambda: spark.interruptTag("queued"))
        self.assert_interrupted(queued)
        self.assertFalse(running.done())
        self.assertEqual(1, len(spark.interruptAll()))
        self.assert_interrupted(running)
        self.assertEqual(7, bystander.result(60)[0][0])
        self.assertEqual(2, spark.range(2).count())

    def test_an_operation_is_interrupted_by_its_id(self):
        wire, operation = Wire(server.url), str(uuid.uuid4())
        call = wire.execute(ENDLESS, operation_id=operation)
        wait_until_busy()
        stranger = Wire(server.url).call("Interrupt", interrupt_type=3, operation_id=operation)
        self.assertEqual([], stranger.interrupted_ids)
        self.assertEqual([operation], wire.call("Interrupt", interrupt_type=3, operation_id=operation).interrupted_ids)
        self.assertIn("OPERATION_CANCELED", call.exception(60).details())
        self.assertEqual([2], first_column(wire.execute("SELECT count(*) FROM range(2)")))

    def test_an_interrupted_write_leaves_nothing(self):
        spark, path = self.session(), server.folder / "output"
        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(spark.sql(ENDLESS).write.parquet, str(path))
            wait_until_busy()
            spark.interruptAll()
        self.assert_interrupted(writing)
        eventually(lambda: not any(server.folder.glob("*output*")))

    def test_stopping_a_session_ends_its_queries(self):
        spark = self.session()
        running = self.start(spark, ENDLESS)
        wait_until_busy()
        spark.client.release_session()
        self.assert_interrupted(running)
        self.assertEqual(2, self.session().range(2).count())
        with self.assertRaisesRegex(PySparkException, "SESSION_CHANGED"):
            spark.range(1).collect()

    def test_a_killed_clients_caches_and_streams_go(self):
        with subprocess.Popen([sys.executable, "-c", HOARDER], stdin=-1, stdout=-1, text=True) as client:
            try:
                print(server.url, file=client.stdin, flush=True)
                probe = Wire(server.url, session_id=client.stdout.readline().strip())
                self.assertTrue(probe.has_session())
                self.assertGreater(spilled_blocks(), 0)
            finally:
                client.kill()
        eventually(lambda: not probe.has_session() and spilled_blocks() == 0)

    def test_a_killed_client_loses_its_session_and_an_idle_one_does_not(self):
        channel = DefaultChannelBuilder(server.url, [("grpc.client_idle_timeout_ms", 1000)])
        idle = RemoteSession.builder.channelBuilder(channel).create()
        self.addCleanup(idle.stop)
        idle.range(5).createTempView("kept")

        victims = []
        for query, lines in [("SELECT id FROM range(8000000)", 2), (ENDLESS, 1)]:
            probe = Wire(server.url)
            command = [sys.executable, "-c", CLIENT, probe.session_id, query]
            client = self.enterContext(subprocess.Popen(command, stdin=-1, stdout=-1, text=True))
            self.addCleanup(client.kill)
            print(server.url, file=client.stdin, flush=True)
            for _ in range(lines):
                self.assertEqual("\n", client.stdout.readline())
            victims.append((client, probe))
        wait_until_busy()
        for client, probe in victims:
            self.assertTrue(probe.has_session())
            client.kill()
        eventually(lambda: not any(probe.has_session() for _, probe in victims))
        time.sleep(2)  # by now the idle one has been without a connection for longer than they were
        self.assertEqual(5, idle.table("kept").count())


if __name__ == "__main__":
    unittest.main()
