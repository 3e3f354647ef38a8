"""Python imports this before it runs a script that `sluice run` was given.

PySpark refuses a builder that names a master while SPARK_REMOTE is set, so this has the builder forget its master. It
waits for the script to import PySpark, as a script may have things to do first.
"""

import functools
import importlib.util
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

try:
    FIRST_FOLDER: Path | None = Path.cwd()
except OSError:  # it has been removed, and the script may not mind
    FIRST_FOLDER = None


def warn_if_moved(builder_class: Any) -> None:  # noqa: ANN401
    """A JVM would start in the folder of the first getOrCreate(), but the server has started already."""
    get_or_create = builder_class.getOrCreate

    @functools.wraps(get_or_create)
    def first_call(builder: object) -> object:
        builder_class.getOrCreate = get_or_create
        if FIRST_FOLDER is not None and Path.cwd() != FIRST_FOLDER:
            message = f"the script has changed its folder, but Sluice's relative paths still start from {FIRST_FOLDER}"
            warnings.warn(message, stacklevel=2)
        return get_or_create(builder)

    builder_class.getOrCreate = first_call


def forget_cluster(builder: Any) -> None:  # noqa: ANN401
    """Stands in for the builder's check of its options."""
    builder._options.pop("spark.master", None)
    if str(builder._options.get("spark.remote")).startswith("local"):  # it would start a JVM
        del builder._options["spark.remote"]


class SessionFinder:
    """Adjusts pyspark.sql.session once that has been imported."""

    def __init__(self) -> None:
        self.searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "pyspark.sql.session" or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None and spec.loader is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_adjust(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # a zip file has one loader for many modules
                    module.SparkSession.Builder._validate_startup_urls = forget_cluster
                    warn_if_moved(module.SparkSession.Builder)

            loader.exec_module = execute_and_adjust
        return spec


def give_way() -> None:
    """Leaves sys.path as it would have been, and imports the sitecustomize that this one hides, if there is one."""
    sys.path.remove(__file__.rpartition("/")[0])
    this = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__) is not None:
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this)


sys.meta_path.insert(0, SessionFinder())
give_way()
