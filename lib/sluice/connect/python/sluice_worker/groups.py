"""applyInPandas and applyInArrow, of groups and of cogroups."""

import inspect
import itertools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from .columns import Columns, columns_for, iterable
from .job import Function, Job


class Output:
    """Sends the results of small groups together."""

    MOST_ROWS = 4096
    MOST_BYTES = 1 << 20

    def __init__(self, job: Job) -> None:
        self._job = job
        self._parts: list[list[pa.Array]] = []
        self._rows = self._bytes = 0

    def add(self, columns: list[pa.Array], rows: int) -> None:
        if rows == 0:
            return
        self._parts.append(columns)
        self._rows += rows
        self._bytes += sum(column.get_total_buffer_size() for column in columns)
        if self._rows >= self.MOST_ROWS or self._bytes >= self.MOST_BYTES:
            self.flush()

    def flush(self) -> None:
        self._job.emit([pa.concat_arrays(parts) for parts in zip(*self._parts, strict=True)], self._rows)
        self._parts, self._rows, self._bytes = [], 0, 0


def groups(job: Job) -> Iterator[Iterator[pa.RecordBatch]]:
    """Each is the slices that it has of one batch or more."""

    def numbered_slices() -> Iterator[tuple[int, pa.RecordBatch]]:
        number = 0
        for batch in job.batches():
            starts = batch.column(batch.num_columns - 1).to_numpy(zero_copy_only=False)
            cuts = [0, *(np.flatnonzero(starts[1:]) + 1).tolist(), batch.num_rows]
            for start, end in itertools.pairwise(cuts):
                number += bool(starts[start])
                yield number, batch.slice(start, end - start)

    for _, slices in itertools.groupby(numbered_slices(), operator.itemgetter(0)):
        yield map(operator.itemgetter(1), slices)


def whole_groups(job: Job) -> Iterator[pa.RecordBatch]:
    for group in groups(job):
        slices = list(group)
        yield slices[0] if len(slices) == 1 else pa.concat_batches(slices)


class Caller:
    """Passes a group's key too, if the function has a parameter for it."""

    def __init__(self, job: Job, function: Function, tables: int) -> None:
        self.library: Columns = columns_for(job, function)
        self._call = function.call
        self._keys = job.keys if len(inspect.getfullargspec(function.call).args) > tables else None

    def __call__(self, rows: pa.RecordBatch, *tables: Any) -> Any:
        if self._keys is None:
            return self._call(*tables)
        return self._call(tuple(self.library.key(rows.column(at)) for at in range(self._keys)), *tables)


def map_groups(job: Job, function: Function) -> None:
    call, output, values = Caller(job, function, 1), Output(job), range(job.keys, len(job.input) - 1)
    for group in whole_groups(job):
        result = call(group, call.library.table(group.select(values), whole=True))
        output.add(*call.library.rows(result, whole=True))
    output.flush()


def map_groups_in_pieces(job: Job, function: Function) -> None:
    call, output, values = Caller(job, function, 1), Output(job), range(job.keys, len(job.input) - 1)
    for group in groups(job):
        first = next(group)
        tables = (call.library.table(rows.select(values), whole=False) for rows in itertools.chain([first], group))
        for result in iterable(call(first, tables), call.library.piece_name):
            output.add(*call.library.rows(result, whole=False))
    output.flush()


def map_cogroups(job: Job, function: Function) -> None:
    call, output = Caller(job, function, 2), Output(job)
    left = range(job.keys + 1, job.keys + 1 + job.left_columns)
    right = range(left.stop, len(job.input) - 1)
    for group in whole_groups(job):
        cut = group.column(job.keys).false_count
        sides = (group.slice(0, cut).select(left), group.slice(cut).select(right))
        result = call(group, *(call.library.table(side, whole=True) for side in sides))
        output.add(*call.library.rows(result, whole=True))
    output.flush()
