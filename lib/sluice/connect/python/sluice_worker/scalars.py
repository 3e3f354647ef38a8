"""Functions that give a value for each row. For an aggregate, a row is an array of its group's arguments."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkRuntimeError

from . import row_values
from .columns import Columns, columns_for, iterable, wrong_type
from .job import EvalType, Function, Job

Evaluate = Callable[[list[pa.Array], int], pa.Array]


def call_for_batches(job: Job, functions: list[Function]) -> None:
    fields = [*job.input, *job.output]
    evaluators = [
        evaluator(job, function, [fields[at] for at in function.arguments], result.type)
        for function, result in zip(functions, job.output, strict=True)
    ]
    for batch in job.batches():
        columns = batch.columns
        for function, evaluate in zip(functions, evaluators, strict=True):
            columns.append(evaluate([columns[at] for at in function.arguments], batch.num_rows))
        job.emit(columns[batch.num_columns :], batch.num_rows)


def evaluator(job: Job, function: Function, parameters: list[pa.Field], result: pa.DataType) -> Evaluate:
    if function.type in (EvalType.ROW, EvalType.ARROW_ROW):
        return by_row(job, function, parameters, result)
    if function.type in (EvalType.PANDAS_AGGREGATE, EvalType.ARROW_AGGREGATE):
        return by_group(columns_for(job, function), function, result)
    return by_batch(columns_for(job, function), function, parameters, result)


def by_row(job: Job, function: Function, parameters: list[pa.Field], result: pa.DataType) -> Evaluate:
    call = function.by_position()
    readers = [row_values.reader(job, parameter.type) for parameter in parameters]
    if function.type == EvalType.ROW:
        write = row_values.lenient_writer(result, function.result)
    else:
        write = row_values.strict_writer(job, result, function.result)

    def evaluate(arguments: list[pa.Array], rows: int) -> pa.Array:
        values = [read(argument) for read, argument in zip(readers, arguments, strict=True)]
        results = list(map(call, *values) if values else itertools.starmap(call, itertools.repeat((), rows)))
        if len(results) < rows:  # the loop has taken the exception for its end
            raise PySparkRuntimeError(
                errorClass="STOP_ITERATION_OCCURRED", messageParameters={"exc": "raised by the function"}
            )
        return write(results)

    return evaluate


def by_batch(library: Columns, function: Function, parameters: list[pa.Field], result: pa.DataType) -> Evaluate:
    call = function.by_position()

    def evaluate(arguments: list[pa.Array], rows: int) -> pa.Array:
        values = call(*(library.column(a, p.name) for a, p in zip(arguments, parameters, strict=True)))
        if not hasattr(values, "__len__"):
            raise wrong_type(library.column_class(result)[1], values)
        if len(values) != rows:
            raise PySparkRuntimeError(
                errorClass="SCHEMA_MISMATCH_FOR_PANDAS_UDF",
                messageParameters={"udf_type": library.name, "expected": str(rows), "actual": str(len(values))},
            )
        return library.array(values, result)

    return evaluate


def by_group(library: Columns, function: Function, result: pa.DataType) -> Evaluate:
    call = function.by_position()

    def evaluate(arguments: list[pa.Array], _rows: int) -> pa.Array:
        (groups,) = arguments
        fields = [(f"_{at}", values) for at, values in enumerate(groups.values.flatten())]
        results = [
            call(*(library.column(values.slice(start, end - start), name) for name, values in fields))
            for start, end in itertools.pairwise(groups.offsets.to_pylist())
        ]
        return library.array_of_scalars(results, result)

    return evaluate


def call_with_iterator(job: Job, function: Function) -> None:
    library, result = columns_for(job, function), job.output.types[0]
    wanted, wanted_name = library.column_class(result)
    rows_in = rows_out = 0

    def arguments() -> Iterator[Any]:
        nonlocal rows_in
        for batch in job.batches():
            rows_in += batch.num_rows
            columns = tuple(library.column(batch.column(at), f"_{at}") for at in function.arguments)
            yield columns[0] if len(columns) == 1 else columns

    unread = arguments()
    for values in iterable(function.call(unread), wanted_name):
        if not isinstance(values, wanted):
            raise wrong_type(wanted_name, values, "iterator of ")
        array = library.array(values, result)
        rows_out += len(array)
        if rows_out > rows_in:
            raise PySparkRuntimeError(errorClass="OUTPUT_EXCEEDS_INPUT_ROWS", messageParameters={})
        job.emit([array], len(array))
    if next(unread, None) is not None:
        raise PySparkRuntimeError(errorClass="INPUT_NOT_FULLY_CONSUMED", messageParameters={})
    if rows_out != rows_in:
        raise PySparkRuntimeError(
            errorClass="RESULT_ROWS_MISMATCH",
            messageParameters={"output_length": str(rows_out), "input_length": str(rows_in)},
        )
