"""The start of the process that forks workers. It needs only the standard library, so it can report what is missing."""

import gc
import os
import socket
import struct
import sys
import traceback

FAILED = 1

# By these, a program would take itself for a rank, or a worker for a client of the server.
LAUNCHER_PREFIXES = (
    *("OMPI_", "OPAL_", "PRTE_", "PMIX_", "PMI_", "MPIRUN_", "MPI_LOCAL", "PALS_", "ALPS_APP_"),
    *("SLURM_STEP", "SLURM_SRUN_", "SLURM_PMI", "SLURM_CPU_BIND", "SLURM_MPI_TYPE", "SLURM_LAUNCH_"),
    *("SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS", "SLURM_TASK_PID"),
    *("OMP_PLACES", "OMP_PROC_BIND", "SLUICE_", "SPARK_REMOTE", "SPARK_CONNECT_"),
)


def stand_alone() -> None:
    """Signals for the job are the rank's to handle. This process ends when the rank does."""
    os.setsid()
    for name in [name for name in os.environ if name.startswith(LAUNCHER_PREFIXES)]:
        del os.environ[name]
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    sys.stdout = open(1, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115


def serve(rank: socket.socket) -> None:
    stand_alone()
    gc.disable()  # importing makes much to walk, and little to free
    try:
        from .forking import Forker
    except Exception:
        report = f"{sys.executable} cannot run Python functions, which need pyspark, pandas and pyarrow.\n"
        payload = (report + traceback.format_exc()).encode(errors="replace")
        rank.sendall(struct.pack("=QQ", FAILED, len(payload)) + payload)
        os._exit(1)
    gc.freeze()  # or else each worker's collector would write to, and so copy, the pages that they share
    gc.enable()
    Forker(rank).serve()
    os._exit(0)
