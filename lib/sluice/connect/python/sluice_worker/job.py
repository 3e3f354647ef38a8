"""What the rank asks of a worker. job.hpp has the layout of its input."""

import dataclasses
import enum
import json
import pickle
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkRuntimeError

from .channel import Channel, Packet, split_parts


class EvalType(enum.IntEnum):
    EACH_BATCH = 0
    ROW = 100
    ARROW_ROW = 101
    PANDAS_SCALAR = 200
    PANDAS_GROUP = 201
    PANDAS_AGGREGATE = 202
    PANDAS_SCALAR_ITERATOR = 204
    PANDAS_PARTITION = 205
    PANDAS_COGROUP = 206
    ARROW_PARTITION = 207
    ARROW_GROUP = 209
    ARROW_COGROUP = 210
    ARROW_GROUP_ITERATOR = 215
    PANDAS_GROUP_ITERATOR = 216
    ARROW_SCALAR = 250
    ARROW_SCALAR_ITERATOR = 251
    ARROW_AGGREGATE = 252


@dataclasses.dataclass
class Function:
    type: EvalType
    call: Callable[..., Any]
    result: Any  # a DataType
    arguments: list[int]
    keywords: list[str]

    @property
    def uses_pandas(self) -> bool:
        return self.type.name.startswith("PANDAS")

    def by_position(self) -> Callable[..., Any]:
        """A function that takes the named arguments by position too."""
        call, keywords, cut = self.call, self.keywords, -len(self.keywords)
        if not keywords:
            return call
        return lambda *values: call(*values[:cut], **dict(zip(keywords, values[cut:], strict=True)))


class Job:
    def __init__(self, channel: Channel, payload: pa.Buffer) -> None:
        description, input_schema, output_schema, *self._pickled = split_parts(payload)
        self.channel = channel
        self._description = json.loads(description.to_pybytes())
        self.input = pa.ipc.read_schema(input_schema)
        self.output = pa.ipc.read_schema(output_schema)
        self.task: dict[str, Any] | None = self._description.get("task")
        self.time_zone: str = self._description["time_zone"]
        self.keys: int = self._description["keys"]
        self.left_columns: int = self._description["left_columns"]
        self.casts_safely = self._flag("pandas.convertToArrowArraySafely", True)
        self.binary_as_bytes = self._flag("pyspark.binaryAsBytes", True)
        self.ints_as_decimals = self._flag("pythonUDF.pandas.intToDecimalCoercionEnabled", False)
        self._is_over = False

    def _flag(self, key: str, usual: bool) -> bool:
        return str(self._description["settings"].get(f"spark.sql.execution.{key}", usual)).lower() == "true"

    def functions(self) -> list[Function]:
        """They are unpickled for each job, so that what one task does to their captures no other sees."""
        functions = []
        for entry, pickled in zip(self._description["functions"], self._pickled, strict=True):
            check_version(entry["python_version"])
            kind, command = EvalType(entry["type"]), pickle.loads(pickled)
            call, result = (command, None) if kind == EvalType.EACH_BATCH else command
            functions.append(Function(kind, call, result, entry["arguments"], entry["keywords"]))
        return functions

    def payloads(self) -> Iterator[pa.Buffer]:
        while True:
            with self.channel.asking:
                kind, payload = (Packet.END, None) if self._is_over else self.channel.ask(Packet.WANT)
            if kind == Packet.END:
                return
            yield payload

    def end(self) -> None:
        """A thread of the function's that is still reading ahead must not take the next job's packets."""
        with self.channel.asking:
            self._is_over = True

    def batches(self) -> Iterator[pa.RecordBatch]:
        return (pa.ipc.read_record_batch(payload, self.input) for payload in self.payloads())

    def emit(self, columns: list[pa.Array], rows: int) -> None:
        """They are of the output's types."""
        if rows == 0:
            return
        if columns:
            batch = pa.RecordBatch.from_arrays(columns, schema=self.output)
        else:
            batch = pa.record_batch([pa.nulls(rows)], ["none"]).select([])
        self.channel.send(Packet.BATCH, batch.serialize())


def check_version(client: str) -> None:
    own = "{}.{}".format(*sys.version_info)
    if own != client:
        raise PySparkRuntimeError(
            errorClass="PYTHON_VERSION_MISMATCH",
            messageParameters={"worker_version": f"{own} ({sys.executable})", "driver_version": client},
        )
