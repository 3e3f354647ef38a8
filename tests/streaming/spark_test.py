"""Each batch of a streaming query gives Spark's rows, watermark, late rows and state. Arguments name queries."""

import json
import sys
import tempfile
from pathlib import Path

import event_streams

from harness import session


def comparable(name, answer):
    # Spark keeps no row of a semi join's left side that has a match when it arrives.
    if name == "semi" and answer != "refused":
        return answer | {"batches": [batch | {"state": None} for batch in answer["batches"]]}
    return answer


recorded = [json.loads(line) for line in Path(__file__).with_name("spark_answers.jsonl").read_text().splitlines()]
assert [(name, mode) for name, mode, _ in recorded] == event_streams.CASES, "run record_spark.py"
failures = 0
for ranks in (1, 3):
    with session(ranks, 1) as spark, tempfile.TemporaryDirectory() as folder:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        for name, mode, expected in recorded:
            if sys.argv[1:] and name not in sys.argv[1:]:
                continue
            found = event_streams.run(spark, Path(folder), name, mode)
            if comparable(name, found) != comparable(name, expected):
                failures += 1
                print(f"{name}, in {mode} mode on {ranks} ranks:\n  Spark:  {expected}\n  Sluice: {found}", flush=True)
sys.exit(1 if failures else 0)
