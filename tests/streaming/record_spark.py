"""Records what Spark makes of event_streams.py, for spark_test.py. Run it in the peers' environment.

Given names of queries, it records only those again.
"""

import json
import sys
import tempfile
from pathlib import Path

import event_streams
from pyspark.sql import SparkSession

SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.streaming.checkpoint.fileChecksum.enabled": "false",
    "spark.sql.streaming.checkpointFileManagerClass": (
        "org.apache.spark.sql.execution.streaming.checkpointing.FileSystemBasedCheckpointFileManager"
    ),
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.log.level": "OFF",
}

path = Path(__file__).with_name("spark_answers.jsonl")
known = {(name, mode): answer for name, mode, answer in map(json.loads, path.open())} if sys.argv[1:] else {}
spark = SparkSession.builder.master("local[1]").config(map=SETTINGS).getOrCreate()
with tempfile.TemporaryDirectory() as folder, path.open("w", buffering=1) as answers:
    for name, mode in event_streams.CASES:
        if name in sys.argv[1:] or (name, mode) not in known:
            known[name, mode] = event_streams.run(spark, Path(folder), name, mode)
        print(json.dumps([name, mode, known[name, mode]], separators=(",", ":")), file=answers)
