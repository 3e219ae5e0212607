"""An application's recent past, folded from its notices."""

from collections import deque
from collections.abc import Callable, Collection, Iterable
from typing import Any, Generic, TypeVar

from pyspk import settings
from pyspk.monitor.records import NO_METRICS, CachedRdd, Executor, Function, Job, Query, Stage, Tally, Task
from pyspk.runtime import events
from pyspk.runtime.messages import StoredFile

K = TypeVar("K")
V = TypeVar("V")

RETAINED_EXECUTORS = 100  # that have ended
RETAINED_FUNCTIONS = 1000
STOPPED = "The application stopped first."


class Retained(dict[K, V], Generic[K, V]):
    """Holds all that has not finished, and the last so many that have."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._finished: deque[K] = deque()
        self.forgotten = 0

    def finish(self, key: K) -> V | None:
        """Return what is forgotten to make room."""
        self._finished.append(key)
        if len(self._finished) <= self._most:
            return None
        self.forgotten += 1
        return self.pop(self._finished.popleft(), None)


class History:
    def __init__(self, started: float, application: events.ApplicationStarted) -> None:
        self.application, self.started, self.now = application, started, started
        self.ended: float | None = None
        self.is_live = False
        self.is_in_memory: Callable[[StoredFile], bool] | None = None  # no notice tells when a block moves to disk
        conf = application.settings
        self.jobs: Retained[int, Job] = Retained(settings.RETAINED_JOBS.of(conf))
        self.stages: Retained[tuple[int, int], Stage] = Retained(settings.RETAINED_STAGES.of(conf))  # with attempts
        self.queries: Retained[int, Query] = Retained(settings.RETAINED_QUERIES.of(conf))
        self.executors: Retained[int, Executor] = Retained(RETAINED_EXECUTORS)
        self.functions: Retained[tuple[str, str, int], Function] = Retained(RETAINED_FUNCTIONS)
        self.rdds: dict[int, CachedRdd] = {}
        self._open_stages: dict[int, Stage] = {}
        self._running: dict[int, Task] = {}
        self._finished: deque[Task] = deque(maxlen=settings.RETAINED_TASKS.of(conf))

    def add(self, moment: float, notice: events.ListenerEvent) -> None:
        self.now = moment
        _HANDLERS[type(notice)](self, notice)

    # Questions

    def seconds(self, record: Job | Stage | Task | Query) -> float | None:
        """How long it ran, or has so far."""
        if record.started is None or record.status == "planned":
            return None
        return max(0, (record.ended or self.now) - record.started)

    def tasks_of(self, stages: Collection[Stage]) -> list[Task]:
        wanted = {stage for stage in stages if not stage.is_forgotten}
        tasks = [task for task in (*self._finished, *self._running.values()) if task.stage in wanted]
        return sorted(tasks, key=lambda task: task.facts.task)

    def attempts_of(self, stage: int) -> list[Stage]:
        """The latest first."""
        return [record for record in reversed(self.stages.values()) if record.facts.stage == stage]

    def blocks_by(self, executor: int) -> list[events.BlockStored]:
        return [block for rdd in self.rdds.values() for block in rdd.blocks.values() if block.executor == executor]

    def memory_and_disk(self, blocks: Iterable[events.BlockStored]) -> tuple[int, int] | None:
        """The bytes in each, or None if that is not known."""
        memory = disk = 0
        for block in blocks:
            facts = self.rdds[block.rdd].facts
            is_in_memory = facts.uses_memory
            if facts.uses_memory and facts.uses_disk:
                if self.is_in_memory is None:
                    return None
                is_in_memory = self.is_in_memory(block.file)
            memory += block.file.size if is_in_memory else 0
            disk += 0 if is_in_memory else block.file.size
        return memory, disk

    # Jobs, stages and tasks

    def _job_started(self, notice: events.JobStarted) -> None:
        stages = [self._open_stages[stage] for stage in notice.stages]
        self.jobs[notice.job] = Job(notice, stages, self.now)

    def _job_ended(self, notice: events.JobEnded) -> None:
        job = self.jobs[notice.job]
        job.ended, job.status, job.error = self.now, "succeeded" if notice.succeeded else "failed", notice.error
        self.jobs.finish(notice.job)

    def _stage_started(self, notice: events.StageStarted) -> None:
        stage = self._open_stages[notice.stage] = Stage(notice, self.now, Tally())
        self.stages[notice.stage, notice.attempt] = stage
        if (job := self.jobs.get(notice.job)) and job.ended is None:  # it rebuilds what was lost
            job.stages.append(stage)

    def _stage_ended(self, notice: events.StageEnded) -> None:
        stage = self._open_stages.pop(notice.stage)
        stage.ended = self.now
        stage.status = "succeeded" if notice.succeeded else "skipped" if stage.started is None else "failed"
        if forgotten := self.stages.finish((notice.stage, stage.facts.attempt)):
            forgotten.is_forgotten = True
            while self._finished and self._finished[0].stage.is_forgotten:
                self._finished.popleft()

    def _task_started(self, notice: events.TaskStarted) -> None:
        stage = self._open_stages[notice.stage]
        if stage.started is None:
            stage.started, stage.status = self.now, "running"
        self._running[notice.task] = Task(notice, stage, self.now)
        stage.tally.running += 1
        self.executors[notice.executor].tally.running += 1

    def _task_ended(self, notice: events.TaskEnded) -> None:
        task = self._running.pop(notice.task)
        task.ended, task.status, task.metrics = self.now, notice.outcome, notice.metrics
        self._finished.append(task)
        if notice.error:
            task.error = task.stage.error = notice.error
        seconds = max(0, self.now - task.started)
        task.stage.tally.count_end(notice.outcome, seconds, notice.metrics)
        if executor := self.executors.get(notice.executor):
            executor.tally.count_end(notice.outcome, seconds, notice.metrics)
        for name, file, line, reason in notice.functions:
            self._count_function((name, file, line), reason, task.stage)

    def _count_function(self, origin: tuple[str, str, int], reason: str, stage: Stage) -> None:
        if (function := self.functions.get(origin)) is None:
            function = self.functions[origin] = Function(*origin, stage)
            self.functions.finish(origin)
        function.last_stage = stage
        if reason:
            function.called[reason] += 1
        else:
            function.compiled += 1

    # Executors and storage

    def _executor_started(self, notice: events.ExecutorStarted) -> None:
        self.executors[notice.executor] = Executor(notice.executor, notice.host, self.now)

    def _executor_ended(self, notice: events.ExecutorEnded) -> None:
        executor = self.executors[notice.executor]
        executor.ended, executor.how_ended = self.now, notice.how
        self.executors.finish(notice.executor)

    def _rdd_persisted(self, notice: events.RddPersisted) -> None:
        self.rdds.setdefault(notice.rdd, CachedRdd(notice)).facts = notice

    def _rdd_released(self, notice: events.RddReleased) -> None:
        self.rdds.pop(notice.rdd, None)

    def _block_stored(self, notice: events.BlockStored) -> None:
        if rdd := self.rdds.get(notice.rdd):
            rdd.blocks[notice.file] = notice

    def _block_dropped(self, notice: events.BlockDropped) -> None:
        if rdd := self.rdds.get(notice.rdd):
            rdd.blocks.pop(notice.file, None)

    # The driver's own

    def _query_started(self, notice: events.QueryStarted) -> None:
        self.queries[notice.query] = Query(notice.query, notice.site, self.now, "running")

    def _query_planned(self, notice: events.QueryPlanned) -> None:
        if notice.query not in self.queries:
            self.queries[notice.query] = Query(notice.query, notice.site, self.now, "planned")
            self.queries.finish(notice.query)
        self.queries[notice.query].plans = notice

    def _query_ended(self, notice: events.QueryEnded) -> None:
        query = self.queries[notice.query]
        query.ended, query.status, query.error = self.now, "failed" if notice.error else "succeeded", notice.error
        self.queries.finish(notice.query)

    def _application_ended(self, notice: events.ApplicationEnded) -> None:
        """Stopping cancels what still runs, with no notice of each."""
        self.ended = self.now
        for task in [task.facts for task in self._running.values()]:
            self._task_ended(
                events.TaskEnded(task.stage, task.partition, task.executor, "killed", NO_METRICS, task.task)
            )
        for stage in list(self._open_stages):
            self._stage_ended(events.StageEnded(stage, False))
        for job in [key for key, job in self.jobs.items() if job.ended is None]:
            self._job_ended(events.JobEnded(job, False, STOPPED))
        for query in [query.id for query in self.queries.values() if query.status == "running"]:
            self._query_ended(events.QueryEnded(query, STOPPED))


_HANDLERS: dict[type, Callable[[History, Any], None]] = {
    events.JobStarted: History._job_started,
    events.JobEnded: History._job_ended,
    events.StageStarted: History._stage_started,
    events.StageEnded: History._stage_ended,
    events.TaskStarted: History._task_started,
    events.TaskEnded: History._task_ended,
    events.ExecutorStarted: History._executor_started,
    events.ExecutorEnded: History._executor_ended,
    events.RddPersisted: History._rdd_persisted,
    events.RddReleased: History._rdd_released,
    events.BlockStored: History._block_stored,
    events.BlockDropped: History._block_dropped,
    events.QueryStarted: History._query_started,
    events.QueryPlanned: History._query_planned,
    events.QueryEnded: History._query_ended,
    events.ApplicationEnded: History._application_ended,
}
