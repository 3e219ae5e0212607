"""An executor's loop: take a task, run it, report."""

import gc
import importlib
import pickle
import sys
from collections import OrderedDict
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from pyspk import settings
from pyspk._native.classes import register_classes
from pyspk._native.process import reuse_freed_memory
from pyspk.executor.run import Slot, TaskRun
from pyspk.plan.work import Environment, StageWork, Task
from pyspk.runtime import broadcast
from pyspk.runtime.logs import log
from pyspk.runtime.messages import TaskReport
from pyspk.runtime.node import NodeConfig, set_local_scratch
from pyspk.runtime.task_context import TaskContext

T = TypeVar("T")

KEPT_STAGES = 4
IDLE_SECONDS = 1  # after which an executor lets go of deleted broadcasts
YOUNG_OBJECTS = 50_000  # between collections; records seldom form cycles, and Python's default costs a tenth


class RecentStages(Generic[T]):
    """The last few stages that an executor worked on. The driver keeps a twin, to know what to send again."""

    def __init__(self) -> None:
        self._entries: OrderedDict[int, T] = OrderedDict()

    def __contains__(self, key: int) -> bool:
        return key in self._entries

    def use(self, key: int, value: T) -> T:
        value = self._entries.setdefault(key, value)
        self._entries.move_to_end(key)
        if len(self._entries) > KEPT_STAGES:
            self._entries.popitem(last=False)
        return value


def serve(connection: "Connection[Any, Any]", config: NodeConfig, slot_index: int) -> None:
    set_local_scratch(config.scratch)
    register_classes(settings.REGISTERED_CLASSES.of(config.conf))
    gc.set_threshold(YOUNG_OBJECTS)
    reuse_freed_memory()
    slot, stages = Slot(config, slot_index), RecentStages[StageWork]()
    environment = Environment({})
    with suppress(EOFError, ConnectionError):  # the driver is gone
        while True:
            while not connection.poll(IDLE_SECONDS):
                broadcast.forget_deleted()
            key, pickled_work, task = connection.recv()
            if pickled_work:
                broadcast.forget_deleted()
            work = stages.use(key, pickled_work and pickle.loads(pickled_work))
            _take_on(work.environment, environment)
            environment = work.environment
            connection.send(_run(slot, work, task))


def _take_on(new: Environment, old: Environment) -> None:
    if new.import_path != old.import_path or new.files_added != old.files_added:
        sys.path[:] = new.import_path
        importlib.invalidate_caches()
    if new.log_level != old.log_level:
        log.setLevel(new.log_level)
    if new.dropin and not old.dropin:
        importlib.import_module("pyspk.dropin")


def _run(slot: Slot, work: StageWork, task: Task) -> TaskReport:
    TaskContext._current = TaskContext(work.stage, task.partition, task.attempt, task.id, work.environment.properties)
    try:
        return TaskRun(slot, work, task).run()
    finally:
        if slot.memory.execution:  # a cycle, such as a traceback's, still holds an operator
            gc.collect()
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
