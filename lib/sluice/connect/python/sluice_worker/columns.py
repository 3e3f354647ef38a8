"""Arrow's columns to and from what vectorised functions take and return. Numbers go by a short cut, and all else by
PySpark's own conversions."""

import abc
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.errors import PySparkRuntimeError, PySparkTypeError, PySparkValueError
from pyspark.sql.pandas.serializers import ArrowStreamPandasUDFSerializer
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.worker import verify_pandas_result

from .job import Function, Job

Rows = tuple[list[pa.Array], int]


def wrong_type(expected: str, value: object, prefix: str = "") -> Exception:
    error: Exception = PySparkTypeError(
        errorClass="UDF_RETURN_TYPE",
        messageParameters={"expected": prefix + expected, "actual": prefix + type(value).__name__},
    )
    return error


def iterable(result: Any, of: str) -> Iterable[Any]:
    if not isinstance(result, Iterable):
        raise wrong_type(f"iterator of {of}", result)
    return result


class Columns(abc.ABC):
    """One library's columns and tables."""

    name: str
    piece_name: str  # of the tables in an iterator

    @abc.abstractmethod
    def column(self, array: pa.Array, name: str) -> Any: ...

    @abc.abstractmethod
    def column_class(self, kind: pa.DataType) -> tuple[type, str]:
        """With its name."""

    @abc.abstractmethod
    def array(self, column: Any, kind: pa.DataType) -> pa.Array: ...

    @abc.abstractmethod
    def array_of_scalars(self, values: list[Any], kind: pa.DataType) -> pa.Array: ...

    @abc.abstractmethod
    def key(self, array: pa.Array) -> Any:
        """Its first value."""

    @abc.abstractmethod
    def table(self, batch: pa.RecordBatch, whole: bool) -> Any:
        """`whole` says that it is all of a group, and not one of an iterator's."""

    @abc.abstractmethod
    def rows(self, table: Any, whole: bool) -> Rows:
        """As the job's output."""


def columns_for(job: Job, function: Function) -> Columns:
    return PandasColumns(job, function) if function.uses_pandas else ArrowColumns(job, function)


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


class PandasColumns(Columns):
    name = "pandas_udf"
    piece_name = "pandas.DataFrame"

    def __init__(self, job: Job, function: Function) -> None:
        self._output = job.output
        self._result = function.result
        self._of_groups = "GROUP" in function.type.name
        self._spark = ArrowStreamPandasUDFSerializer(
            job.time_zone,
            job.casts_safely,
            assign_cols_by_name=True,
            df_for_struct="SCALAR" in function.type.name,
            arrow_cast=True,
            int_to_decimal_coercion_enabled=job.ints_as_decimals,
        )

    def _values(self, array: pa.Array) -> Any:
        """A NumPy array if that will do, as a Series takes longer to make. The function may write to it."""
        if is_number(array.type) or pa.types.is_string(array.type):
            return array.to_numpy(zero_copy_only=False, writable=True)
        return self._spark.arrow_to_pandas(array, 0)

    def column(self, array: pa.Array, name: str) -> Any:
        values = self._values(array)
        return values if isinstance(values, pd.DataFrame) else pd.Series(values, name=name, copy=False)

    def column_class(self, kind: pa.DataType) -> tuple[type, str]:
        return (pd.DataFrame, "pandas.DataFrame") if pa.types.is_struct(kind) else (pd.Series, "pandas.Series")

    def array(self, column: Any, kind: pa.DataType) -> pa.Array:
        if pa.types.is_struct(kind):
            if not isinstance(column, pd.DataFrame):
                raise PySparkValueError("a function whose return type is a struct must return a pandas.DataFrame")
            return self._spark._create_struct_array(column, kind)
        if not isinstance(column, pd.Series):
            raise wrong_type("pandas.Series", column)
        return self._array_of_series(column, kind)

    def _array_of_series(self, series: pd.Series, kind: pa.DataType) -> pa.Array:
        if is_number(kind) and isinstance(series.dtype, np.dtype) and series.dtype == kind.to_pandas_dtype():
            # A copy, as the function may fill the same memory again before this is sent.
            return pa.array(series.to_numpy(copy=self._of_groups), kind, from_pandas=True)
        return in_one_piece(self._spark._create_array(series, kind, arrow_cast=True))

    def array_of_scalars(self, values: list[Any], kind: pa.DataType) -> pa.Array:
        # Values of several classes would be coerced to one.
        runs = [values] if len(set(map(type, values))) == 1 else [[value] for value in values]
        return pa.concat_arrays([self._array_of_series(pd.Series(run), kind) for run in runs])

    def key(self, array: pa.Array) -> Any:
        return self._values(array.slice(0, 1))[0]

    def table(self, batch: pa.RecordBatch, whole: bool) -> pd.DataFrame:
        names, values = batch.schema.names, [self._values(array) for array in batch.columns]
        if len(set(names)) < len(names):
            return pd.DataFrame(dict(enumerate(values))).set_axis(names, axis=1)
        return pd.DataFrame(dict(zip(names, values, strict=True)), index=pd.RangeIndex(batch.num_rows), copy=False)

    def rows(self, table: Any, whole: bool) -> Rows:
        if not isinstance(table, pd.DataFrame):
            raise wrong_type("pandas.DataFrame", table, "" if whole else "iterator of ")
        labels = table.columns.tolist()
        if labels != self._output.names:
            verify_pandas_result(table, self._result, True, truncate_return_schema=not self._of_groups)
        if len(table) == 0:
            return [], 0
        if labels != self._output.names and any(isinstance(label, str) for label in labels):
            table = table[self._output.names]
        series = (values for _, values in table.items())
        return [self._array_of_series(*pair) for pair in zip(series, self._output.types, strict=False)], len(table)


class ArrowColumns(Columns):
    name = "arrow_udf"
    piece_name = "pyarrow.RecordBatch"

    def __init__(self, job: Job, function: Function) -> None:
        self._output = job.output
        self._by_name = "GROUP" in function.type.name

    def column(self, array: pa.Array, name: str) -> pa.Array:
        return array

    def column_class(self, kind: pa.DataType) -> tuple[type, str]:
        return pa.Array, "pyarrow.Array"

    def array(self, column: Any, kind: pa.DataType) -> pa.Array:
        if not isinstance(column, pa.Array | pa.ChunkedArray):
            raise wrong_type("pyarrow.Array", column)
        return in_one_piece(column if column.type == kind else column.cast(kind))

    def array_of_scalars(self, values: list[Any], kind: pa.DataType) -> pa.Array:
        return pa.concat_arrays([self.array(pa.array([value]), kind) for value in values])

    def key(self, array: pa.Array) -> pa.Scalar:
        return array[0]

    def table(self, batch: pa.RecordBatch, whole: bool) -> Any:
        return pa.Table.from_batches([batch]) if whole else batch

    def rows(self, table: Any, whole: bool) -> Rows:
        if not isinstance(table, pa.Table if whole else pa.RecordBatch):
            raise (
                wrong_type("pyarrow.Table", table)
                if whole
                else wrong_type("pyarrow.RecordBatch", table, "iterator of ")
            )
        if table.num_columns == 0 and table.num_rows == 0:
            return [], 0
        # from_pandas() adds a column for the index of a filtered frame, which Spark passes over.
        if table.schema.names[len(self._output) :] == ["__index_level_0__"]:
            table = table.select(list(range(len(self._output))))
        if self._by_name and table.schema.names != self._output.names:
            check_names(set(table.schema.names), set(self._output.names))
            table = table.select(self._output.names)
        elif not self._by_name and table.num_columns > len(self._output):  # as in Spark, for the index of from_pandas
            table = table.select(range(len(self._output)))
        if table.schema.types != self._output.types:
            check_types(table.schema, self._output)
        return [self.array(*pair) for pair in zip(table.columns, self._output.types, strict=True)], table.num_rows


def in_one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def check_names(actual: set[str], expected: set[str]) -> None:
    def listed(label: str, names: set[str]) -> str:
        return f" {label}: {', '.join(sorted(names))}." if names else ""

    if actual != expected:
        raise PySparkRuntimeError(
            errorClass="RESULT_COLUMN_NAMES_MISMATCH",
            messageParameters={
                "missing": listed("Missing", expected - actual),
                "extra": listed("Unexpected", actual - expected),
            },
        )


def check_types(actual: pa.Schema, expected: pa.Schema) -> None:
    """Those that are one type to Spark pass, such as timestamps in two zones."""

    def spark_name(kind: pa.DataType) -> str:
        return str(from_arrow_type(kind, prefer_timestamp_ntz=True).simpleString())

    if len(actual) != len(expected):
        raise PySparkRuntimeError(
            errorClass="RESULT_COLUMN_SCHEMA_MISMATCH",
            messageParameters={"expected": str(len(expected)), "actual": str(len(actual))},
        )
    faults = [
        f"column '{wanted.name}' (expected {wanted.type}, actual {given.type})"
        for given, wanted in zip(actual, expected, strict=True)
        if spark_name(given.type) not in ("void", spark_name(wanted.type))
    ]
    if faults:
        raise PySparkRuntimeError(
            errorClass="RESULT_COLUMN_TYPES_MISMATCH", messageParameters={"mismatch": ", ".join(faults)}
        )
