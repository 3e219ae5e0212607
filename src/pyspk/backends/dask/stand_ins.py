"""Dask sees none of pyspk's tasks, so tasks that only wait stand in for them.

Without those, `idle_timeout` would close a busy cluster, and `adapt()` would remove its workers and add none.
Each ends by itself, so a driver that dies leaves none behind.
"""

import time
from typing import Any

from distributed import Client, secede

from pyspk.scheduler.protocol import Load

HOLD_SECONDS, RENEW_SECONDS = 5, 2
BACKLOG_SECONDS = 2
MAX_BACKLOG = 256
PRIORITY = -1000  # below the program's own tasks


def pyspk_node(seconds: float) -> None:
    secede()  # which leaves the worker's thread to other tasks
    time.sleep(seconds)


def pyspk_backlog(seconds: float) -> None:
    time.sleep(seconds)


class StandIns:
    def __init__(self) -> None:
        self._renewed: dict[str, float] = {}  # by worker
        self._holds: list[Any] = []  # Dask forgets a task that has no future
        self._backlog: list[Any] = []

    def follow(self, client: Client, load: Load) -> None:
        now, needed = time.monotonic(), load.busy_nodes | load.storing_nodes
        self._renewed = {worker: when for worker, when in self._renewed.items() if now - when < RENEW_SECONDS}
        self._holds = [each for each in self._holds if now - each[0] < HOLD_SECONDS]
        for worker in needed - self._renewed.keys():
            self._renewed[worker] = now
            self._holds.append((now, client.submit(pyspk_node, HOLD_SECONDS, workers=[worker], pure=False)))
        wanted = min(load.waiting, MAX_BACKLOG)
        self._backlog = [each for each in self._backlog if not each.done()][:wanted]
        if missing := wanted - len(self._backlog):
            self._backlog += client.map(pyspk_backlog, [BACKLOG_SECONDS] * missing, pure=False, priority=PRIORITY)
