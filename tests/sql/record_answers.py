"""Records Spark's answers to cases/NAME.sql as cases/NAME.jsonl, for sql_cases.py. Run it in the peers' environment."""

import json
import re
import sys
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.log.level": "OFF",
}


def is_ordered(statement):
    outermost = re.sub(r"'[^']*'", "", statement)
    while (shorter := re.sub(r"\([^()]*\)", "", outermost)) != outermost:
        outermost = shorter
    return re.search(r"\border\s+by\b", outermost, re.IGNORECASE) is not None


def answer(spark, statement):
    case = {
        "sql": statement,
        "kind": "rows",
        "ordered": is_ordered(statement),
        "columns": [],
        "rows": [],
        "error": None,
    }
    try:
        frame = spark.sql(statement)
        if re.match(r"(create|drop|set|reset|insert|cache|use)\b", statement, re.IGNORECASE):
            return case | {"kind": "setup"}
        names = [f"c{index}" for index in range(len(frame.columns))]
        rows = frame.toDF(*names).selectExpr(*(f"CAST({name} AS STRING)" for name in names)).collect()
        columns = [{"name": field.name, "type": field.dataType.simpleString()} for field in frame.schema]
        return case | {"columns": columns, "rows": [list(row) for row in rows]}
    except Exception as error:
        return case | {"kind": "error", "error": error.getCondition() if isinstance(error, PySparkException) else None}


spark = SparkSession.builder.master("local[1]").config(map=SETTINGS).getOrCreate()
for path in map(Path, sys.argv[1:] or sorted(Path(__file__).with_name("cases").glob("*.sql"))):
    session = spark.newSession()
    text = re.sub(r"^--.*\n", "", path.read_text(), flags=re.MULTILINE)
    statements = [statement.strip() for statement in text.split(";\n") if statement.strip()]
    cases = [{"id": f"{path.stem}/{n}"} | answer(session, statement) for n, statement in enumerate(statements, 1)]
    path.with_suffix(".jsonl").write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases))
