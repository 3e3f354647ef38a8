"""Calls that only a DataFrame makes, on several ranks. PySpark's doctests cover the rest."""

import functools
import math
import operator

from pyspark.sql import Window
from pyspark.sql import functions as F

import harness

with harness.session(ranks=3, slots=1) as spark:
    numbers = spark.range(1, 41, 1, 7)

    factor = F.when(F.col("id") % 4 != 3, F.col("id") / 8)
    products = dict(numbers.groupBy(F.col("id") % 4).agg(F.product(factor)).collect())
    assert products.pop(3) is None
    assert len(products) == 3
    for key, product in products.items():
        assert math.isclose(product, math.prod(n / 8 for n in range(1, 41) if n % 4 == key))

    by_id = Window.orderBy("id")
    rows = numbers.select(
        "id",
        F.product("id").over(by_id.rowsBetween(-2, 0)),
        F.nth_value(F.when(F.col("id") % 5 == 0, F.col("id")), 2, ignoreNulls=True).over(by_id),
    )
    assert sorted(map(tuple, rows.collect())) == [
        (n, math.prod(range(max(1, n - 2), n + 1)), 10 if n >= 10 else None) for n in range(1, 41)
    ]

    assert numbers.where(functools.reduce(operator.or_, (F.col("id") == n for n in range(0, 60, 3)))).count() == 13

    # As Spark 4.1 names and declares them.
    named = numbers.select(-F.col("id"), F.col("id") / 2, F.when(F.col("id") > 1, 1).otherwise(None))
    assert [(field.name, field.nullable) for field in named.schema] == [
        ("negative(id)", False),
        ("(id / 2)", True),
        ("CASE WHEN (id > 1) THEN 1 ELSE NULL END", True),
    ]
