#!/usr/bin/env python3
"""Functions of random strings and times agree with Python's str, re, datetime and zoneinfo, on 1 and 3 ranks."""

import json
import random
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

Function = tuple[str, Callable[[Any], object]]  # its SQL, and its meaning

ROWS = 6000  # more than a batch
rng = random.Random(3)


def random_text() -> str | None:
    alphabet = rng.choice(["ab ", "ab ", "aaaaaaaaaaaaaaab ", "abé大 ,"])
    return (
        None
        if rng.random() < 0.05
        else "".join(rng.choices(alphabet, k=rng.choice([3, 13, 70, 140]) - rng.randrange(4)))
    )


def array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def like(pattern: str) -> Function:
    regex = re.compile(pattern.replace("%", ".*").replace("_", "."))
    return f"s LIKE '{pattern}'", lambda s: bool(regex.fullmatch(s))


def search(pattern: str) -> Function:
    return f"regexp_extract_all(s, r'{pattern}', 0)", lambda s: array(m[0] for m in re.finditer(pattern, s, re.ASCII))


OF_TEXT = [
    ("split(s, ' ')", lambda s: array(s.split(" "))),
    ("split(s, 'ab', 3)", lambda s: array(s.split("ab", 2))),
    ("split(s, '[ ,]+')", lambda s: array(re.split("[ ,]+", s))),
    ("split_part(s, ' ', -1)", lambda s: s.split(" ")[-1]),
    ("substring(s, 3, 14)", lambda s: s[2:16]),
    ("right(s, 13)", lambda s: s[-13:]),
    ("length(s)", len),
    ("instr(s, 'ab ab')", lambda s: s.find("ab ab") + 1),
    ("replace(s, 'aab', '大')", lambda s: s.replace("aab", "大")),
    ("upper(reverse(s)) || btrim(s, 'aé')", lambda s: s[::-1].upper() + s.strip("aé")),
    (r"regexp_replace(s, '(a+)(b)', '$2$1')", lambda s: re.sub("(a+)(b)", r"\2\1", s)),
    *map(like, ["%abab%b b%", "a_%", "%_a_", "%b_ %a", "___"]),
    *map(search, [r"\W", r"[^a]+", r"b.?$", r"(.)\1 ", r"(?<=b )\w+"]),
]

PARIS = ZoneInfo("Europe/Paris")
OF_TIME = [
    ("year(t) * 10000 + month(t) * 100 + day(t)", lambda t: t.year * 10000 + t.month * 100 + t.day),
    ("weekofyear(t)", lambda t: t.isocalendar().week),
    ("date_format(t, 'yyyy DDD EEE hh:mm:ss a xx')", lambda t: t.strftime("%Y %j %a %I:%M:%S %p %z")),
    ("unix_timestamp(date_format(t, 'yyyyMMddHHmmssXX'), 'yyyyMMddHHmmssXX')", lambda t: int(t.timestamp())),
    ("unix_seconds(CAST(CAST(t AS STRING) AS TIMESTAMP))", lambda t: int(t.replace(fold=0).timestamp())),
    ("trunc(t, 'week')", lambda t: t.date() - timedelta(t.weekday())),
]


def check(ranks: int, path: Path, source: str, inputs: Sequence[object], functions: list[Function]) -> None:
    query = f"SELECT id, {', '.join(sql for sql, _ in functions)} FROM ({source}) ORDER BY id"
    command = ["sluice", "sql", "-n", str(ranks), "--format", "json", "--table", f"input={path}"]
    command += ["-e", "SET TIME ZONE 'Europe/Paris'", "-e", query]
    rows = json.loads(subprocess.check_output(command).splitlines()[-1])["rows"]
    assert len(rows) == len(inputs)
    for value, row in zip(inputs, rows, strict=True):
        for (sql, meaning), got in zip(functions, row[1:], strict=True):
            want = None if value is None else meaning(value)
            want = json.dumps(want) if isinstance(want, bool) else None if want is None else str(want)
            assert got == want, f"{sql} of {value!r} is {got!r}, not {want!r}"


def main() -> None:
    texts = [random_text() for _ in range(ROWS)]
    # Half are around the hour that Paris had twice in 2021.
    seconds = [
        rng.randrange(-(10**9), 4 * 10**9) if i % 2 else 1635642000 + rng.randrange(-9000, 9000) for i in range(ROWS)
    ]
    times = [datetime.fromtimestamp(second, UTC).astimezone(PARIS) for second in seconds]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.json")
        path.write_text("".join(json.dumps({"id": i, "s": texts[i], "n": seconds[i]}) + "\n" for i in range(ROWS)))
        for ranks in 1, 3:
            check(ranks, path, "SELECT id, s FROM input", texts, OF_TEXT)
            check(ranks, path, "SELECT id, timestamp_seconds(n) t FROM input", times, OF_TIME)


if __name__ == "__main__":
    main()
