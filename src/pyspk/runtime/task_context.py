"""What user code can learn about the task that runs it."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, ClassVar


class TaskContext:
    _current: ClassVar["TaskContext | None"] = None

    def __init__(self, stage: int, partition: int, attempt: int, task: int, properties: Mapping[str, str]) -> None:
        self._stage, self._partition, self._attempt, self._task = stage, partition, attempt, task
        self._properties = properties

    @classmethod
    def get(cls) -> "TaskContext | None":
        """The running task's context, or None in the driver."""
        return TaskContext._current

    def stageId(self) -> int:
        return self._stage

    def partitionId(self) -> int:
        return self._partition

    def attemptNumber(self) -> int:
        """How many attempts at this partition came before this one."""
        return self._attempt

    def taskAttemptId(self) -> int:
        """A number that no other attempt in the application has."""
        return self._task

    def getLocalProperty(self, key: str) -> str | None:
        """A property of the driver thread that started the job."""
        return self._properties.get(key)

    def cpus(self) -> int:
        return 1

    def cpuAmount(self) -> Decimal:
        return Decimal(self.cpus())

    def resources(self) -> dict[str, Any]:
        return {}
