"""Starts `sluice connect` for a test, and stops it."""

import contextlib
import dataclasses
import pathlib
import signal
import subprocess
import tempfile
from collections.abc import Iterator

from pyspark.sql import SparkSession
from pyspark.sql.connect.session import SparkSession as ConnectSession

# It joins the client's threads from wherever the garbage collector runs, which now and then deadlocks the client.
del ConnectSession.__del__


@dataclasses.dataclass
class Server:
    url: str
    folder: pathlib.Path  # the server's working folder, which is removed with it
    pid: int


@contextlib.contextmanager
def server(ranks: int = 1, slots: int = 2, *flags: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="sluice-connect-") as folder:
        command = ["sluice", "connect", "-n", str(ranks), "--slots", str(slots), *flags]
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                url = process.stdout.readline().strip()
                if not url.startswith("sc://"):
                    raise RuntimeError(f"{' '.join(command)} did not start: {url!r}")
                yield Server(url, pathlib.Path(folder), process.pid)
            finally:
                process.send_signal(signal.SIGTERM)
                try:
                    process.wait(timeout=60)
                except subprocess.TimeoutExpired:
                    process.kill()
                    raise


@contextlib.contextmanager
def session(ranks: int = 1, slots: int = 2, *flags: str) -> Iterator[SparkSession]:
    with server(ranks, slots, *flags) as running:
        spark = SparkSession.builder.remote(running.url).create()
        try:
            yield spark
        finally:
            spark.stop()
