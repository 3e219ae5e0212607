"""The scheduler's account of what it does, for whatever monitors an application."""

from collections.abc import Mapping
from typing import NamedTuple

from pyspk.runtime.messages import Metrics


class JobStarted(NamedTuple):
    job: int
    stages: tuple[int, ...]
    properties: Mapping[str, str]


class JobEnded(NamedTuple):
    job: int
    succeeded: bool


class StageStarted(NamedTuple):
    stage: int
    attempt: int
    name: str
    tasks: int


class StageEnded(NamedTuple):
    stage: int


class TaskStarted(NamedTuple):
    stage: int
    partition: int
    executor: int


class TaskEnded(NamedTuple):
    stage: int
    partition: int
    executor: int
    outcome: str  # "succeeded", "failed" or "killed"
    metrics: Metrics


Notice = JobStarted | JobEnded | StageStarted | StageEnded | TaskStarted | TaskEnded
