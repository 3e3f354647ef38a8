"""A worker's life: one job after another."""

import contextlib
import os
import sys
import traceback

from . import groups, partitions, scalars
from .channel import Abandoned, Channel, Packet, split_texts
from .job import EvalType, Function, Job
from .task_context import enter_task


def work(channel: Channel) -> None:
    """Returns after a failure, as a function's threads and files may then be in any state."""
    while True:
        kind, payload = channel.receive()
        if kind == Packet.JOB:
            try:
                run(Job(channel, payload))
            except Abandoned:
                pass
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                flush_output()
                channel.send(Packet.FAILED, "".join(traceback.format_exception(error)).encode(errors="replace"))
                return
            flush_output()
        channel.send(Packet.DONE if kind == Packet.JOB and not channel.abandoned else Packet.ABANDON)
        channel.abandoned = False


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()


def run(job: Job) -> None:
    enter_task(job)
    functions = job.functions()
    first = functions[0]
    try:
        match first.type:
            case EvalType.EACH_BATCH:
                call_for_each_batch(job, first)
            case EvalType.PANDAS_PARTITION | EvalType.ARROW_PARTITION:
                partitions.map_partition(job, first)
            case EvalType.PANDAS_SCALAR_ITERATOR | EvalType.ARROW_SCALAR_ITERATOR:
                scalars.call_with_iterator(job, first)
            case EvalType.PANDAS_GROUP | EvalType.ARROW_GROUP:
                groups.map_groups(job, first)
            case EvalType.PANDAS_GROUP_ITERATOR | EvalType.ARROW_GROUP_ITERATOR:
                groups.map_groups_in_pieces(job, first)
            case EvalType.PANDAS_COGROUP | EvalType.ARROW_COGROUP:
                groups.map_cogroups(job, first)
            case _:
                scalars.call_for_batches(job, functions)
    finally:
        job.end()


def call_for_each_batch(job: Job, function: Function) -> None:
    """For foreachBatch, which gets DataFrames of the session itself."""
    os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"
    from pyspark.sql.connect.session import SparkSession

    spark = None
    for payload in job.payloads():
        url, frame_id, batch_id = split_texts(payload)
        if spark is None:
            spark = SparkSession.builder.remote(url).getOrCreate()
        function.call(spark._create_remote_dataframe(frame_id), int(batch_id))
        flush_output()
