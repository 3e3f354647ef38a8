"""mapInPandas and mapInArrow."""

from .columns import columns_for, iterable
from .job import Function, Job


def map_partition(job: Job, function: Function) -> None:
    library = columns_for(job, function)
    tables = (library.table(batch, whole=False) for batch in job.batches())
    for table in iterable(function.call(tables), library.piece_name):
        job.emit(*library.rows(table, whole=False))
