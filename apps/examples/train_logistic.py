"""Data-parallel logistic regression in a barrier stage.

Each member keeps its partition in memory. In every round it works out the gradient and the Hessian of its own rows, the
members add them up, and all take the same Newton step. The driver has no part in that.

    sluice run -n 2 --slots 2 train_logistic.py --members 4 [--input TABLE.parquet]
"""

import argparse
import base64
import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pyspark import BarrierTaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf

PENALTY = 1.0
MOST_ROUNDS = 50
TOLERANCE = 1e-10


def all_sum(context: BarrierTaskContext, values: np.ndarray) -> np.ndarray:
    """Every member adds in the same order, so all get the same bits."""
    messages = context.allGather(base64.b64encode(values.tobytes()).decode())
    parts = [np.frombuffer(base64.b64decode(message)) for message in messages]
    return np.sum(parts, axis=0).reshape(values.shape)


def fit(table: DataFrame, members: int) -> list[float]:
    """The intercept, and then a weight for each column but `label`."""
    features = [name for name in table.columns if name != "label"]

    def train(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        context = BarrierTaskContext.get()
        parts = [batch[["label", *features]].to_numpy(np.float64) for batch in batches]
        x = np.vstack([np.empty((0, 1 + len(features))), *parts])  # a member may have no rows
        y = x[:, 0].copy()
        x[:, 0] = 1

        weights = np.zeros(x.shape[1])
        for _ in range(MOST_ROUNDS):
            p = (1 + np.tanh(x @ weights / 2)) / 2
            totals = all_sum(context, np.vstack([x.T @ (p - y), (x.T * (p * (1 - p))) @ x]))
            step = np.linalg.solve(totals[1:] + PENALTY * np.eye(len(weights)), totals[0] + PENALTY * weights)
            weights -= step
            if np.abs(step).max() < TOLERANCE:
                break
        if context.partitionId() == 0:
            yield pd.DataFrame({"weight": weights})

    fitted = table.repartition(members).mapInPandas(train, "weight double", barrier=True)
    return [row.weight for row in fitted.collect()]


def made_up_table(spark: SparkSession) -> DataFrame:
    """Its true intercept is 0.5, and its weights are 2 and -1."""
    points = spark.range(1_000_000).select(sf.randn(1).alias("a"), sf.randn(2).alias("b"))
    chance = 1 / (1 + sf.exp(-(0.5 + 2 * points.a - points.b)))
    return points.withColumn("label", (sf.rand(3) < chance).cast("int"))


def main() -> None:
    parser = argparse.ArgumentParser(description="Fits a logistic regression, and prints its weights as JSON.")
    parser.add_argument("--input", help="Parquet, with a `label` of 0 or 1 and numeric features; by default made up")
    parser.add_argument("--members", type=int, default=2, help="at most the number of slots")
    arguments = parser.parse_args()
    spark = SparkSession.builder.getOrCreate()
    table = spark.read.parquet(arguments.input) if arguments.input else made_up_table(spark)
    print(json.dumps(fit(table, arguments.members)))


if __name__ == "__main__":
    main()
