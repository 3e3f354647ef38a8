"""The files that a session has added, in a private folder of this node's."""

import os
import shutil
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyspark


class Artifacts:
    def __init__(self) -> None:
        self._folder: Path | None = None
        self._import_paths: list[str] = []
        self._has_data = False

    def install(self, name: str, content: pa.Buffer) -> None:
        """`name` is as "pyfiles/model.py", "files/table.csv" or "archives/data.zip#folder"."""
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="sluice-python-"))
            self._import_paths.append(str(self._folder))
        kind, _, rest = name.partition("/")
        if kind == "archives":
            file, _, folder = rest.partition("#")
            unpack(content, inside(self._folder, folder or file))
        else:
            path = inside(self._folder, rest)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # a worker may be reading an earlier one
            path.write_bytes(content)
            path.chmod(0o700)
            if kind == "pyfiles" and path.suffix != ".py":
                self._import_paths.append(str(path))
        self._has_data |= kind != "pyfiles"

    def enter(self) -> None:
        """In a new worker."""
        if self._folder is None:
            return
        sys.path[1:1] = self._import_paths
        if hasattr(pyspark, "SparkFiles"):  # the package that is only a client lacks it
            pyspark.SparkFiles._root_directory = str(self._folder)
            pyspark.SparkFiles._is_running_on_worker = True
        if self._has_data:
            os.chdir(self._folder)

    def remove(self) -> None:
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)


def inside(folder: Path, name: str) -> Path:
    path = Path(os.path.normpath(folder / name))
    if folder not in path.parents:
        raise ValueError(f"the artifact {name!r} would lie outside the session's folder")
    return path


def unpack(archive: pa.Buffer, folder: Path) -> None:
    if zipfile.is_zipfile(pa.BufferReader(archive)):
        with zipfile.ZipFile(pa.BufferReader(archive)) as zipped:
            zipped.extractall(folder)
    else:
        with tarfile.open(fileobj=pa.BufferReader(archive)) as tarred:
            tarred.extractall(folder, filter="tar")
