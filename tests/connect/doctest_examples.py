"""Runs the examples in PySpark's docstrings, and says what became of each."""

import ast
import contextlib
import dataclasses
import doctest
import enum
import importlib
import io
import pathlib
import re
import signal
import traceback

LISTS = pathlib.Path(__file__).with_name("doctest_lists")
USUAL_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL
# The module whose docstrings PySpark's own tests of Spark Connect run, and the flags that they run them with.
MODULES = {
    "dataframe": ("pyspark.sql.dataframe", USUAL_FLAGS),
    "column": ("pyspark.sql.column", USUAL_FLAGS),
    "group": ("pyspark.sql.connect.group", doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE),
    "window": ("pyspark.sql.window", USUAL_FLAGS),
    "readwriter": ("pyspark.sql.connect.readwriter", USUAL_FLAGS),
    "functions": ("pyspark.sql.connect.functions.builtin", USUAL_FLAGS),
    "catalog": ("pyspark.sql.connect.catalog", USUAL_FLAGS),
    "conf": ("pyspark.sql.connect.conf", USUAL_FLAGS),
    "session": ("pyspark.sql.connect.session", USUAL_FLAGS),
}
# Those tests leave these out.
LEFT_OUT = {
    "dataframe.DataFrame.rdd",
    "dataframe.DataFrame.toJSON",
    "session.SparkSession",
    "session.SparkSession.Builder.master",
}
# The order of their rows follows the random names of appended files, so a pass is luck and does not count.
BY_CHANCE = {("readwriter.DataFrameWriter.mode", 2)}
REFUSAL = re.compile(r"Sluice does not support|\[(UNRESOLVED_ROUTINE|UNRESOLVABLE_TABLE_VALUED_FUNCTION)\]")


class Verdict(enum.Enum):
    PASSED = "passed"
    REFUSED = "refused"
    FAILED = "failed"
    FOLLOWS = "follows"
    ORDER = "order"
    DIFFERS = "differs"
    WRONG = "WRONG"


@dataclasses.dataclass
class Outcome:
    docstring: str  # as "functions.abs"
    index: int
    example: doctest.Example
    verdict: Verdict
    got: str


def read_list(name):
    """Each line is `DOCSTRING INDEX,INDEX… [reason]`. Gives the reasons by (docstring, index)."""
    entries = {}
    for line in (LISTS / name).read_text().splitlines():
        if line and not line.startswith("#"):
            docstring, indices, *reason = line.split(maxsplit=2)
            entries |= {(docstring, int(index)): "".join(reason) for index in indices.split(",")}
    return entries


def docstrings_of(short_name):
    module = importlib.import_module(MODULES[short_name][0])
    found = doctest.DocTestFinder().find(module)
    for docstring in found:
        docstring.name = short_name + docstring.name.removeprefix(module.__name__)
    return [docstring for docstring in found if docstring.examples and docstring.name not in LEFT_OUT]


def sorts(source):
    """Whether it sorts a result, as against a window's rows."""
    return any(
        isinstance(node, ast.Attribute)
        and node.attr in ("sort", "orderBy", "sortWithinPartitions")
        and not ast.unparse(node.value).startswith("Window")
        for node in ast.walk(ast.parse(source))
    ) or bool(re.search(r"ORDER BY[^)]*[\"']", source, re.IGNORECASE))


def has_same_rows(want, got, flags):
    """In any order. A row is a line of a table, or a Row in a list."""

    def rows(text):
        text = text.strip()
        return re.split(r",\s+(?=Row\()", text[1:-1]) if text.startswith("[Row(") else text.splitlines()

    matches = doctest.OutputChecker().check_output
    left = rows(got)
    for row in rows(want):
        match = next((other for other in left if matches(row, other, flags)), None)
        if match is None:
            return False
        left.remove(match)
    return not left


def time_is_up(*_):
    raise TimeoutError("the example ran out of time")


def execute(example, namespace, seconds):
    """What it printed, and the exception that it raised."""
    output = io.StringIO()
    signal.signal(signal.SIGALRM, time_is_up)
    signal.alarm(seconds)
    try:
        with contextlib.redirect_stdout(output):
            exec(compile(example.source, "<doctest>", "single"), namespace)
    except Exception as error:
        return output.getvalue(), error
    finally:
        signal.alarm(0)
    return output.getvalue(), None


def is_expected(example, error, flags):
    if example.exc_msg is None:
        return False
    message = "".join(traceback.format_exception_only(error))
    if flags & doctest.IGNORE_EXCEPTION_DETAIL:
        return type(error).__name__ == re.split(r"[:\n]", example.exc_msg)[0].split(".")[-1] or (
            doctest.OutputChecker().check_output(example.exc_msg, message, flags)
        )
    return doctest.OutputChecker().check_output(example.exc_msg, message, flags)


def run_docstring(docstring, spark, differences, seconds):
    """Yields an Outcome for each example that is not marked as one to skip."""
    from pyspark.sql import SparkSession

    module = docstring.name.split(".")[0]
    namespace = docstring.globs | {"spark": spark} | ({"SparkSession": SparkSession} if module == "session" else {})
    unprepared = False  # a statement that later examples may rely on has failed
    for index, example in enumerate(docstring.examples):
        flags = MODULES[module][1]
        for flag, enabled in example.options.items():
            flags = flags | flag if enabled else flags & ~flag
        if flags & doctest.SKIP:
            continue
        got, error = execute(example, namespace, seconds)
        if error is not None:
            got = f"{type(error).__name__}: {error}"
            if is_expected(example, error, flags):
                verdict = Verdict.PASSED
            elif REFUSAL.search(got):
                verdict = Verdict.REFUSED
            else:
                verdict = Verdict.FOLLOWS if unprepared else Verdict.FAILED
            unprepared |= verdict != Verdict.PASSED and not example.want
        elif doctest.OutputChecker().check_output(example.want, got, flags):
            verdict = Verdict.ORDER if (docstring.name, index) in BY_CHANCE else Verdict.PASSED
        elif (docstring.name, index) in differences:
            verdict = Verdict.DIFFERS
        elif has_same_rows(example.want, got, flags) and not sorts(example.source):
            verdict = Verdict.ORDER
        else:
            verdict = Verdict.FOLLOWS if unprepared else Verdict.WRONG
        yield Outcome(docstring.name, index, example, verdict, got)
