"""PySpark's classes that can be imported, so that programs load, but not used."""

from typing import Any, NoReturn

from pyspk.errors import NotSupportedError

BARRIERS, PROFILER, RESOURCES = "barrier stages", "the profiler", "resource profiles"


class _Unsupported:
    feature: str

    def __init__(self, *_: Any, **__: Any) -> None:
        raise NotSupportedError(self.feature)


class RDDBarrier(_Unsupported):
    feature = BARRIERS


class BarrierTaskInfo(_Unsupported):
    feature = BARRIERS


class BarrierTaskContext(_Unsupported):
    feature = BARRIERS

    @classmethod
    def get(cls) -> NoReturn:
        raise NotSupportedError(cls.feature)


class Profiler(_Unsupported):
    feature = PROFILER


class BasicProfiler(Profiler):
    pass


class ResourceProfile(_Unsupported):
    feature = RESOURCES


class ResourceProfileBuilder(ResourceProfile):
    pass


class ExecutorResourceRequests(ResourceProfile):
    pass


class TaskResourceRequests(ResourceProfile):
    pass
