"""`sluice run script.py` is `python script.py` with a server."""

import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
import zipfile

from wire import eventually

UNCHANGED = """
import os, sys
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession
import beside, loose, zipped

builder = SparkSession.builder.master("local[*]").appName("x").config("spark.executor.memory", "4g")
spark = builder.config(conf=SparkConf().setMaster("yarn")).getOrCreate()
print(spark.range(int(input())).count(), spark is SparkSession.builder.getOrCreate())

def fit():
    from pyspark.ml.feature import StringIndexer
    StringIndexer(inputCol="id", outputCol="x").fit(spark.range(1))

for name, use in [("sparkContext", lambda: spark.sparkContext), ("SparkContext", SparkContext), ("pyspark.ml", fit)]:
    try:
        use()
    except Exception as error:
        print(name in str(error) or error)
sys.exit(7)
"""

SURROUNDINGS = """
import json, os, sys
print(json.dumps([sys.argv, __name__, __file__, sys.path[0], sorted(globals()), sys.executable, getattr(sys, "hi", 0)]))
raise KeyError("the end")
"""

RESUMING = """
import sys, time
from pyspark.sql import SparkSession
print(SparkSession.builder.getOrCreate().range(0, 10, 1, 2).selectExpr("sum(id)").first()[0])
time.sleep(0.5)  # for the work to be saved
sys.exit(75)
"""

WAITING = """
import os, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.argv[1:]:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(9))
print(os.getpid(), flush=True)
time.sleep(600)
"""


class Scripts(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def write(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)

    def run_here(self, *command, stdin="", **variables):
        environment = os.environ | variables
        return subprocess.run(
            command, cwd=self.folder, env=environment, input=stdin, capture_output=True, text=True, timeout=120
        )

    def test_a_script_that_changes_its_folder_is_warned(self):
        start = "SparkSession.builder.getOrCreate()\n"
        self.write("moves.py", f"import os\nfrom pyspark.sql import SparkSession\nos.chdir('/')\n{start}{start}")
        errors = self.run_here("sluice", "run", "moves.py").stderr
        self.assertEqual([("4", str(self.folder))], re.findall(r"moves.py:(\d+): .*still start from (.*)", errors))

    def test_a_script_for_a_jvm_runs_unchanged(self):
        self.write("job/script.py", UNCHANGED)
        self.write("job/beside.py")
        self.write("lib/loose.py")
        with zipfile.ZipFile(self.folder / "lib.zip", "w") as archive:
            archive.writestr("zipped.py", "")
        flags = ["-n", "3", "--slots", "1", "--py-files", "lib/loose.py,lib.zip"]
        result = self.run_here("sluice", "run", *flags, "job/script.py", stdin="12\n")
        self.assertEqual((7, "12 True\nTrue\nTrue\nTrue\n"), (result.returncode, result.stdout), result.stderr)

    def test_it_sees_what_it_would_under_python(self):
        self.write("a b/script.py", SURROUNDINGS)
        self.write("site/sitecustomize.py", "import sys; sys.hi = 1")
        words = ["a b/script.py", "-n", "", "--", "$HOME", "--help"]
        expected = self.run_here(sys.executable, *words, PYTHONPATH="site")
        actual = self.run_here("sluice", "run", *words, PYTHONPATH="site", PYSPARK_PYTHON=sys.executable)
        self.assertEqual(1, json.loads(expected.stdout)[-1])
        self.assertEqual((1, expected.stdout, expected.stderr), (actual.returncode, actual.stdout, actual.stderr))

    def test_signals_reach_it(self):
        self.write("script.py", WAITING)
        for ranks, arguments, sent, status in [
            (1, [], signal.SIGINT, -signal.SIGINT),
            (1, ["handles it"], signal.SIGTERM, 9),
            (2, [], signal.SIGTERM, 75),
            (1, [], signal.SIGKILL, -signal.SIGKILL),
        ]:
            command = ["sluice", "run", "-n", str(ranks), "script.py", *arguments]
            options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "cwd": self.folder}
            with self.subTest(sent.name, ranks=ranks), subprocess.Popen(command, **options) as process:
                script = pathlib.Path(f"/proc/{int(process.stdout.readline())}/stat")
                process.send_signal(sent)
                self.assertEqual(status, process.wait(60))
                eventually(lambda script=script: not script.exists() or ") Z " in script.read_text())

    def test_the_interpreter_is_the_first_with_pyspark_and_is_chosen_at_submission(self):
        self.write("script.py")
        self.write("bare/python3", "#!/bin/sh\nexit 1\n")
        (self.folder / "bare/python3").chmod(0o755)
        path = f"{self.folder}/bare:{os.environ['PATH']}"
        draft = self.run_here("sluice", "submit", "--dry-run", "script.py", "x", PATH=path, PYTHONPATH="mine").stdout
        self.assertIn("--job-name=script.py", draft)
        python, folder = pathlib.Path(sys.executable).with_name("python3"), self.folder
        self.assertIn(f"sluice-connect --python {python} --python-path {folder}:{folder}/mine -- script.py x\n", draft)

        result = self.run_here(shutil.which("sluice"), "run", "script.py", PATH=f"{self.folder}/bare")
        self.assertEqual(2, result.returncode)
        self.assertIn("no python3 on PATH has pyspark", result.stderr)

    def test_saved_work_is_reused_until_a_module_changes(self):
        self.write("script.py", RESUMING)
        self.write("package/__init__.py")
        command = ["sluice", "run", "--checkpoint-dir", "saved", "--long-stage", "0", "script.py"]
        for module, notice in [("one", ""), (None, "resuming"), ("three", "steps.py has changed")]:
            if module:
                self.write("package/steps.py", module)
            result = self.run_here(*command)
            self.assertEqual((75, "45\n"), (result.returncode, result.stdout), result.stderr)
            self.assertIn(notice, result.stderr)

    def test_mistakes_are_named(self):
        self.write("script.py")
        shutil.copy(shutil.which("sluice"), self.folder)
        for command, status, text in [
            (["sluice", "run", "absent.py"], 127, "absent.py"),
            (["sluice", "run", "--py-files", "absent.zip", "script.py"], 2, "absent.zip"),
            (["sluice", "run", "--py-files", "script.py", "true"], 2, "is for a PySpark script"),
            ([shutil.which("env"), "PATH=/", "./sluice", "connect"], 2, "run launch/build"),
        ]:
            result = self.run_here(*command)
            self.assertEqual(status, result.returncode, result.stderr)
            self.assertIn(text, result.stderr)

    def test_the_manuals_example(self):
        page = (pathlib.Path(__file__).parents[2] / "docs/pyspark.md").read_text()
        code, output = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", page, re.DOTALL).groups()
        self.write("squares.py", code)
        result = self.run_here("sluice", "run", "squares.py", "1000")
        self.assertEqual((0, output), (result.returncode, result.stdout.rstrip() + "\n"), result.stderr)


if __name__ == "__main__":
    unittest.main()
