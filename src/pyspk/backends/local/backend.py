"""One node, on the driver's machine and owned by it."""

import os
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence

from pyspk import settings
from pyspk._native.column import Column
from pyspk.backends.local.node import LocalNode, Place
from pyspk.backends.local.resources import parse_master, pool_bytes, usable_memory
from pyspk.plan.work import StageWork
from pyspk.runtime.messages import StoredFile
from pyspk.scheduler.protocol import Launch, Load


class LocalBackend(LocalNode):
    application_id: str | None = None

    def __init__(self, conf: Mapping[str, str]) -> None:
        self.slots, self.max_failures = parse_master(settings.MASTER.of(conf))
        self.pool_bytes = pool_bytes(conf, self.slots, usable_memory())
        self._last_work = -1, b""
        super().__init__(conf, Place("local", self.slots, self.pool_bytes, os.getcwd()))

    def watch(self, load: Callable[[], Load]) -> None:
        pass

    def launch(self, command: Launch) -> None:
        pickled_task = pickle.dumps(command.task, pickle.HIGHEST_PROTOCOL)
        self.run(command.executor, command.task.id, command.work.key, lambda: self._pickled(command.work), pickled_task)

    def _pickled(self, work: StageWork) -> bytes:
        if self._last_work[0] != work.key:
            self._last_work = work.key, pickle.dumps(work, pickle.HIGHEST_PROTOCOL)
        return self._last_work[1]

    def delete(self, files: Sequence[StoredFile]) -> None:
        for file in files:
            self.scratch.delete(file.name)

    def read(self, file: StoredFile) -> Iterator[Column]:
        return self.scratch.batches_of(file)
