#!/usr/bin/env python3
"""Arithmetic, casts, comparisons and conditions on columns of awkward values agree with Python's exact fractions."""

import json
import math
import operator
import random
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

Cell = Fraction | int | bool | None
Meaning = Callable[[Cell, Cell], Cell]

ROWS = 60
rng = random.Random(7)


@dataclass(frozen=True)
class Number:
    """An integer type of so many bits, or a decimal type."""

    bits: int = 0
    precision: int = 0
    scale: int = 0

    def __str__(self) -> str:
        names = {8: "tinyint", 16: "smallint", 32: "int", 64: "bigint"}
        return names.get(self.bits, f"decimal({self.precision},{self.scale})")

    def range(self) -> tuple[int, int]:
        if self.bits:
            return -(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1
        return 1 - 10**self.precision, 10**self.precision - 1

    def draw(self, tame: bool) -> Fraction:
        """Tame values neither overflow nor divide by zero, so that a whole batch stays in the tight loops."""
        least, most = self.range()
        if tame:
            unscaled = rng.randint(2, min(math.isqrt(most), 10**9)) * rng.choice([-1, 1])
        elif rng.random() < 0.3:
            unscaled = rng.choice([least, most, 0, 1, -1, 5])
        else:
            unscaled = rng.randint(least, most) // 10 ** rng.randrange(len(str(most)))
        return Fraction(unscaled, 10**self.scale)

    def text(self, value: Cell) -> str | None:
        """Rounded half up, or None if it does not fit."""
        if value is None:
            return None
        magnitude = math.floor(abs(value) * 10**self.scale + Fraction(1, 2))
        least, most = self.range()
        if not least <= (-magnitude if value < 0 else magnitude) <= most:
            return None
        whole, fraction = divmod(magnitude, 10**self.scale)
        return "-" * (value < 0 < magnitude) + str(whole) + f".{fraction:0{self.scale}}" * (self.scale > 0)

    def literal(self, value: Cell) -> str:
        return f"cast({'null' if value is None else repr(self.text(value))} as {self})"


INTEGERS = [Number(bits) for bits in (8, 16, 32, 64)]
DECIMALS = [Number(0, *digits) for digits in [(5, 2), (9, 0), (15, 2), (18, 2), (18, 18), (31, 2), (38, 0), (38, 18)]]
BY_NAME = {str(number): number for number in INTEGERS}


def shown(value: Cell, type_name: str) -> str | None:
    if value is None or type_name == "boolean":
        return None if value is None else str(value).lower()
    return (BY_NAME.get(type_name) or Number(0, *map(int, type_name[8:-1].split(",")))).text(value)


def strict(compute: Meaning) -> Meaning:
    return lambda a, b: None if a is None or b is None else compute(a, b)


def remainder(a: Fraction, b: Fraction) -> Cell:
    return a - b * math.trunc(a / b) if b else None


def operations(left: Number, right: Number) -> Iterator[tuple[str, Meaning]]:
    """SQL of {a} and {b}, with what it means."""
    yield "try_add({a}, {b})", strict(operator.add)
    yield "try_subtract({a}, {b})", strict(operator.sub)
    yield "try_multiply({a}, {b})", strict(operator.mul)
    yield "try_mod({a}, {b})", strict(remainder)
    yield f"try_cast({{a}} as {right})", lambda a, _: math.trunc(a) if a and right.bits else a
    if left.bits:
        yield "if({b} > 0, {a} div {b}, null)", strict(lambda a, b: math.trunc(a / b) if b > 0 else None)
        yield "if({b} > 0, pmod({a}, {b}), null)", strict(lambda a, b: a % b if b > 0 else None)
    else:
        yield "try_divide({a}, {b})", strict(lambda a, b: a / b if b else None)
    if left.bits or left == right:
        for symbol, relation in [("=", operator.eq), ("<", operator.lt), (">=", operator.ge), (">", operator.gt)]:
            yield f"{{a}} {symbol} {{b}}", strict(relation)
        yield "coalesce({a}, {b})", lambda a, b: b if a is None else a
        yield "greatest({a}, {b})", lambda a, b: max((x for x in (a, b) if x is not None), default=None)
        yield "{b} is not null and {b} > 0 and {a} % {b} > 1", lambda a, b: bool(b and b > 0) and above_one(a, b)


def above_one(a: Cell, b: Fraction) -> Cell:
    return None if a is None else remainder(a, b) > 1


def make_check(left: Number, right: Number, tame: bool) -> tuple[str, list[str], list[list[Cell]], list[list[Cell]]]:
    """A query, its columns, its input, and the values that each column should have."""
    rows = [[None if rng.random() < 0.1 else number.draw(tame) for number in (left, right)] for _ in range(ROWS)]
    x, y = left.draw(tame), abs(right.draw(True))
    columns, expected = [], []
    for sql, meaning in operations(left, right):
        columns += [
            sql.format(a="a", b="b"),
            sql.format(a="a", b=right.literal(y)),
            sql.format(a=left.literal(x), b="b"),
        ]
        expected += [
            [meaning(a, b) for a, b in rows],
            [meaning(a, y) for a, _ in rows],
            [meaning(x, b) for _, b in rows],
        ]
    values = ", ".join(f"({i}, {left.literal(a)}, {right.literal(b)})" for i, (a, b) in enumerate(rows))
    return f"select {', '.join(columns)}, i from values {values} t(i, a, b)", columns, rows, expected


def main() -> None:
    pairs = [(number, number) for number in INTEGERS + DECIMALS] + [(INTEGERS[3], INTEGERS[2]), tuple(INTEGERS[1:3])]
    pairs += [(left, right) for left in DECIMALS for right in rng.sample(DECIMALS, 3)]
    checks = [make_check(left, right, tame) for left, right in pairs for tame in (True, False)]
    script = "".join(f"{check[0]};\n" for check in checks)
    command = ["sluice", "sql", "-n", "1", "--format", "json"]
    replies = subprocess.run(command, input=script, text=True, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    compared = 0
    for (_, columns, rows, expected), reply in zip(checks, map(json.loads, replies), strict=True):
        assert len(reply["rows"]) == ROWS, reply
        for *found, index in reply["rows"]:
            for sql, column, got, values in zip(columns, reply["columns"], found, expected, strict=False):
                want = shown(values[int(index)], column["type"])
                assert got == want, f"{sql} of {rows[int(index)]} is {got}, and should be {want}"
                compared += 1
    print(f"{compared} values agree")


if __name__ == "__main__":
    main()
