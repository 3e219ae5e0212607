"""The recent jobs and stages, for programs that ask."""

import operator
import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from pyspk.runtime import events
from pyspk.runtime.messages import Metrics

T = TypeVar("T")

JOB_GROUP, JOB_TAGS, JOB_DESCRIPTION = "spark.jobGroup.id", "spark.job.tags", "spark.job.description"
RETAINED = 1000  # finished jobs, and finished stages


class SparkJobInfo(NamedTuple):
    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class SparkExecutorInfo(NamedTuple):
    host: str
    port: int
    cacheSize: int
    numRunningTasks: int
    usedOnHeapStorageMemory: int
    usedOffHeapStorageMemory: int
    totalOnHeapStorageMemory: int
    totalOffHeapStorageMemory: int


class _StageRecord:
    def __init__(self, started: events.StageStarted) -> None:
        self.started = started
        self.tasks = {"active": 0, "succeeded": 0, "failed": 0, "killed": 0}


class StatusTracker:
    """Reports on the running jobs and stages, and on the last thousand of each."""

    def __init__(self, storage: Callable[[], tuple[int, int]]) -> None:
        self._storage = storage  # the bytes of cached blocks in memory, and the most there may be
        self._lock = threading.Lock()
        self._jobs: dict[int, tuple[SparkJobInfo, Mapping[str, str]]] = {}
        self._stages: dict[int, _StageRecord] = {}
        self._active_jobs: set[int] = set()
        self._active_stages: set[int] = set()
        self.totals = Metrics()  # of the finished tasks; PySpark has no such attribute

    def record(self, notice: events.ListenerEvent) -> None:
        with self._lock:
            match notice:
                case events.TaskStarted(stage):
                    self._stages[stage].tasks["active"] += 1
                case events.TaskEnded(stage, _, _, outcome, metrics):
                    self._stages[stage].tasks["active"] -= 1
                    self._stages[stage].tasks[outcome] += 1
                    self.totals = Metrics(*map(operator.add, self.totals, metrics))
                case events.StageStarted(stage):
                    self._stages[stage] = _StageRecord(notice)
                    self._active_stages.add(stage)
                case events.StageEnded(stage):
                    _retire(stage, self._stages, self._active_stages)
                case events.JobStarted(job, stages, properties):
                    self._jobs[job] = SparkJobInfo(job, list(stages), "RUNNING"), properties
                    self._active_jobs.add(job)
                case events.JobEnded(job, succeeded):
                    info, properties = self._jobs[job]
                    self._jobs[job] = info._replace(status="SUCCEEDED" if succeeded else "FAILED"), properties
                    _retire(job, self._jobs, self._active_jobs)

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        """The group's jobs, newest first; with None, the jobs of no group."""
        with self._lock:
            jobs = [job for job, (_, properties) in self._jobs.items() if properties.get(JOB_GROUP) == jobGroup]
        return sorted(jobs, reverse=True)

    def getActiveStageIds(self) -> list[int]:
        with self._lock:
            return sorted(stage for stage in self._active_stages if any(self._stages[stage].tasks.values()))

    def getActiveJobsIds(self) -> list[int]:
        with self._lock:
            return sorted(self._active_jobs)

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        with self._lock:
            return self._jobs[jobId][0] if jobId in self._jobs else None

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        with self._lock:
            if (stage := self._stages.get(stageId)) is None:
                return None
            return SparkStageInfo(
                *stage.started[:4], stage.tasks["active"], stage.tasks["succeeded"], stage.tasks["failed"]
            )

    def getExecutorInfos(self) -> list[SparkExecutorInfo]:
        """One entry for the machine, as in Spark's local mode."""
        used, total = self._storage()
        with self._lock:
            running = sum(self._stages[stage].tasks["active"] for stage in self._active_stages)
        return [SparkExecutorInfo("localhost", 0, used, running, used, 0, total, 0)]


def _retire(key: int, records: dict[int, T], active: set[int]) -> None:
    active.discard(key)
    if len(records) - len(active) > RETAINED:
        del records[next(old for old in records if old not in active)]
