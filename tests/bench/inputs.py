"""Writes the files that Sluice and its peers all read."""

from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

SEED = 1


def write_words(path: Path, rng: np.random.Generator, lines: int) -> None:
    """Twelve words a line, Zipf-distributed over a million made-up words."""
    vocabulary = 1_000_000
    letters = rng.integers(97, 123, (vocabulary, 14), dtype=np.uint8)
    lengths = np.clip(np.log(np.arange(2, vocabulary + 2)) * 0.6 + rng.normal(2, 1.5, vocabulary), 1, 14)
    words = np.array([row[:n].tobytes() for row, n in zip(letters, lengths.astype(int), strict=True)], dtype=object)
    cumulative = np.cumsum(1 / np.arange(1, vocabulary + 1))
    with path.open("wb") as out:
        for start in range(0, lines, 100_000):
            draws = rng.random((min(100_000, lines - start), 12)) * cumulative[-1]
            out.writelines(b" ".join(line) + b"\n" for line in words[np.searchsorted(cumulative, draws)])


def write_records(path: Path, rng: np.random.Generator, count: int) -> None:
    """Sort-benchmark records: a 10-byte key and a 90-byte payload."""
    with path.open("wb") as out:
        for start in range(0, count, 1_000_000):
            out.write(rng.bytes(100 * min(1_000_000, count - start)))


def write_edges(path: Path, rng: np.random.Generator, count: int) -> None:
    """An R-MAT graph with Graph500's parameters, one tab-separated edge a line."""
    bits = int(np.log2(count / 16))
    source, target = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for _ in range(bits):
        quadrant = np.searchsorted([0.57, 0.76, 0.95], rng.random(count))
        source, target = source * 2 + quadrant // 2, target * 2 + quadrant % 2
    names = rng.permutation(1 << bits)
    options = csv.WriteOptions(include_header=False, delimiter="\t")
    csv.write_csv(pa.table({"source": names[source], "target": names[target]}), path, options)


def write_points(path: Path, rng: np.random.Generator, count: int) -> None:
    """32 overlapping clusters in 32 dimensions, with noisy linear labels. Spark's copy goes beside `path`."""
    features = rng.normal(0, 1, (32, 32))[rng.integers(0, 32, count)] + rng.normal(0, 1, (count, 32))
    labels = (features @ rng.normal(0, 1, 32) + rng.logistic(0, 2, count) > 0).astype(np.float64)
    rows = pa.table({"features": pa.FixedSizeListArray.from_arrays(features.ravel(), 32), "label": labels})
    parquet.write_table(rows, path.with_suffix(".parquet"), row_group_size=125_000)
    with h5py.File(path, "w") as out:
        out["features"], out["labels"] = features, labels


def write_values(path: Path, rng: np.random.Generator, count: int) -> None:
    """A random walk in steps of 1/1024, so that sums do not depend on their order; plain and compressed."""
    chunk = min(2**17, count)
    with h5py.File(path, "w") as out:
        plain = out.create_dataset("contiguous", (count,), "f8")
        compressed = out.create_dataset("gzip", (count,), "f8", chunks=(chunk,), compression=4, shuffle=True)
        for start in range(0, count, chunk):
            walk = np.cumsum(rng.integers(-1000, 1001, min(chunk, count - start))) / 1024
            plain[start : start + chunk] = compressed[start : start + chunk] = walk


def write_sales(path: Path, rng: np.random.Generator, count: int) -> None:
    """A CSV file of an integer, a date, a price and a quoted note."""
    notes = pa.array(["paid", "paid in full, by card", 'marked "fragile"', "to be collected from the northern depot"])
    days = pa.array(rng.integers(18_000, 20_000, count, np.int32)).cast(pa.date32())
    prices = rng.integers(0, 10**6, count) / 100
    columns = {"id": np.arange(count), "day": days, "price": prices, "note": notes.take(rng.integers(0, 4, count))}
    csv.write_csv(pa.table(columns), path)


def make_missing_inputs(folder: Path, scale: float) -> None:
    """Fills `folder` unless it has the inputs already. Raises ValueError if those are of another scale."""
    records = folder / "records.bin"
    record_count = int(10_000_000 * scale)
    if records.exists() and records.stat().st_size != 100 * record_count:
        raise ValueError(f"{folder} holds inputs of another scale than {scale}")
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(SEED)
    for path, write, count in (
        (folder / "words.txt", write_words, int(6_000_000 * scale)),
        (records, write_records, record_count),
        (folder / "edges.txt", write_edges, int(2**24 * scale)),
        (folder / "points.h5", write_points, int(2_000_000 * scale)),
        (folder / "values.h5", write_values, int(2**28 * scale)),
        (folder / "sales.csv", write_sales, int(10_000_000 * scale)),
    ):
        if not path.exists():
            unfinished = path.with_suffix(".unfinished")
            write(unfinished, rng, count)
            unfinished.rename(path)
