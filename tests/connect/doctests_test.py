"""PySpark's own examples give no wrong answer, and docs/pyspark-compatibility.md says how they fare."""

import re
import unittest

import doctest_page
import doctests
from doctest_examples import Verdict, read_list


def passed_by_module(page):
    return {name: int(count) for name, count in re.findall(r"^\| `(\w+)` \| \d+ \| [\d.]+% \| (\d+) ", page, re.M)}


class Doctests(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.outcomes = list(doctests.run())
        cls.page = doctest_page.page(cls.outcomes)

    def test_no_answer_is_wrong(self):
        wrong = [doctests.describe(outcome) for outcome in self.outcomes if outcome.verdict == Verdict.WRONG]
        self.assertFalse(wrong, "\n" + "\n".join(wrong))

    def test_four_in_five_pass(self):
        counted = [o.verdict for o in self.outcomes if o.docstring.split(".")[0] not in doctest_page.APART]
        self.assertGreaterEqual(counted.count(Verdict.PASSED), 0.8 * len(counted))

    def test_no_count_has_fallen(self):
        before, now = passed_by_module(doctest_page.PAGE.read_text()), passed_by_module(self.page)
        self.assertEqual(set(doctests.MODULES), set(before))
        self.assertEqual({}, {module: (count, now[module]) for module, count in before.items() if now[module] < count})

    def test_each_listed_difference_is_one(self):
        found = {(outcome.docstring, outcome.index) for outcome in self.outcomes if outcome.verdict == Verdict.DIFFERS}
        self.assertEqual(set(), set(read_list("differences.txt")) - found)

    def test_the_page_is_current(self):
        self.assertEqual(doctest_page.PAGE.read_text(), self.page, "write it again with doctests.py --write")


if __name__ == "__main__":
    unittest.main()
