"""The processes that run Python functions: their lives, their surroundings, and barrier stages."""

import concurrent.futures
import json
import os
import pathlib
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from unittest import mock

import numpy as np
import pandas as pd
from pyspark import BarrierTaskContext, SparkFiles, TaskContext
from pyspark.errors import PySparkException, PythonException
from pyspark.sql import SparkSession
from pyspark.sql import functions as sf
from pyspark.sql.types import LongType

from harness import server, session

ROOT = pathlib.Path(__file__).resolve().parents[2]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)


def has_ended(pid):
    try:
        return "zombie" in pathlib.Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def on_each_partition(spark, function, partitions, barrier=False):
    """What function() returns there, through JSON."""

    def run(_):
        yield pd.DataFrame({"value": [json.dumps(function())]})

    rows = spark.range(0, partitions, 1, partitions).mapInPandas(run, "value string", barrier=barrier).collect()
    return [json.loads(row.value) for row in rows]


class OnServer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(server(*cls.shape))
        cls.spark = SparkSession.builder.remote(cls.server.url).create()
        cls.addClassCleanup(cls.spark.stop)

    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def each(self, function, partitions=1, barrier=False):
        return on_each_partition(self.spark, function, partitions, barrier)


class Workers(OnServer):
    shape = (1, 2, "--memory", "400M")

    def test_they_are_reused(self):
        pids = {pid for _ in range(3) for pid in self.each(os.getpid, 6)}
        self.assertLessEqual(len(pids), 2)

    def test_a_limit_stops_an_endless_function(self):
        def endless(_):
            while True:
                yield pd.DataFrame({"pid": [os.getpid()]})

        frame = self.spark.range(0, 1, 1, 1).mapInPandas(endless, "pid int")
        self.assertEqual(len(frame.take(3)), 3)
        self.assertEqual(self.each(lambda: "next"), ["next"])

    def test_they_stand_alone(self):
        def surroundings():
            print("this line is no part of the protocol")
            os.write(1, b"nor is this one\n")
            links = []
            for descriptor in pathlib.Path("/proc/self/fd").iterdir():
                if int(descriptor.name) > 2 and descriptor.is_symlink():
                    links.append(str(descriptor.readlink()).split(":")[0])
            return dict(os.environ), sorted(links), sys.stdin.read()

        ((variables, links, typed),) = self.each(surroundings)
        self.assertEqual([name for name in variables if name.startswith(("OMPI_", "PMIX_", "SLUICE_"))], [])
        self.assertEqual((variables["OMP_NUM_THREADS"], variables["OPENBLAS_NUM_THREADS"]), ("1", "1"))
        self.assertEqual((links, typed), (["/memfd", "socket"], ""))

    def test_a_crash_costs_only_an_attempt(self):
        def crashes_twice():
            task = TaskContext.get()
            if task.partitionId() == 1 and task.attemptNumber() < 2:
                os._exit(3) if task.attemptNumber() == 0 else os.kill(os.getpid(), signal.SIGKILL)
            return task.attemptNumber()

        self.assertEqual(self.each(crashes_twice, 3), [0, 2, 0])
        with self.assertRaisesRegex(PySparkException, "Python worker exited with status 7"):
            self.each(lambda: os._exit(7))

    def test_the_process_that_forks_them_is_replaced(self):
        (parent,) = self.each(os.getppid)
        os.kill(parent, signal.SIGKILL)
        self.assertNotEqual(self.each(os.getppid), [parent])

    def test_they_count_against_the_budget(self):
        def greedy():
            held = np.ones(450 << 20, np.uint8)
            time.sleep(120)
            return len(held)

        with self.assertRaisesRegex(PySparkException, "Python worker has taken .* raise --memory"):
            self.each(greedy)

    def test_an_interrupt_stops_them_and_their_children(self):
        note = self.folder / "pids"

        def endless():
            child = subprocess.Popen(["sleep", "600"])
            note.with_suffix(".new").write_text(f"{os.getpid()} {child.pid}")
            note.with_suffix(".new").rename(note)
            time.sleep(600)

        with concurrent.futures.ThreadPoolExecutor() as threads:
            running = threads.submit(self.each, endless)
            wait_until(note.exists)
            self.spark.interruptAll()
            self.assertIsInstance(running.exception(120), PySparkException)
        wait_until(lambda: all(map(has_ended, note.read_text().split())))

    def test_another_version_of_python_is_refused(self):
        with mock.patch("sys.version_info", (3, 2)):
            function = sf.udf(lambda x: x, LongType(), useArrow=False)("id")
        with self.assertRaisesRegex(PythonException, "PYTHON_VERSION_MISMATCH.*driver: 3.2"):
            self.spark.range(1).select(function).collect()


class ThreeRanks(OnServer):
    shape = (3, 1)

    def test_a_session_has_its_own_workers_and_files_until_it_ends(self):
        (self.folder / "sent_module.py").write_text("ANSWER = 42")
        (self.folder / "words.txt").write_text("ash elm")
        (self.folder / "package/zipped_module").mkdir(parents=True)
        (self.folder / "package/zipped_module/__init__.py").write_text("ANSWER = 43")
        zipped = shutil.make_archive(str(self.folder / "modules"), "zip", self.folder / "package")

        def read():
            import sent_module
            import zipped_module

            words = pathlib.Path(SparkFiles.get("words.txt")).read_text()
            unpacked = pathlib.Path("data/zipped_module/__init__.py").read_text()
            found = [sent_module.ANSWER, zipped_module.ANSWER, words, unpacked]
            return found, os.getpid(), os.getppid(), SparkFiles.getRootDirectory()

        other = SparkSession.builder.remote(self.server.url).create()
        try:
            other.udf.register("answer", lambda: __import__("sent_module").ANSWER, LongType())
            early = other.range(1).select(sf.udf(lambda: __import__("sent_module").ANSWER, LongType())())
            self.assertRaises(PythonException, early.collect)
            other.addArtifacts(str(self.folder / "sent_module.py"), zipped, pyfile=True)
            other.addArtifact(str(self.folder / "words.txt"), file=True)
            other.addArtifact(zipped + "#data", archive=True)
            self.assertEqual(other.sql("SELECT answer()").collect() + early.collect(), [(42,), (42,)])
            found, workers, parents, folders = zip(*on_each_partition(other, read, 3, barrier=True), strict=True)
            with self.assertRaisesRegex(PythonException, "No module named 'sent_module'"):
                self.each(read)
        finally:
            other.stop()
        self.assertEqual(list(found), [[42, 43, "ash elm", "ANSWER = 43"]] * 3)
        self.assertEqual(len(set(parents)), 3)
        wait_until(lambda: all(map(has_ended, workers + parents)) and not any(map(os.path.exists, folders)))

    def test_a_barrier_stage_has_a_member_for_each_partition(self):
        def meet():
            context = BarrierTaskContext.get()
            context.barrier()
            return context.partitionId(), context.allGather("é" * context.partitionId()), len(context.getTaskInfos())

        for members in (1, 2, 3):
            messages = ["é" * member for member in range(members)]
            self.assertEqual(self.each(meet, members, True), [[i, messages, members] for i in range(members)])
        with self.assertRaisesRegex(PySparkException, "4 partitions at once, and there are only 3 slots"):
            self.each(meet, 4, True)
        with self.assertRaisesRegex(PythonException, "NOT_IN_BARRIER_STAGE"):
            self.each(meet)

    def test_no_member_waits_for_one_that_will_not_come(self):
        def with_odd_one(odd):
            def member():
                context = BarrierTaskContext.get()
                odd(context) if context.partitionId() == 1 else context.barrier()
                return context.attemptNumber()

            return self.each(member, 2, True)

        for odd, text in [
            (lambda context: 1 / 0, "ZeroDivisionError"),
            (lambda context: None, "partition 1 has returned"),
            (lambda context: context.allGather(), "partition 1 has called allGather"),
        ]:
            with self.assertRaisesRegex(PySparkException, text):
                with_odd_one(odd)
        self.assertEqual(with_odd_one(lambda c: c.barrier() if c.attemptNumber() else os._exit(1)), [1, 1])

    def test_the_training_example_agrees_with_one_process(self):
        random = np.random.default_rng(5)
        x = np.column_stack([np.ones(3000), random.normal(size=(3000, 3))])
        y = (random.random(3000) < 1 / (1 + np.exp(-x @ [0.3, 1, -2, 0]))).astype(int)
        pd.DataFrame({"a": x[:, 1], "label": y, "b": x[:, 2], "c": x[:, 3]}).to_parquet(self.folder / "points.parquet")
        expected = np.zeros(4)
        for _ in range(2000):  # by gradient descent, where the example uses Newton's method
            expected -= (x.T @ (1 / (1 + np.exp(-x @ expected)) - y) + expected) / 1000

        script = [sys.executable, ROOT / "apps/examples/train_logistic.py", "--members", "3"]
        printed = subprocess.check_output(
            [*script, "--input", self.folder / "points.parquet"], env={**os.environ, "SPARK_REMOTE": self.server.url}
        )
        np.testing.assert_allclose(json.loads(printed), expected, atol=1e-8)


class OwnServers(unittest.TestCase):
    def test_an_interpreter_that_lacks_pyspark_is_named(self):
        with tempfile.TemporaryDirectory() as folder:
            bare = pathlib.Path(folder, "python")
            bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
            bare.chmod(0o700)
            with mock.patch.dict(os.environ, PYSPARK_PYTHON=str(bare)), session(1, 1) as spark:
                with self.assertRaisesRegex(PythonException, "cannot run Python functions, which need pyspark"):
                    on_each_partition(spark, os.getpid, 1)
                bare.unlink()
                with self.assertRaisesRegex(PySparkException, "set PYSPARK_PYTHON"):
                    on_each_partition(spark, os.getpid, 1)

    def test_the_workers_of_a_dead_rank_end(self):
        def family():
            stat = pathlib.Path(f"/proc/{os.getppid()}/stat").read_text()
            return os.getpid(), os.getppid(), int(stat.rpartition(")")[2].split()[1])

        with server(1, 1) as running:
            spark = SparkSession.builder.remote(running.url).create()
            spark.client.set_retry_policies([])
            spark.client.disable_reattachable_execute()
            ((worker, parent, rank),) = on_each_partition(spark, family, 1)
            spark.client.close()
            os.kill(rank, signal.SIGKILL)
            wait_until(lambda: has_ended(worker) and has_ended(parent))


if __name__ == "__main__":
    unittest.main()
