"""Arrow arrays to and from the Python values of functions that take a row at a time."""

import array
import decimal
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql.conversion import ArrowTableToRowsConversion, LocalDataToArrowConversion
from pyspark.sql.pandas.types import _deduplicate_field_names, from_arrow_type, to_arrow_type

from .job import Job

Convert = Callable[[Any], Any]
Reader = Callable[[pa.Array], list[Any]]
Writer = Callable[[list[Any]], pa.Array]


def natural_type(kind: pa.DataType) -> type | None:
    """The class whose instances are that type's values with no conversion."""
    if pa.types.is_integer(kind):
        return int
    if pa.types.is_floating(kind):
        return float
    return bool if pa.types.is_boolean(kind) else str if pa.types.is_string(kind) else None


def reader(job: Job, kind: pa.DataType) -> Reader:
    if natural_type(kind) is not None:
        return natural_values
    spark_type = from_arrow_type(kind, prefer_timestamp_ntz=True)
    convert = ArrowTableToRowsConversion._create_converter(
        spark_type, none_on_identity=True, binary_as_bytes=job.binary_as_bytes
    )
    if convert is None:
        return lambda column: column.to_pylist()
    # A struct goes through a dict, in which no two fields can have one name.
    distinct = _deduplicate_field_names(spark_type)
    shown = kind if distinct == spark_type else to_arrow_type(distinct)
    return lambda column: [convert(each) for each in (column if shown is kind else column.view(shown)).to_pylist()]


def natural_values(column: pa.Array) -> list[Any]:
    """NumPy makes the objects many times sooner than to_pylist()."""
    if column.null_count == 0 or pa.types.is_string(column.type):
        values = column.to_numpy(zero_copy_only=False)
    else:
        values = np.full(len(column), None)
        values[column.is_valid().to_numpy(zero_copy_only=False)] = column.drop_null().to_numpy(zero_copy_only=False)
    objects: list[Any] = values.tolist()
    return objects


def writer(kind: pa.DataType, write_any: Writer) -> Writer:
    """Passes by `write_any` when all values are of the very class that the type stands for."""
    natural = {natural_type(kind), type(None)}

    def write(values: list[Any]) -> pa.Array:
        if set(map(type, values)) <= natural:
            try:
                return pa.array(values, kind, from_pandas=False)
            except (OverflowError, pa.ArrowInvalid):
                pass
        return write_any(values)

    return write


def strict_writer(job: Job, kind: pa.DataType, result: Any) -> Writer:
    """With useArrow, a value of another type is cast, or is an error."""
    convert = LocalDataToArrowConversion._create_converter(
        result, none_on_identity=True, int_to_decimal_coercion_enabled=job.ints_as_decimals
    )

    def write(values: list[Any]) -> pa.Array:
        values = values if convert is None else [convert(value) for value in values]
        try:
            return pa.array(values, kind)
        except pa.ArrowInvalid:
            return pa.array(values).cast(kind, safe=job.casts_safely)

    return writer(kind, write)


def lenient_writer(kind: pa.DataType, result: Any) -> Writer:
    """Without it, a value of another type becomes a null, as it does in Spark's JVM."""
    fit = fitter(kind)
    if result.needConversion():
        return writer(kind, lambda values: pa.array([fit(result.toInternal(value)) for value in values], kind))
    return writer(kind, lambda values: pa.array([fit(value) for value in values], kind))


def fitter(kind: pa.DataType) -> Convert:
    fit = bare_fitter(kind)

    def fit_any(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray | array.array):
            value = value.tolist()
        return None if value is None else fit(value)

    return fit_any


def bare_fitter(kind: pa.DataType) -> Convert:
    types = pa.types
    if types.is_boolean(kind):
        return lambda value: value if isinstance(value, bool) else None
    if types.is_integer(kind) or types.is_temporal(kind):
        half = 1 << (kind.bit_width - 1)
        return lambda value: (value + half) % (2 * half) - half if is_long(value) else None
    if types.is_floating(kind):
        return lambda value: value if isinstance(value, float) else None
    if types.is_decimal(kind):
        unit, rounding = decimal.Decimal(1).scaleb(-kind.scale), decimal.Context(76, decimal.ROUND_HALF_UP)
        return lambda value: rounding.quantize(value, unit) if isinstance(value, decimal.Decimal) else None
    if types.is_string(kind):
        return java_text
    if types.is_binary(kind):
        return lambda value: value if isinstance(value, str | bytes | bytearray) else None
    if types.is_map(kind):
        key, item = fitter(kind.key_type), fitter(kind.item_type)
        return lambda value: [(key(k), item(v)) for k, v in value.items()] if isinstance(value, dict) else None
    if types.is_list(kind):
        element = fitter(kind.value_type)
        return lambda value: [element(each) for each in value] if isinstance(value, list | tuple) else None
    return struct_fitter(kind) if types.is_struct(kind) else lambda _: None


def struct_fitter(kind: pa.StructType) -> Convert:
    fields = [fitter(field.type) for field in kind]

    def fit(value: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(value) != len(fields):
            raise ValueError(
                f"[STRUCT_ARRAY_LENGTH_MISMATCH] the function's struct has {len(fields)} fields, "
                f"and it returned {len(value)} values"
            )
        return tuple(field(each) for field, each in zip(fields, value, strict=True))

    return fit


def is_long(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and -(1 << 63) <= value < 1 << 63


def java_text(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, float):
        return java_double(value)
    if isinstance(value, list):
        return "[" + ", ".join(map(java_text, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{java_text(key)}={java_text(item)}" for key, item in value.items()) + "}"
    return str(value)


def java_double(value: float) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(float(value))
    digits, _, exponent = np.format_float_scientific(value, trim="0").partition("e")
    return f"{digits}E{int(exponent)}"
