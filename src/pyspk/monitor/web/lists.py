"""The columns of each list, and what its filter looks at. The templates draw the cells in the same order."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from pyspk.monitor.history import History
from pyspk.monitor.records import CachedRdd, Executor, Function, Job, Query, Stage, Stream, Task
from pyspk.monitor.web.listing import Column, Listing
from pyspk.monitor.web.replies import Parameters
from pyspk.runtime import events

STATUS = Column("Status", attrgetter("status"))
SUBMITTED = Column("Submitted", attrgetter("started"))


def _count(title: str, attribute: str) -> Column:
    value = attrgetter(attribute)
    return Column(title, lambda record: value(record) or 0, is_number=True)


def _duration(history: History) -> Column:
    return Column("Duration", lambda record: history.seconds(record) or 0, is_number=True)


def _volumes(of: str) -> list[Column]:
    titles = "Shuffle read", "Shuffle written", "Spilled"
    return [_count(title, f"{of}.{title.lower().replace(' ', '_')}_bytes") for title in titles]


def jobs(history: History, records: Iterable[Job], parameters: Parameters) -> Listing[Job]:
    columns = [
        Column("Job", attrgetter("facts.job")),
        Column("Action", lambda job: job.description or job.name),
        STATUS,
        SUBMITTED,
        _duration(history),
        Column("Stages", lambda job: len(job.stages), is_number=True),
        Column("Tasks", attrgetter("tasks")),
    ]

    def text(job: Job) -> Iterable[object]:
        return job.facts.job, job.name, job.description, job.group, job.status, *job.tags

    return Listing(records, columns, text, parameters, "-job")


def stages(history: History, records: Iterable[Stage], parameters: Parameters, sort: str = "-stage") -> Listing[Stage]:
    columns = [
        Column("Stage", attrgetter("facts.stage", "facts.attempt")),
        Column("What it runs", attrgetter("facts.operators", "facts.name")),
        STATUS,
        Column("Tasks", attrgetter("facts.tasks")),
        _duration(history),
        *_volumes("tally"),
    ]

    def text(stage: Stage) -> Iterable[object]:
        return stage.facts.stage, stage.facts.name, stage.status, *stage.facts.operators

    return Listing(records, columns, text, parameters, sort)


def tasks(history: History, records: Iterable[Task], parameters: Parameters) -> Listing[Task]:
    """Until they are sorted otherwise, those that failed or hang come first, and then the slowest."""
    columns = [
        Column("Task", attrgetter("facts.task")),
        STATUS,
        *(_count(title, f"facts.{title.lower()}") for title in ("Partition", "Attempt", "Executor")),
        _duration(history),
        *_volumes("metrics"),
    ]
    notable = sorted(
        records, key=lambda task: (task.status not in ("failed", "unfinished"), -(history.seconds(task) or 0))
    )
    return Listing(notable, columns, lambda task: (task.facts.task, task.status, task.error), parameters)


def queries(history: History, parameters: Parameters) -> Listing[Query]:
    columns = [
        Column("Query", attrgetter("id")),
        Column("Action", lambda query: query.description or query.site),
        STATUS,
        SUBMITTED,
        _duration(history),
        Column("Slowest operator"),
        Column("Runs in"),
    ]

    def text(query: Query) -> Iterator[object]:
        yield from (query.id, query.site, query.description, query.status)
        yield query.plans and (query.plans.physical or query.plans.optimized)

    return Listing(history.queries.values(), columns, text, parameters, "-query")


def streams(history: History, parameters: Parameters) -> Listing[Stream]:
    def mean(title: str, figure: str) -> Column:
        return Column(title, lambda stream: stream.mean(figure) or 0, is_number=True)

    columns = [
        Column("Query", attrgetter("name")),
        STATUS,
        _count("Batches", "batch_count"),
        mean("Input rate", "input_rate"),
        mean("Process rate", "process_rate"),
        mean("Batch time", "seconds"),
        Column("Watermark"),
        Column("State rows", is_number=True),
    ]
    return Listing(reversed(history.streams.values()), columns, lambda each: (*each.facts, each.status), parameters)


def batches(stream: Stream, parameters: Parameters) -> Listing[tuple[float, events.BatchEnded]]:
    def column(title: str, field: str) -> Column:
        return Column(title, lambda pair: getattr(pair[1], field) or 0, is_number=True)

    columns = [
        Column("Batch", lambda pair: pair[1].batch),
        Column("Ended"),
        column("Duration", "seconds"),
        column("Rows", "rows"),
        column("Input rate", "input_rate"),
        column("Process rate", "process_rate"),
        Column("Watermark"),
        column("State rows", "state_rows"),
        column("State size", "state_bytes"),
        column("Late rows", "late_rows"),
    ]
    return Listing(stream.batches, columns, lambda pair: (pair[1].batch, pair[1].watermark), parameters, "-batch")


def functions(history: History, parameters: Parameters) -> Listing[Function]:
    columns = [
        Column("Written at", attrgetter("file", "line")),
        Column("Function", attrgetter("name")),
        Column("How it ran", lambda function: -function.called.total()),
        _count("Last stage", "last_stage.facts.stage"),
    ]

    def text(function: Function) -> Iterable[object]:
        ways = ["compiled"] * bool(function.compiled) + [f"called {reason}" for reason in function.called]
        return f"{function.file}:{function.line}", function.name, *ways

    return Listing(history.functions.values(), columns, text, parameters, "written-at")


def failures(history: History, parameters: Parameters) -> Listing[Job | Stage | Query | Stream]:
    """The latest first. A stage is among them if it went on after a task had failed."""
    failed: list[Job | Stage | Query | Stream] = [
        *(job for job in history.jobs.values() if job.status == "failed"),
        *(stage for stage in history.stages.values() if stage.error and stage.status != "failed"),
        *(query for query in history.queries.values() if query.status == "failed"),
        *(stream for stream in history.streams.values() if stream.status == "failed"),
    ]
    failed.sort(key=lambda record: -(record.ended or history.now))
    return Listing(failed, [], lambda record: [record.error], parameters)


def storage(history: History, parameters: Parameters) -> Listing[CachedRdd]:
    columns = [
        Column("RDD", attrgetter("facts.rdd")),
        Column("Name", attrgetter("facts.name")),
        Column("Level", attrgetter("facts.level")),
        Column("Cached partitions", attrgetter("cached_partitions")),
        _count("Size", "size"),
        Column("In memory", is_number=True),
        Column("On disk", is_number=True),
    ]
    cached = (rdd for rdd in history.rdds.values() if rdd.blocks)
    return Listing(cached, columns, attrgetter("facts.name", "facts.site", "facts.level"), parameters, "rdd")


def executors(history: History, parameters: Parameters) -> Listing[Executor]:
    columns = [
        Column("Executor", attrgetter("id")),
        Column("Host", attrgetter("host")),
        Column("Status", lambda executor: (executor.ended is not None, -executor.tally.running)),
        _count("Succeeded", "tally.succeeded"),
        _count("Failed", "tally.failed"),
        _count("Time in tasks", "tally.seconds"),
        Column("Cached", is_number=True),
        *_volumes("tally"),
    ]
    return Listing(history.executors.values(), columns, attrgetter("id", "host", "how_ended"), parameters, "executor")
