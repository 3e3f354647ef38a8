"""h5py's side of the benchmark. Usage: h5py_peer.py FOLDER SCALE RUNS WORKLOAD"""

import json
import sys
import time
from collections.abc import Callable

import h5py

CHUNK = 2**17


def prepare(workload: str, folder: str) -> Callable[[], float]:
    def total() -> float:
        with h5py.File(f"{folder}/values.h5") as file:
            values = file["gzip" if "gzip" in workload else "contiguous"]
            # Pieces that stay in the cache are quicker than one large read.
            return float(sum(values[start : start + 8 * CHUNK].sum() for start in range(0, len(values), 8 * CHUNK)))

    if workload != "hdf5-gzip-write":
        return total
    with h5py.File(f"{folder}/values.h5") as source:
        quarter = source["contiguous"][: len(source["contiguous"]) // 4]

    def write() -> float:
        with h5py.File(f"{folder}/written.h5", "w") as file:
            file.create_dataset("values", data=quarter, chunks=(min(CHUNK, len(quarter)),), compression=4, shuffle=True)
        return len(quarter)

    return write


def main() -> None:
    folder, _scale, runs, workload = sys.argv[1:]
    timed = prepare(workload, folder)
    for _ in range(int(runs)):
        start = time.perf_counter()
        result = timed()
        print(
            json.dumps(
                {"engine": "h5py", "workload": workload, "seconds": time.perf_counter() - start, "result": result}
            )
        )


if __name__ == "__main__":
    main()
