"""Runs statements through `sluice sql`, and compares its rows with an oracle's."""

import json
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

Row = list[str | None]
Reply = dict[str, Any]


def parquet_views(folder: Path) -> list[str]:
    files = sorted(folder.resolve().glob("*.parquet"))
    return [f"CREATE TEMPORARY VIEW {file.stem} USING parquet OPTIONS (path '{file}')" for file in files]


def run_sluice(
    command: list[str],
    setup: list[str],
    queries: list[str],
    on_reply: Callable[[int, subprocess.Popen], None] = lambda count, process: None,
) -> list[Reply]:
    """A reply for each query. If the process dies, the query that it was at says so, and a new one runs the rest."""
    replies: list[Reply] = []
    while len(replies) < len(queries):
        with tempfile.NamedTemporaryFile("w", suffix=".sql") as script, tempfile.TemporaryFile("w+") as errors:
            script.write("".join(f"{statement}\n;\n" for statement in setup + queries[len(replies) :]))
            script.flush()
            arguments = [*command, "--format", "json", "--keep-going", "-f", script.name]
            with subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, text=True
            ) as process:
                for index, reply in enumerate(json.loads(line) for line in process.stdout if line.startswith("{")):
                    if index >= len(setup):
                        replies.append(reply)
                        on_reply(len(replies), process)
                    elif "error" in reply:
                        raise RuntimeError(f"{setup[index]}: {reply}")
            if len(replies) < len(queries):
                errors.seek(0)
                replies.append({"error": "CRASH", "message": errors.read()[-1000:]})
    return replies


def steps_pass(steps: list[tuple[str, Callable[[Reply], bool]]], ranks: int) -> bool:
    """Runs the statements in one session, and prints those whose replies fail their checks."""
    replies = run_sluice(["sluice", "sql", "-n", str(ranks)], [], [statement for statement, _ in steps])
    failed = [(statement, reply) for (statement, check), reply in zip(steps, replies, strict=True) if not check(reply)]
    for statement, reply in failed:
        print(f"on {ranks} ranks: {statement}\n  {str(reply)[:600]}")
    return not failed


def as_text(rows: Iterable[Iterable[object]]) -> list[Row]:
    """An oracle's rows, spelt as `sluice sql` spells them."""

    def spell(value: object) -> str | None:
        return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    return [[spell(value) for value in row] for row in rows]


def difference(reply: Reply, expected: list[Row], ordered: bool, exact_decimals: bool = True) -> str | None:
    """Nothing if the reply has those rows. Without `exact_decimals`, the oracle may have divided as doubles."""
    if "error" in reply:
        return f"{reply['error']}: {reply.get('message', '')[:1000]}"
    types = [column["type"] for column in reply["columns"]]
    numeric = [name in ("double", "float") or name.endswith("int") or name.startswith("decimal") for name in types]

    def same(want: str | None, got: str | None, sql_type: str, is_number: bool) -> bool:
        if want == got or want is None or got is None or not is_number:
            return want == got
        if sql_type in ("double", "float"):
            return math.isclose(float(want), float(got), rel_tol=1e-9, abs_tol=1e-9)
        error = abs(Decimal(want) - Decimal(got))
        if exact_decimals or sql_type.endswith("int"):
            return error == 0
        return error <= max(Decimal(1).scaleb(Decimal(got).as_tuple().exponent), abs(Decimal(got)).scaleb(-14))

    def sort_key(row: Row) -> list[tuple]:
        return [
            () if value is None else (round(float(value), 4) if is_number else value,)
            for value, is_number in zip(row, numeric, strict=True)
        ]

    rows = reply["rows"]
    if len(rows) != len(expected):
        return f"{len(rows)} rows, not {len(expected)}"
    if not ordered:
        rows, expected = sorted(rows, key=sort_key), sorted(expected, key=sort_key)
    for want, got in zip(expected, rows, strict=True):
        if not all(map(same, want, got, types, numeric)):
            return f"{got}, not {want}"
    return None
