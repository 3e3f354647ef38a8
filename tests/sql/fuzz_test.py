#!/usr/bin/env python3
"""Damaged statements are parsed and analyzed, or get an error of their own. An argument is the number of statements."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

BATCH = 500
ODD = ["'", '"', "`", "\\", "/*", "/*+", "*/", "--", "(", ")", "[", ">>", "1e", ".", "é", "\\u", "99999999999999999999"]

rng = random.Random(1)
text = "".join(path.read_text() for path in sorted(Path(__file__).with_name("cases").glob("*.sql")))
seeds = [
    re.findall(r"'[^']*'|\w+|[^\s\w]+", line) for line in text.split(";\n") if line.startswith(("SEL", "WITH", "FROM"))
]
words = [word for seed in seeds for word in seed]


def damaged():
    tokens = list(rng.choice(seeds))
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(tokens) + 1)
        other = rng.choice(seeds)
        start = rng.randrange(len(other))
        tokens[at : at + rng.choice([0, 1, 1, 2, 99])] = rng.choice(
            [[], [rng.choice(words)], [rng.choice(ODD)], other[start : start + rng.randint(1, 8)]]
        )
    return "DESCRIBE QUERY " + " ".join(tokens).replace(";", "")


faults = []
for _ in range(int(sys.argv[1]) // BATCH if len(sys.argv) > 1 else 10):
    statements = [damaged() for _ in range(BATCH)]
    if os.environ.get("SLUICE_SANITIZED"):
        subprocess.run(["sluice-parse"], input="\0".join(statements).encode(), check=True)
        continue
    flags = [word for statement in statements for word in ("-e", statement)]
    run = subprocess.run(
        ["sluice", "sql", "--format", "json", "--keep-going", *flags], capture_output=True, check=False
    )
    replies = [json.loads(line) for line in run.stdout.split(b"\n")[:-1]]
    faults += [
        (sql, reply) for sql, reply in zip(statements, replies, strict=False) if reply.get("error") == "INTERNAL_ERROR"
    ]
    if len(replies) < BATCH:
        faults.append((statements[len(replies)], run.stderr[:300]))
assert not faults, "\n".join(map(str, faults))
