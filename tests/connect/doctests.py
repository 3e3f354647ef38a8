"""Runs the doctests of the installed PySpark against `sluice connect`, and counts their outcomes.

doctests.py                          all of them
doctests.py -v column functions.abs  some, and prints those that do not pass
doctests.py --only WRONG failed      prints just those
doctests.py --write                  writes docs/pyspark-compatibility.md
doctests.py --url URL --record-spark writes doctest_lists/spark_fails.txt, from Spark's own server
"""

import argparse
import collections
import contextlib
import fnmatch
import logging
import os
import sys
import tempfile
import textwrap
import time
import warnings

import doctest_page
import harness
from doctest_examples import LISTS, MODULES, Verdict, docstrings_of, read_list, run_docstring


def is_chosen(name, patterns):
    """A pattern is a module, a name such as `functions.abs` or `abs`, or a glob of those."""
    spellings = (name, name.split(".")[0], name.split(".")[-1])
    return not patterns or any(fnmatch.filter(spellings, pattern) for pattern in patterns)


@contextlib.contextmanager
def connect(url, ranks):
    from pyspark.sql import SparkSession

    with contextlib.ExitStack() as stack:
        # Examples that build a session of their own find the server here.
        os.environ["SPARK_REMOTE"] = url or stack.enter_context(harness.server(ranks)).url
        spark = SparkSession.builder.appName("doctests").getOrCreate()
        spark.client.set_retry_policies([])  # a server that has crashed is not waited for
        stack.callback(spark.stop)
        yield spark


def run(patterns=(), url=None, ranks=1, seconds=120, excused=None):
    """Yields the outcomes, but for those that are `excused`: by default, those that Spark's server does not pass."""
    os.environ["TZ"] = "UTC"
    time.tzset()
    warnings.simplefilter("ignore")
    logging.disable()  # the client logs each error
    excused = read_list("spark_fails.txt") if excused is None else excused
    differences = read_list("differences.txt")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for module in MODULES:
            waiting = collections.deque(found for found in docstrings_of(module) if is_chosen(found.name, patterns))
            while waiting:
                with connect(url, ranks) as spark:
                    lost = False
                    while waiting and not lost and not spark.is_stopped:
                        for outcome in run_docstring(waiting.popleft(), spark, differences, seconds):
                            lost |= "StatusCode.UNAVAILABLE" in outcome.got or outcome.got.startswith("TimeoutError")
                            if (outcome.docstring, outcome.index) not in excused:
                                yield outcome


def describe(outcome):
    source = textwrap.shorten(outcome.example.source, 200)
    head = f"{outcome.verdict.value} {outcome.docstring} {outcome.index}"
    if outcome.verdict in (Verdict.REFUSED, Verdict.FOLLOWS):
        return f"{head}: {outcome.got.strip().split(chr(10))[0][:160]}"
    if outcome.verdict == Verdict.FAILED:
        return f"{head}: {source}\n    {textwrap.shorten(outcome.got, 300)}"
    want, got = (text.strip().splitlines() for text in (outcome.example.want, outcome.got))
    sides = (("-", want, got), ("+", got, want))
    changed = [[f"  {sign} {line[:160]}" for line in own if line not in other] for sign, own, other in sides]
    shown = [line for side in changed for line in side if not line[4:].startswith("+-")]
    return "\n".join([f"{head}: {source}", *(shown[:16] or ["    the same lines, in another order"])])


def record_spark(outcomes):
    failures = collections.defaultdict(list)
    for outcome in outcomes:
        if outcome.verdict != Verdict.PASSED:
            failures[outcome.docstring].append(str(outcome.index))
    lines = [f"{name} {','.join(indices)}\n" for name, indices in failures.items()]
    head = "# The examples that Spark's own server does not pass. `doctests.py --record-spark` writes this.\n"
    (LISTS / "spark_fails.txt").write_text(head + "".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", help=is_chosen.__doc__)
    parser.add_argument("--url", help="of a server that is running; otherwise it starts one")
    parser.add_argument("-n", "--ranks", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=120, help="that an example may take; 0 for no limit")
    parser.add_argument("-v", "--verbose", action="store_true", help="print the examples that do not pass")
    parser.add_argument("--only", nargs="+", type=Verdict, default=[], metavar="OUTCOME", help="print those examples")
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--record-spark", action="store_true")
    given = parser.parse_args()
    if given.patterns and (given.write or given.record_spark):
        parser.error("--write and --record-spark need all the examples")
    shown = given.only or (set(Verdict) - {Verdict.PASSED} if given.verbose else ())
    outcomes = []
    for outcome in run(given.patterns, given.url, given.ranks, given.seconds, {} if given.record_spark else None):
        outcomes.append(outcome)
        if outcome.verdict in shown:
            print(describe(outcome), flush=True)
    print(doctest_page.counts(outcomes))
    if given.record_spark:
        return record_spark(outcomes)
    if given.write:
        doctest_page.PAGE.write_text(doctest_page.page(outcomes))
    return not outcomes or any(outcome.verdict == Verdict.WRONG for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main())
