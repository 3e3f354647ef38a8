"""What TaskContext.get() and BarrierTaskContext.get() return."""

from pyspark.taskcontext import BarrierTaskContext, BarrierTaskInfo, TaskContext

from .channel import Packet, split_texts
from .job import Job


class GangContext(BarrierTaskContext):  # type: ignore[misc]
    job: Job
    hosts: list[str]

    def barrier(self) -> None:
        self.job.channel.ask(Packet.BARRIER)

    def allGather(self, message: str = "") -> list[str]:
        if not isinstance(message, str):
            raise TypeError(f"allGather takes a `str`, not a `{type(message).__name__}`")
        return split_texts(self.job.channel.ask(Packet.ALL_GATHER, message.encode())[1])

    def getTaskInfos(self) -> list[BarrierTaskInfo]:
        return [BarrierTaskInfo(host) for host in self.hosts]


def enter_task(job: Job) -> None:
    TaskContext._taskContext = None
    if job.task is None:
        return
    if "hosts" in job.task:
        context = object.__new__(GangContext)
        context.job, context.hosts = job, job.task["hosts"]
    else:
        context = object.__new__(TaskContext)
    context._stageId = job.task["stage"]
    context._partitionId = job.task["partition"]
    context._attemptNumber = job.task["attempt"]
    context._taskAttemptId = job.task["id"]
    context._cpus = job.task["cores"]
    context._localProperties = {}
    context._resources = {}
    TaskContext._taskContext = context
