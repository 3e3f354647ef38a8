"""Makes docs/pyspark-compatibility.md of the outcomes of PySpark's doctests."""

import collections
import pathlib
import textwrap

from doctest_examples import MODULES, Verdict, read_list

PAGE = pathlib.Path(__file__).parents[2] / "docs/pyspark-compatibility.md"
APART = ("catalog", "conf", "session")
MEANINGS = {
    Verdict.PASSED: "It printed what the docstring shows, or raised the exception that it shows",
    Verdict.REFUSED: "An error named what Sluice lacks",
    Verdict.FAILED: "It raised another error",
    Verdict.FOLLOWS: "It did not pass after a statement that prepares it had raised an error",
    Verdict.ORDER: "It asks for no order, and printed the same rows in another",
    Verdict.DIFFERS: "It printed something that Spark does not promise; the reasons are below",
    Verdict.WRONG: "It printed anything else",
}


def table(head, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [head, ["---"] * len(head), *rows])


def counts(outcomes):
    """A row for each module that has outcomes, and one for the sum of those that are not counted apart."""

    def row(title, modules):
        chosen = [outcome for outcome in outcomes if outcome.docstring.split(".")[0] in modules]
        tally = collections.Counter(outcome.verdict for outcome in chosen)
        printing = [outcome.verdict == Verdict.PASSED for outcome in chosen if outcome.example.want]
        share = f"{tally[Verdict.PASSED] / max(len(chosen), 1):.1%}"
        return [title, len(chosen), share, *(tally[v] for v in Verdict), f"{sum(printing)} of {len(printing)}"]

    main = [module for module in MODULES if module not in APART]
    rows = [*(row(f"`{m}`", [m]) for m in main), row("**Together**", main), *(row(f"`{m}`", [m]) for m in APART)]
    head = ["Module", "Examples", "Share", *(v.value.capitalize() for v in Verdict), "Passed, of those with output"]
    return table(head, [row for row in rows if row[1]])


def names(docstrings):
    return ", ".join(f"`{name.split('.', 1)[1]}`" for name in sorted(set(docstrings)))


def gaps(outcomes):
    lacking = (Verdict.REFUSED, Verdict.FAILED, Verdict.WRONG)
    for module in MODULES:
        own = [outcome for outcome in outcomes if outcome.docstring.startswith(module + ".")]
        faulty = {outcome.docstring for outcome in own if outcome.verdict in lacking}
        working = {o.docstring for o in own if o.verdict == Verdict.PASSED and o.example.want}
        if faulty:
            yield f"### `{module}`"
        for title, chosen in (("No example with output passes", faulty - working), ("Some pass", faulty & working)):
            if chosen:
                yield textwrap.fill(f"{title}: {names(chosen)}.", 120)


def page(outcomes):
    import pyspark

    reasons = read_list("differences.txt")
    by_reason = collections.defaultdict(list)
    for outcome in outcomes:
        if outcome.verdict == Verdict.DIFFERS:
            by_reason[reasons[outcome.docstring, outcome.index]].append(outcome.docstring)
    introduction = (
        f"These are the examples in the docstrings of PySpark {pyspark.__version__}, run by its own client against "
        "[`sluice connect`](pyspark.md). An example is one statement. Left out are those that PySpark skips, and "
        f"the {len(read_list('spark_fails.txt'))} that Spark's own server, on one core, does not pass. "
        "`launch/env tests/connect/python tests/connect/doctests.py --write` makes this page."
    )
    parts = [
        "# PySpark compatibility",
        textwrap.fill(introduction, 120, break_on_hyphens=False),
        counts(outcomes),
        table(["Outcome", "Meaning"], [(verdict.value.capitalize(), text) for verdict, text in MEANINGS.items()]),
        "## Examples that raise errors",
        *gaps(outcomes),
        "## Examples that print something else",
        table(["Reason", "Examples of"], [(reason, names(found)) for reason, found in sorted(by_reason.items())]),
    ]
    return "\n\n".join(parts) + "\n"
