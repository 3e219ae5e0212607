"""The scheduler's account of what it does, for whatever monitors an application.

Notices hold plain values only, so that keeping them keeps no RDD or data alive. Their names and fields are also the
event log's format: see monitor/event_log.py before changing one.
"""

from collections.abc import Mapping
from typing import NamedTuple

from pyspk.runtime.messages import Failure, FunctionRun, Metrics, OperatorRun, Origin, StoredFile


class JobStarted(NamedTuple):
    job: int
    stages: tuple[int, ...]
    properties: Mapping[str, str]
    site: str  # of the action


class JobEnded(NamedTuple):
    job: int
    succeeded: bool
    error: str = ""
    failure: Failure | None = None


class StageStarted(NamedTuple):
    stage: int
    attempt: int
    name: str
    tasks: int
    job: int  # the first that needs it
    parents: tuple[int, ...]  # the stages whose shuffles it reads, now or long since written
    sites: tuple[str, ...]  # of its last few RDDs, from the last back
    operators: tuple[str, ...] = ()  # of a query, from the first on
    functions: tuple[Origin, ...] = ()


class StageEnded(NamedTuple):
    stage: int
    succeeded: bool


class TaskStarted(NamedTuple):
    stage: int
    partition: int
    executor: int
    task: int
    attempt: int


class TaskEnded(NamedTuple):
    stage: int
    partition: int
    executor: int
    outcome: str  # "succeeded", "failed" or "killed"
    metrics: Metrics
    task: int
    functions: tuple[FunctionRun, ...] = ()
    error: str = ""
    failure: Failure | None = None
    operators: tuple[OperatorRun, ...] = ()
    run_seconds: float | None = None
    has_imported: bool = False


class ExecutorStarted(NamedTuple):
    executor: int
    host: str


class ExecutorEnded(NamedTuple):
    executor: int
    how: str  # a phrase that follows "it"


class RddPersisted(NamedTuple):
    """A stage is about to cache some of its partitions."""

    rdd: int
    name: str
    site: str
    partitions: int
    level: str
    uses_memory: bool
    uses_disk: bool


class RddReleased(NamedTuple):
    rdd: int


class BlockStored(NamedTuple):
    rdd: int
    partition: int
    executor: int
    file: StoredFile


class BlockDropped(NamedTuple):
    rdd: int
    file: StoredFile


# These come from the driver's own threads.


class ApplicationStarted(NamedTuple):
    id: str
    name: str
    user: str
    spark_version: str
    python_version: str
    settings: Mapping[str, str]
    executor_bytes: int | None  # each one's memory for tables and blocks, where all have the same


class ApplicationEnded(NamedTuple):
    pass


class StillRunning(NamedTuple):
    """So that the log of an application that is killed tells how long its last tasks had run."""


class SettingChanged(NamedTuple):
    key: str
    value: str | None  # None if it was unset


class QueryStarted(NamedTuple):
    query: int
    site: str
    description: str = ""


class Operator(NamedTuple):
    """A node of a physical plan."""

    depth: int
    name: str
    details: Mapping[str, tuple[str, ...]]
    meter: int | None = None
    input: int | None = None  # its number among the inputs of the fragment above
    functions: tuple[Origin, ...] = ()


class QueryPlanned(NamedTuple):
    """Without a start, it is the plan of an RDD, which runs whenever that is used."""

    query: int
    site: str
    optimized: str
    physical: str  # empty if the driver runs it
    operators: tuple[Operator, ...] = ()  # each before those that it reads


class RanInDriver(NamedTuple):
    operators: tuple[OperatorRun, ...]


class QueryEnded(NamedTuple):
    query: int
    error: str


class StreamStarted(NamedTuple):
    run: str
    id: str
    name: str
    sink: str
    site: str


class BatchEnded(NamedTuple):
    """A micro-batch. Its rates are rows a second."""

    run: str
    batch: int
    seconds: float
    rows: int
    input_rate: float
    process_rate: float
    watermark: str | None = None
    state_rows: int | None = None
    late_rows: int = 0
    state_bytes: int | None = None


class StreamEnded(NamedTuple):
    run: str
    error: str


ListenerEvent = (
    JobStarted
    | JobEnded
    | StageStarted
    | StageEnded
    | TaskStarted
    | TaskEnded
    | ExecutorStarted
    | ExecutorEnded
    | RddPersisted
    | RddReleased
    | BlockStored
    | BlockDropped
    | ApplicationStarted
    | ApplicationEnded
    | QueryStarted
    | QueryPlanned
    | RanInDriver
    | QueryEnded
    | StillRunning
    | SettingChanged
    | StreamStarted
    | BatchEnded
    | StreamEnded
)
