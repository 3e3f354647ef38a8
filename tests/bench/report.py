"""Sluice's targets, and the Markdown that sets the measurements beside them."""

import platform
import re
import subprocess
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from engines import CORES, DATA_WORKLOADS, MEMORY_BYTES, Engine, Run

Measurements = dict[str, dict[str, list[Run]]]  # by workload, then by the engine's name

# The peers that each workload is held to, and the most of a peer's time that one rank may take.
TIME_TARGETS = {
    "wordcount": {"Hand-written": 1.9},
    "sort": {"Hand-written": 1.5},
    "reduce": {"Hand-written": 1.75},
    "join": {"Hand-written": 2.7},
    "pagerank": {"Hand-written": 1.5},
    "kmeans": {"Hand-written": 1.0},
    "logreg": {"Hand-written": 1.4},
    "tasks": {"Spark": 1 / 100},
    "jobs": {"Spark": 1 / 50},
    "barrier": {"Spark": 1 / 1000},
    "startup": {"Spark": 1 / 20},
    **{f"{name}-df": {"DuckDB": 1 / 1.5} for name in ("wordcount", "reduce", "join")},
    **{f"{name}-df": {"DuckDB": 1.0} for name in ("sort", "window", "csv")},
    "hdf5-sum": {"h5py": 1.0},
    "hdf5-gzip-sum": {"h5py": 0.5},
    "hdf5-gzip-write": {"h5py": 0.5},
}
OTHER_TIME_TARGETS = {"Spark": 1 / 10, "scikit-learn": 1.0, "scikit-learn, as exact": 1.0}
ALLOWANCE_FOR_RANKS = 1.3
MEMORY_PER_SHUFFLED_BYTE = 2.5
MEMORY_PER_RANK = 200e6


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def best(runs: list[Run]) -> float:
    return min(run.seconds for run in runs)


def verdict(measured: float, limit: float) -> str:
    return "met" if measured <= limit else "**missed**"


def time_table(measurements: Measurements, engines: list[Engine]) -> str:
    rows = [
        [workload, *(f"{best(runs[e.name]):.3g}" if e.name in runs else "" for e in engines)]
        for workload, runs in measurements.items()
    ]
    return table(["Workload", *(engine.name for engine in engines)], rows)


def target_table(measurements: Measurements, sluices: list[Engine]) -> str:
    rows = []
    for workload, runs in measurements.items():
        for peer, share in TIME_TARGETS.get(workload, OTHER_TIME_TARGETS).items():
            if peer not in runs:
                continue
            ratios = [best(runs[sluice.name]) / best(runs[peer]) for sluice in sluices]
            limits = [share * (ALLOWANCE_FOR_RANKS if sluice.ranks > 1 else 1) for sluice in sluices]
            worst = max(ratio / limit for ratio, limit in zip(ratios, limits, strict=True))
            rows.append([workload, peer, *(f"{ratio:.2g}" for ratio in ratios), f"{share:.3g}", verdict(worst, 1)])
    return table(["Workload", "Time ÷ that of", *(sluice.name for sluice in sluices), "At most", "Target"], rows)


def memory_table(measurements: Measurements, sluices: list[Engine]) -> str:
    rows = []
    for workload in (name for name in measurements if name in DATA_WORKLOADS):
        for sluice in sluices:
            runs = measurements[workload][sluice.name]
            shuffled, peak = min(run.shuffled_bytes for run in runs), max(run.peak_bytes for run in runs)
            limit = MEMORY_PER_SHUFFLED_BYTE * shuffled + MEMORY_PER_RANK * sluice.ranks
            megabytes = (f"{size / 1e6:,.0f}" for size in (shuffled, peak, limit))
            rows.append([workload, sluice.name, *megabytes, verdict(peak, limit)])
    return table(["Workload", "Engine", "Shuffled, MB", "Peak, MB", "At most, MB", "Target"], rows)


def first_line(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[0]


def machine_description() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    tools = [first_line(tool, "--version") for tool in ("sluice", "g++", "mpirun")]
    peers = [f"{package} {version(package)}" for package in ("pyspark", "duckdb", "polars", "scikit-learn", "h5py")]
    return (
        f"{model[1] if model else platform.machine()}, {CORES} cores, {MEMORY_BYTES / 2**30:.0f} GiB, "
        f"{platform.system()} {platform.release()}.\n{'; '.join(tools + peers)}."
    )
