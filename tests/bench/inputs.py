"""Writes the files that Sluice and its peers all read."""

from pathlib import Path

import numpy as np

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


def make_missing_inputs(folder: Path, scale: float) -> None:
    """Fills `folder` unless it has the inputs already. Raises ValueError if those are of another scale."""
    words, records = folder / "words.txt", folder / "records.bin"
    record_count = int(10_000_000 * scale)
    if records.exists() and records.stat().st_size != 100 * record_count:
        raise ValueError(f"{folder} holds inputs of another scale than {scale}")
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(SEED)
    for path, write, count in (words, write_words, int(6_000_000 * scale)), (records, write_records, record_count):
        if not path.exists():
            unfinished = path.with_suffix(".unfinished")
            write(unfinished, rng, count)
            unfinished.rename(path)
