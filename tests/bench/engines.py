"""How to start Sluice and each peer. All take FOLDER SCALE RUNS WORKLOAD... and print one JSON line a run."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyspark

HERE = Path(__file__).parent
CORES = len(os.sched_getaffinity(0))
MEMORY_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
DATA_WORKLOADS = ("wordcount", "sort", "reduce", "join")
ITERATIVE_WORKLOADS = ("pagerank", "kmeans", "logreg")
MAIN_WORKLOADS = (*DATA_WORKLOADS, *ITERATIVE_WORKLOADS, "tasks", "jobs", "barrier", "startup")
GRAPH_WORKLOADS = ("components", "triangles", "shortest-paths", "label-propagation")
HDF5_WORKLOADS = ("hdf5-sum", "hdf5-gzip-sum", "hdf5-gzip-write")
SHAPE_WORKLOADS = (
    *("logreg-wide", "ridge-wide", "pca-wide", "pca-many"),
    *("logreg-sparse", "ridge-sparse", "svd-sparse", "kmeans-sparse"),
)
QUERY_WORKLOADS = tuple(
    f"{name}-df" for name in ("wordcount", "reduce", "join", "shuffled-join", "skewed-join", "sort", "window", "csv")
)
WORKLOADS = (
    *(*MAIN_WORKLOADS, *QUERY_WORKLOADS, *HDF5_WORKLOADS, *GRAPH_WORKLOADS, *SHAPE_WORKLOADS),
    *("linreg", "pca", "gbt", "mlp", "als"),
)
# The others' results depend on each engine's random start, ties or scaling.
EXACT_WORKLOADS = (
    *DATA_WORKLOADS,
    *QUERY_WORKLOADS,
    *HDF5_WORKLOADS,
    "tasks",
    "jobs",
    "barrier",
    "startup",
    "components",
    "triangles",
    "shortest-paths",
)


@dataclass(frozen=True)
class Run:
    seconds: float
    result: float
    shuffled_bytes: int
    peak_bytes: int


@dataclass(frozen=True)
class Engine:
    name: str
    command: list[str]
    workloads: tuple[str, ...]
    ranks: int = 0  # of Sluice; a peer has none
    variants: tuple[str, ...] = ("",)  # suffixes that name the ways of writing a data workload
    environment: dict[str, str] = field(default_factory=dict)

    def measure(self, workload: str, folder: Path, scale: float, runs: int) -> list[Run]:
        """Each workload gets a process of its own, so that the peak memory is its own too."""
        if workload == "startup":
            return [self._time_whole_process(folder) for _ in range(runs)]
        names = [workload + suffix for suffix in self.variants] if workload in DATA_WORKLOADS else [workload]
        return self._run(folder, scale, runs, *names)

    def _time_whole_process(self, folder: Path) -> Run:
        start = time.perf_counter()
        (run,) = self._run(folder, 1, 1, "startup")
        return replace(run, seconds=time.perf_counter() - start)

    def _run(self, *arguments: object) -> list[Run]:
        command = [*self.command, *map(str, arguments)]
        process = subprocess.run(command, env=os.environ | self.environment, capture_output=True, text=True)
        rows = [json.loads(line) for line in process.stdout.splitlines() if line.startswith("{")]
        if process.returncode != 0 or not rows:
            raise RuntimeError(f"{self.name} failed with status {process.returncode}:\n{process.stderr}")
        return [Run(r["seconds"], r["result"], r.get("shuffled_bytes", 0), r.get("peak_bytes", 0)) for r in rows]


def sluice_engines() -> list[Engine]:
    """One rank with every core, and a rank for each core."""
    return [
        Engine(
            f"Sluice {ranks} × {slots}",
            ["sluice", "run", "-n", str(ranks), "--slots", str(slots), "sluice-bench"],
            WORKLOADS,
            ranks,
        )
        for ranks, slots in sorted({(1, CORES), (CORES, 1)})
    ]


def handwritten() -> Engine:
    return Engine(
        "Hand-written",
        ["handwritten-peer"],
        DATA_WORKLOADS + ITERATIVE_WORKLOADS,
        environment={"OMP_NUM_THREADS": str(CORES)},
    )


def spark() -> Engine:
    home = Path(pyspark.__path__[0])
    java_home = Path(sys.prefix) / "lib/jvm"
    source = HERE / "SparkPeer.scala"
    jar = Path(sys.prefix) / f"spark-peer-{hashlib.sha256(source.read_bytes()).hexdigest()[:12]}.jar"
    if not jar.exists():
        unfinished = jar.with_suffix(f".{os.getpid()}.jar")
        scalac = [str(java_home / "bin/java"), "-cp", f"{home}/jars/*", "scala.tools.nsc.Main", "-usejavacp"]
        subprocess.run([*scalac, "-d", str(unfinished), str(source)], check=True, stdout=sys.stderr)
        unfinished.rename(jar)
    command = [str(home / "bin/spark-submit"), "--master", f"local[{CORES}]"]
    command += ["--driver-memory", f"{int(0.6 * MEMORY_BYTES) >> 20}m", "--driver-java-options", "-XX:+UseParallelGC"]
    for setting in (
        "spark.ui.enabled=false",
        "spark.log.level=ERROR",
        "spark.serializer=org.apache.spark.serializer.KryoSerializer",
        f"spark.sql.shuffle.partitions={4 * CORES}",
    ):
        command += ["--conf", setting]
    return Engine(
        "Spark",
        [*command, "--class", "SparkPeer", str(jar)],
        # Its perceptron has no mini-batches.
        tuple(name for name in WORKLOADS if name not in (*QUERY_WORKLOADS, *HDF5_WORKLOADS, *SHAPE_WORKLOADS, "mlp")),
        variants=("", "-df"),
        environment={"SPARK_HOME": str(home), "JAVA_HOME": str(java_home), "SPARK_LOCAL_IP": "127.0.0.1"},
    )


def dataframe_engine(name: str, *more_workloads: str) -> Engine:
    command = [sys.executable, str(HERE / "dataframe_peer.py"), name.lower()]
    return Engine(name, command, ("wordcount", "reduce", "join", *more_workloads))


def scikit_learn() -> Engine:
    command = [sys.executable, str(HERE / "sklearn_peer.py")]
    return Engine("scikit-learn", command, ("kmeans", "logreg", "linreg", "pca", "gbt", "mlp"))


def scikit_learn_on_shapes(name: str, accuracy: str) -> Engine:
    return Engine(name, [sys.executable, str(HERE / "sklearn_shapes.py"), accuracy], SHAPE_WORKLOADS)


PEERS: dict[str, Callable[[], Engine]] = {
    "handwritten": handwritten,
    "spark": spark,
    "sklearn": scikit_learn,
    "sklearn-default": lambda: scikit_learn_on_shapes("scikit-learn, default", "default"),
    "sklearn-exact": lambda: scikit_learn_on_shapes("scikit-learn, as exact", "exact"),
    "h5py": lambda: Engine("h5py", [sys.executable, str(HERE / "h5py_peer.py")], HDF5_WORKLOADS),
    "duckdb": lambda: dataframe_engine("DuckDB", *QUERY_WORKLOADS),
    "polars": lambda: dataframe_engine("Polars"),
}
