"""DuckDB's and Polars's side of the benchmark. Prints one JSON line a run."""

import argparse
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl

MULTIPLIER = 2654435761
UNUSED_SEPARATOR = "\x01"  # so that a CSV reader gives whole lines


@dataclass
class Inputs:
    folder: Path
    scale: float

    def millions(self, count: int) -> int:
        return int(count * 1_000_000 * self.scale)


class DuckDb(Inputs):
    def wordcount(self) -> int:
        return self.value(
            """SELECT count(*), sum(n) FROM (
                 SELECT word, count(*) AS n FROM (
                   SELECT unnest(string_split(line, ' ')) AS word
                   FROM read_csv(?, columns = {line: 'VARCHAR'}, delim = ?, quote = '', auto_detect = false))
                 GROUP BY word)""",
            str(self.folder / "words.txt"),
            UNUSED_SEPARATOR,
        )

    def reduce(self) -> int:
        return self.value(f"SELECT max(total) FROM (SELECT sum(v) AS total FROM {self.pairs(50)} GROUP BY k)")

    def join(self) -> int:
        return self.value(f"SELECT sum(xor(a.v, b.v)) FROM {self.pairs(20)} a JOIN {self.pairs(5)} b USING (k)")

    shuffled_join = join

    def skewed_join(self) -> int:
        facts = f"(SELECT k * (v % 2) AS k, v FROM {self.pairs(20)})"
        return self.value(f"SELECT sum(xor(a.v, b.v)) FROM {facts} a JOIN {self.pairs(5)} b USING (k)")

    def sort(self) -> int:
        return self.value(f"SELECT v FROM {self.pairs(20)} ORDER BY k, v OFFSET {self.millions(20) - 1}")

    def window(self) -> int:
        running = f"SELECT sum(v) OVER (PARTITION BY k % 100000 ORDER BY v) AS running FROM {self.pairs(20)}"
        return self.value(f"SELECT sum(running::BIGINT % 1000) FROM ({running})")

    def csv(self) -> int:
        return self.value(
            """SELECT sum(id + day(day) + floor(price)::BIGINT + length(note)) FROM read_csv(?, header = true,
                 auto_detect = false, quote = '"', escape = '"',
                 columns = {id: 'BIGINT', day: 'DATE', price: 'DOUBLE', note: 'VARCHAR'})""",
            str(self.folder / "sales.csv"),
        )

    def pairs(self, millions: int) -> str:
        key = f"range * {MULTIPLIER} % {self.millions(5)}"
        return f"(SELECT {key} AS k, range AS v FROM range({self.millions(millions)}))"

    @staticmethod
    def value(query: str, *parameters: str) -> int:
        with duckdb.connect(config={"threads": len(os.sched_getaffinity(0))}) as database:
            database.execute("SET enable_progress_bar = false")
            return int(database.execute(query, parameters).fetchall()[0][0])


class Polars(Inputs):
    def wordcount(self) -> int:
        lines = pl.scan_csv(
            self.folder / "words.txt",
            has_header=False,
            separator=UNUSED_SEPARATOR,
            quote_char=None,
            schema={"line": pl.String},
        )
        counts = lines.select(word=pl.col("line").str.split(" ")).explode("word").group_by("word").len("n")
        return self.value(counts.select(pl.len(), pl.sum("n")))

    def reduce(self) -> int:
        return self.value(self.pairs(50).group_by("k").agg(pl.sum("v")).select(pl.max("v")))

    def join(self) -> int:
        joined = self.pairs(20).join(self.pairs(5), on="k")
        return self.value(joined.select(pl.col("v").xor(pl.col("v_right")).sum()))

    def pairs(self, millions: int) -> pl.LazyFrame:
        values = pl.select(v=pl.int_range(self.millions(millions)), eager=False)
        return values.with_columns(k=pl.col("v") * MULTIPLIER % self.millions(5))

    @staticmethod
    def value(query: pl.LazyFrame) -> int:
        return int(query.collect(engine="streaming").item(0, 0))


def main() -> None:
    engines = {"duckdb": DuckDb, "polars": Polars}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=engines)
    parser.add_argument("folder", type=Path)
    parser.add_argument("scale", type=float)
    parser.add_argument("runs", type=int)
    parser.add_argument("workloads", nargs="+")
    args = parser.parse_args()
    engine = engines[args.engine](args.folder, args.scale)
    for workload in args.workloads:
        for _ in range(args.runs):
            start = time.perf_counter()
            result = getattr(engine, workload.removesuffix("-df").replace("-", "_"))()
            seconds = time.perf_counter() - start
            print(json.dumps({"engine": args.engine, "workload": workload, "seconds": seconds, "result": result}))


if __name__ == "__main__":
    main()
