"""Evaluates the lines of dataframe_cases.txt, whose schemas, rows and errors are compared with Spark's.

`dataframe_cases.py URL` records the answers of the server at URL, which must be Spark's, in dataframe_cases.jsonl.
"""

import datetime
import decimal
import json
import pathlib
import sys
import warnings

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession, Window, functions, types

ANSWERS = pathlib.Path(__file__).with_suffix(".jsonl")
CASES = ANSWERS.with_suffix(".txt").read_text().splitlines()


def fixtures(spark):
    people = spark.createDataFrame(
        [("Ann", 2, 80.5), ("Bob", 30, None), ("Cy", None, float("nan")), (None, 41, 170.0)],
        "name string, age int, height double",
    )
    return {
        "spark": spark,
        "F": functions,
        "T": types,
        "W": Window,
        "Decimal": decimal.Decimal,
        "datetime": datetime,
        "people": people,
        "adults": people.filter(people.age > 17),
        "pets": spark.createDataFrame(
            [("Ann", "cat", 3), ("Ann", "dog", 2), ("Ann", None, 5), ("Dee", "eel", 30)], ["owner", "kind", "age"]
        ),
        "nested": spark.createDataFrame(
            [(1, (1, (2, 3)), [1, None], {"k": b"v"}), (2, None, [5], {"k": None}), (3, (None, None), None, None)],
            "id int, s struct<a:int,t:struct<x:int,y:int>>, list array<int>, map map<string,binary>",
        ),
        "odd": spark.createDataFrame(
            [("日本語のテキスト" * 3, b"\x00\xff", 1e10), ("a\tb\n😀 é", None, -0.0), ("😀" * 11, b"", None)],
            ["a rather long name\tfor a column", "b", "数"],
        ),
    }


def answer(case, names):
    warnings.simplefilter("ignore")
    try:
        result = eval(case, names)
        if not hasattr(result, "schema"):
            return {"value": repr(result)}
        return {
            "schema": result.schema.jsonValue()["fields"],
            "rows": sorted(repr(tuple(row)) for row in result.collect()),
        }
    except PySparkException as error:
        return {"error": (error.getCondition() or "").split(".")[0]}


def recorded():
    return {entry.pop("case"): entry for entry in map(json.loads, ANSWERS.read_text().splitlines())}


if __name__ == "__main__":
    known = fixtures(SparkSession.builder.remote(sys.argv[1]).getOrCreate())
    ANSWERS.write_text("".join(json.dumps({"case": case} | answer(case, known)) + "\n" for case in CASES))
