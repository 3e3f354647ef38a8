"""Windows and aggregates agree with DuckDB's, over partitions from one row to many batches, in memory and spilled."""

import duckdb

from answers import as_text, difference, run_sluice

ROWS = 50_000
TABLE = """CREATE TEMPORARY VIEW t AS SELECT id,
    CASE WHEN id < 5000 THEN id * id % 1999 WHEN id < 9000 THEN NULL ELSE -1 END AS p,
    CASE WHEN id % 53 = 0 THEN NULL WHEN id BETWEEN 20000 AND 30000 THEN 7 ELSE id * 31 % 9973 END AS o,
    CASE WHEN id % 3 = 0 OR id BETWEEN 12000 AND 22000 THEN NULL ELSE id * 7919 % 1009 - 500 END AS v,
    CASE WHEN id % 5 > 0 THEN repeat('x', CAST(id % 20 AS INT)) || CAST(id * 13 % 1000 AS STRING) END AS s
  FROM range({rows}) AS r(id)"""

BY_ID = "PARTITION BY p ORDER BY id"
BY_KEY = "PARTITION BY p ORDER BY o NULLS FIRST"
FRAMES = [
    "PARTITION BY p",
    f"{BY_ID} ROWS UNBOUNDED PRECEDING",
    f"{BY_ID} ROWS BETWEEN 2 PRECEDING AND 3 FOLLOWING",
    f"{BY_ID} ROWS BETWEEN 13000 PRECEDING AND 4097 PRECEDING",
    f"{BY_ID} ROWS BETWEEN 5 FOLLOWING AND UNBOUNDED FOLLOWING",
    BY_KEY,
    f"{BY_KEY} RANGE BETWEEN 3 PRECEDING AND CURRENT ROW",
    "PARTITION BY p ORDER BY o DESC NULLS LAST RANGE BETWEEN 2 FOLLOWING AND 3000 FOLLOWING",
]
# Each is spelt for Sluice, and then for DuckDB if that differs.
AGGREGATES = ["count(*)", "count(s)", "sum(v)", "avg(v)", "min(v)", "bit_xor(v)", "var_pop(v)", "max(s)"]
IN_ORDER = [
    "first_value(v)",
    ("last_value(s) IGNORE NULLS", "last_value(s IGNORE NULLS)"),
    "nth_value(s, 3)",
    ("nth_value(v, 4100) IGNORE NULLS", "nth_value(v, 4100 IGNORE NULLS)"),
]
NEIGHBOURS = [
    *("row_number()", "ntile(7)", "lag(s)", "lead(v, 9000, id)"),
    ("lag(v, 2) IGNORE NULLS", "lag(v, 2 IGNORE NULLS)"),
    ("lead(s, 5000) IGNORE NULLS", "lead(s, 5000 IGNORE NULLS)"),
]
GROUPED = [
    *AGGREGATES,
    *(
        "sum(v * 10000000000000)",
        "sum(CAST(v AS DECIMAL(25, 3)))",
        "sum(CAST(v AS DOUBLE))",
        "min(s)",
        "max_by(id, -id)",
    ),
    *("median(v)", "covar_pop(v, id)", "percentile_disc(0.3) WITHIN GROUP (ORDER BY v)"),
    ("size(collect_set(s))", "count(DISTINCT s)"),
    ("listagg(s, ',') WITHIN GROUP (ORDER BY id DESC)", "string_agg(s, ',' ORDER BY id DESC)"),
]


def digest(calls: list, over: str, group: str = "") -> list[str]:
    """For both dialects, a query that weighs each call's results by their rows."""
    queries = []
    for dialect in (0, 1):
        spelt = [call if isinstance(call, str) else call[dialect] for call in calls]
        columns, sums = [], []
        for i, call in enumerate(spelt):
            columns.append(f"{call} {over} AS c{i}")
            is_text = "(s" in call and not call.startswith(("count", "size"))
            value = f"length(c{i}) * 1000 + ascii(right(c{i}, 1))" if is_text else f"c{i}"
            sums += [f"count(c{i})", f"sum(abs(CAST({value} AS DOUBLE) + 0.25) * (n % 97 + 1))"]
        inner = f"SELECT {group or 'id'} AS n, {', '.join(columns)} FROM t {'GROUP BY 1' if group else ''}"
        queries.append(f"SELECT {', '.join(sums)} FROM ({inner})")
    return queries


def check(flags: list[str], rows: int, pairs: list[list[str]]) -> None:
    oracle = duckdb.connect()
    oracle.execute(TABLE.format(rows=rows))
    replies = run_sluice(["sluice", "sql", *flags], [TABLE.format(rows=rows)], [ours for ours, _ in pairs])
    for (ours, theirs), reply in zip(pairs, replies, strict=True):
        fault = difference(reply, as_text(oracle.execute(theirs).fetchall()), ordered=True)
        assert fault is None, f"{ours}\n{fault}"


def main() -> None:
    pairs = [digest(AGGREGATES + (IN_ORDER if BY_ID in frame else []), f"OVER ({frame})") for frame in FRAMES]
    pairs.append(digest(NEIGHBOURS, f"OVER ({BY_ID})"))
    pairs.append(digest(["rank()", "dense_rank()", "percent_rank()", "cume_dist()"], f"OVER ({BY_KEY})"))
    pairs += [digest([("percentile(v, 0.5)", "median(v)")], f"OVER ({FRAMES[i]})") for i in (0, 2, 3, 5)]
    pairs.append(
        digest([("array_max(collect_set(id % 7 + id div 9000) OVER w)", "max(id % 7 + id // 9000) OVER w")], "")
    )
    pairs[-1] = [query[:-1] + f" WINDOW w AS ({FRAMES[3]}))" for query in pairs[-1]]
    pairs += [digest(GROUPED, "", group) for group in ("id * 0", "id % 5", "id % 9001")]
    for ranks in ("1", "3"):
        check(["-n", ranks], ROWS, pairs)

    # One partition that is larger than the memory.
    spilled = [digest(["sum(v)", "max(s)", "count(*)"], f"OVER ({FRAMES[i]})") for i in (0, 3, 5)]
    spilled.append(digest(NEIGHBOURS[:5], f"OVER ({BY_ID})"))
    check(["-n", "1", "--slots", "1", "--memory", "32M"], 14 * ROWS, spilled)
    print(f"{2 * len(pairs) + len(spilled)} queries agree")


if __name__ == "__main__":
    main()
