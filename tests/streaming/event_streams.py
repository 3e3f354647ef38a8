"""Streaming queries over seeded random events, a file a batch. Spark and Sluice both run them, through PySpark."""

import datetime
import itertools
import json
import os
import random

from pyspark.errors import PySparkException
from pyspark.sql import functions as F

BATCHES = 6
START = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)


def write_events(folder, seed):
    """Batches advance by 10 s. Some rows are late, some lie on a bound, some have nulls, and one batch is empty."""
    draw = random.Random(seed)
    folder.mkdir(parents=True)
    empty = draw.randrange(2, BATCHES - 1)
    for batch in range(BATCHES):
        lines = []
        for row in range(0 if batch == empty else draw.randint(6, 12)):
            seconds = 60 + 10 * batch + draw.randrange(10) - (draw.randrange(40) if draw.random() < 0.35 else 0)
            time = START + datetime.timedelta(seconds=seconds, microseconds=draw.choice([0, 0, 0, 1, 999, 500_250]))
            event = {"k": draw.choice("abc"), "t": time.isoformat(), "v": draw.randrange(10)}
            present = {name: value for name, value in event.items() if draw.random() > 0.06}
            lines.append(json.dumps(present | {"id": 100 * batch + row}) + "\n")
        path = folder / f"{batch}.json"
        path.write_text("".join(lines))
        os.utime(path, (1_700_000_000 + batch, 1_700_000_000 + batch))


def marked(events, delay="5 seconds"):
    return events.withWatermark("t", delay)


def windows(events, *spacing):
    return marked(events).groupBy(F.window("t", *spacing), "k").agg(F.count("*").alias("n"), F.sum("v").alias("s"))


def sessions(events, gap):
    return marked(events).groupBy("k", F.session_window("t", gap)).agg(F.count("*"), F.max("v"))


def other(events):
    return marked(events, "8 seconds").toDF("k2", "t2", "v2", "id2")


def within_range(a, b, how, more="true"):
    """`more` has no inequality, which Spark would take for a bound on the event time."""
    return marked(a).join(
        other(b), F.expr(f"k = k2 AND t2 >= t - INTERVAL 3 SECONDS AND t2 < t + INTERVAL 6 SECONDS AND {more}"), how
    )


def keyed(events):
    """With no null keys, which Spark's full join of streams would match with each other."""
    return events.fillna("d", "k")


def by_window(a, b, how):
    left = marked(keyed(a)).select("k", "id", F.window("t", "10 seconds"))
    return left.join(other(b).select(F.col("k2").alias("k"), "id2", F.window("t2", "10 seconds")), ["k", "window"], how)


def table(events):
    return events.sparkSession.sql("SELECT * FROM VALUES ('a', 1), ('a', 2), ('b', 3) AS names(k, n)")


def many_functions(events):
    calls = "avg(v) min(t) max(k) first(v) last(v,true) round(stddev(v),6) sort_array(collect_set(v)) max_by(v,id)"
    return events.groupBy("k").agg(*map(F.expr, calls.split()), F.median("v"), F.sum(F.col("v").cast("decimal(20,2)")))


# By name: the output modes, and the query of two streams.
QUERIES = {
    "stateless": ("append", lambda a, b: a.where("v > 2").union(b).select("id", F.explode(F.array("v", "id")))),
    "global": ("update complete append", lambda a, b: a.agg(F.count("*"), F.sum("v"))),
    "functions": ("update", lambda a, b: many_functions(a)),
    "top": ("complete update", lambda a, b: a.groupBy("k").count().orderBy(F.desc("count"), "k").limit(2)),
    "tumbling": ("append update complete", lambda a, b: windows(a, "10 seconds")),
    "sliding": ("append update", lambda a, b: windows(a, "10 seconds", "4 seconds", "1 second")),
    "panes": ("append", lambda a, b: windows(a, "15 seconds", "5 seconds")),
    "instants": ("append", lambda a, b: marked(a, "1500 microseconds").groupBy(F.col("t").alias("at")).count()),
    "filtered": ("append", lambda a, b: marked(a).where("v < 4").groupBy(F.window("t", "5 seconds")).count()),
    "two watermarks": (
        "update",
        lambda a, b: marked(a).union(marked(b, "15 seconds")).groupBy(F.window("t", "10 seconds")).count(),
    ),
    "windows of windows": (
        "append update",
        lambda a, b: windows(a, "5 seconds").groupBy(F.window("window", "15 seconds")).sum("n"),
    ),
    "window_time": (
        "append",
        lambda a, b: windows(a, "5 seconds").groupBy(F.window(F.window_time("window"), "10 seconds"), "k").max("s"),
    ),
    "sessions": ("append complete update", lambda a, b: sessions(a, "4 seconds")),
    "sessions by row": (
        "append",
        lambda a, b: sessions(a, F.when(F.col("v") > 6, "12 seconds").when(F.col("v") > 0, "2 seconds")),
    ),
    "distinct": ("append complete", lambda a, b: a.select("k", "v").distinct()),
    "duplicates by time": (
        "append",
        lambda a, b: marked(a.withColumn("t", F.date_trunc("second", "t"))).dropDuplicates(["t"]),
    ),
    "duplicates by key": ("update", lambda a, b: marked(a).dropDuplicates(["k", "v"])),
    "duplicates within": ("append", lambda a, b: marked(a).dropDuplicatesWithinWatermark(["k"]).select("id")),
    "duplicates counted": (
        "append",
        lambda a, b: marked(a).dropDuplicatesWithinWatermark(["v"]).groupBy(F.window("t", "10 seconds")).count(),
    ),
    "limit": ("append update", lambda a, b: a.limit(15).select(F.lit(1))),
    "table": ("append", lambda a, b: a.join(table(a), "k", "left").join(table(a).where("n = 3"), "k", "anti")),
    "inner for ever": ("append update", lambda a, b: a.join(b.select("k", "v", F.col("id").alias("id2")), ["k", "v"])),
    "inner": ("append", lambda a, b: within_range(a, b, "inner")),
    "left": ("append", lambda a, b: within_range(a, b, "left", "v % 4 != 0 AND v2 != 9")),
    "right": ("append", lambda a, b: within_range(a, b, "right")),
    "full": ("append", lambda a, b: within_range(keyed(a), b, "full", "v2 % 4 != 0")),
    "semi": ("append", lambda a, b: within_range(a, b, "semi")),
    "full by window": ("append", lambda a, b: by_window(a, b, "full")),
    "joined and counted": (
        "append",
        lambda a, b: within_range(a, b, "left").groupBy(F.window("t", "10 seconds")).count(),
    ),
    "counted and joined": (
        "append",
        lambda a, b: windows(a, "10 seconds").join(windows(b, "10 seconds"), ["window", "k"]).toDF(*"wkabcd"),
    ),
    # These cannot run in any mode.
    "sorted": ("append", lambda a, b: a.orderBy("t")),
    "distinct count": ("update", lambda a, b: a.groupBy("k").agg(F.count_distinct("v"))),
    "no watermark": ("append", lambda a, b: a.groupBy(F.window("t", "5 seconds")).count()),
    "ranked": ("append", lambda a, b: a.selectExpr("rank() OVER (ORDER BY t)")),
    "anti": ("append", lambda a, b: within_range(a, b, "anti")),
    "left for ever": ("append", lambda a, b: marked(a).join(other(b), F.expr("k = k2"), "left")),
    "table kept": ("append", lambda a, b: table(a).join(a, "k", "left")),
    "union with a table": ("append", lambda a, b: a.select("k").union(table(a).select("k"))),
}

CASES = [(name, mode) for name, (modes, _) in QUERIES.items() for mode in modes.split()]


def run(spark, folder, name, mode):
    """What each batch did, and the rows of those that wrote any. Complete mode shows only the last rows."""
    folder = folder / f"{name} {mode}".replace(" ", "_")
    streams = []
    for side in "ab":
        write_events(folder / side, f"{name} {side}")
        reader = spark.readStream.schema("k STRING, t TIMESTAMP, v INT, id INT").option("maxFilesPerTrigger", 1)
        streams.append(reader.json(str(folder / side)))
    try:
        frame = QUERIES[name][1](*streams)
        text = F.concat_ws(
            "|", *(F.coalesce(frame[i].cast("string"), F.lit("null")) for i in range(len(frame.columns)))
        )
        writer = frame.select(F.current_timestamp().cast("string").alias("batch"), text.alias("text")).writeStream
        writer = writer.format("memory").queryName(folder.name + "_rows").outputMode(mode).trigger(availableNow=True)
        query = writer.option("checkpointLocation", str(folder / "checkpoint")).start()
    except PySparkException:
        return "refused"
    if not query.awaitTermination(600):
        raise TimeoutError(f"{name} in {mode} mode has not ended")
    batches = [
        {
            "watermark": progress.get("eventTime", {}).get("watermark", "")[11:],
            "written": progress["sink"]["numOutputRows"],
            "late": [operator["numRowsDroppedByWatermark"] for operator in progress["stateOperators"]],
            "state": [operator["numRowsTotal"] for operator in progress["stateOperators"]],
        }
        for progress in (json.loads(each.json) for each in query.recentProgress)
    ]
    rows = sorted(
        (row.batch, row.text.replace("2024-01-01 00:", "")) for row in spark.table(folder.name + "_rows").collect()
    )
    return {
        "batches": batches,
        "rows": [[text for _, text in batch] for _, batch in itertools.groupby(rows, lambda row: row[0])],
    }
