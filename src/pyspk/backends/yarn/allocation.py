"""How many containers an application wants, and which it gives back. It does no I/O."""

import math
from collections.abc import Collection, Mapping

from pyspk import settings
from pyspk.scheduler.protocol import Load

DEFAULT_CONTAINERS = 2


class Allocation:
    def __init__(self, conf: Mapping[str, str], cores: int) -> None:
        self._conf, self._cores, self._is_dynamic = conf, cores, settings.DYNAMIC_ALLOCATION.of(conf)
        self._least, self._most = settings.MIN_CONTAINERS.of(conf), settings.MAX_CONTAINERS.of(conf) or 1 << 30
        instances = settings.INSTANCES.of(conf)
        if self._is_dynamic:
            self.wanted = min(self._most, max(self._least, settings.INITIAL_CONTAINERS.of(conf), instances or 0))
        else:
            self.wanted = instances or DEFAULT_CONTAINERS
        self._first = self._peak = self.wanted
        self._step, self._waiting_since = 1, math.inf
        self._idle_since: dict[str, float] = {}

    @property
    def max_failures(self) -> int:
        return settings.MAX_CONTAINER_FAILURES.of(self._conf) or max(3, 2 * self._peak)

    def follow(self, load: Load, workers: Collection[str], now: float) -> list[str]:
        """Changes `wanted`, and gives the workers to release."""
        if not self._is_dynamic:
            return []
        needed = min(self._most, -(-(load.running + load.waiting) // self._cores))
        if not load.waiting:
            self._step, self._waiting_since = 1, math.inf
        elif now - self._waiting_since >= settings.BACKLOG_SECONDS.of(self._conf):
            self.wanted = max(self.wanted, min(needed, self.wanted + self._step))
            self._step, self._waiting_since = min(2 * self._step, needed), now
        else:
            self._waiting_since = min(self._waiting_since, now)
        self._first = 0 if needed else self._first  # it holds until there has been a job
        self._peak = max(self._peak, self.wanted)
        idle = [] if load.waiting else [worker for worker in workers if worker not in load.busy_nodes]
        self._idle_since = {worker: self._idle_since.get(worker, now) for worker in idle}
        spare = [worker for worker in idle if now - self._idle_since[worker] >= self._patience(worker, load)]
        released = spare[: max(0, len(workers) - self._least)]
        self._first = 0 if released else self._first
        self.wanted = max(self._least, min(self.wanted, max(needed, self._first, len(workers) - len(released))))
        return released

    def _patience(self, worker: str, load: Load) -> float:
        if worker not in load.storing_nodes:
            return settings.IDLE_SECONDS.of(self._conf)
        seconds = settings.HOLDING_IDLE_SECONDS.of(self._conf)
        return math.inf if seconds is None else seconds
