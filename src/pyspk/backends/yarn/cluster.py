"""The driver's own cluster on YARN: a master in the driver, and a worker in each container."""

import asyncio
import logging
import os
import socket
import sys
import time
import uuid
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any
from urllib.parse import urlsplit

from distributed import Client

from pyspk import settings
from pyspk.backends.dask import credentials, standalone
from pyspk.backends.dask.masters import Master
from pyspk.backends.yarn import worker
from pyspk.backends.yarn.allocation import Allocation
from pyspk.backends.yarn.application import Resource, YarnApplication
from pyspk.errors import PySparkRuntimeError
from pyspk.runtime.logs import log
from pyspk.runtime.node import Scratch
from pyspk.runtime.peers import UNPACKED_ARCHIVES
from pyspk.scheduler.protocol import Load

DEFAULT_MEMORY = 1 << 30
WORKER_BYTES, EXECUTOR_BYTES = 128 << 20, 256 << 20  # that Python and its libraries take
NOT_ITS_FAULT = {"-100", "-101", "-102"}  # YARN's codes for a lost node, failed disks, and preemption
OUT_OF_MEMORY = {"-103", "-104"}


def container_mebibytes(conf: Mapping[str, str], memory: int, cores: int) -> int:
    least = max(WORKER_BYTES + EXECUTOR_BYTES * cores, int(memory * settings.OVERHEAD_FACTOR.of(conf)))
    return (memory + (settings.EXECUTOR_OVERHEAD.of(conf) or least) + (settings.PYTHON_MEMORY.of(conf) or 0)) >> 20


def _own_host(conf: Mapping[str, str], hadoop: Mapping[str, str], is_in_container: bool) -> str:
    if (
        named := os.environ["NM_HOST"]
        if is_in_container
        else settings.DRIVER_HOST.of(conf) or os.environ.get("SPARK_LOCAL_IP")
    ):
        return named
    endings = [f".{each}" for each in settings.names(hadoop.get("yarn.resourcemanager.ha.rm-ids", ""))]
    keys = (f"yarn.resourcemanager.{kind}{ending}" for ending in [*endings, ""] for kind in ("address", "hostname"))
    manager = urlsplit("//" + next(filter(None, map(hadoop.get, keys)), "localhost")).hostname
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((manager, 1))  # which only looks up the route
        return str(probe.getsockname()[0])


class YarnCluster(Master):
    shares_folder = False

    def __init__(self, conf: Mapping[str, str], application: YarnApplication, scratch: Scratch) -> None:
        self._credentials = os.path.join(scratch.disk, "cluster.pem")
        credentials.create(self._credentials)
        super().__init__(conf, "", credentials.security(self._credentials))
        self._application, self._channel = application, application.channel
        self._cores, self._memory = (
            settings.EXECUTOR_CORES.of(conf) or 1,
            settings.EXECUTOR_MEMORY.of(conf) or DEFAULT_MEMORY,
        )
        self._allocation, self._released = Allocation(conf, self._cores), set[str]()
        self._scheduler: Any = None
        self._failures, self._has_failed = 0, False
        self._earlier_error = getattr(sys, "last_value", None)

    def expected_slots(self) -> int:
        return self._allocation.wanted * self._cores

    def has_released(self, worker: str) -> bool:
        return worker in self._released

    async def _prepare(self, cleanup: AsyncExitStack) -> None:
        application, self._has_failed = self._application, True
        cleanup.callback(self._finish)
        standalone.quieten(logging.CRITICAL)
        host = _own_host(self._conf, application.hadoop, application.is_inherited)
        self._scheduler = await standalone.start_master(host, settings.DRIVER_PORT.of(self._conf), self._security)
        cleanup.push_async_callback(self._scheduler.close)
        self._address = self._scheduler.address
        await asyncio.to_thread(self._ask_for_workers)
        self._has_failed = False

    def _ask_for_workers(self) -> None:
        application, mebibytes = self._application, container_mebibytes(self._conf, self._memory, self._cores)
        if application.is_inherited:
            self._channel.order("echo", mark := uuid.uuid4().hex)  # an earlier context's reports come before it
            while self._channel.expect("echo") != [mark]:
                pass
            self.application_id = application.id
        else:
            [self.application_id] = self._channel.expect("submitted")
            log.info("Submitted application %s", self.application_id)
            most_mebibytes, most_cores = map(int, self._channel.expect("registered"))
            if mebibytes > most_mebibytes or self._cores > most_cores:
                raise PySparkRuntimeError(
                    f"A container would have {mebibytes} MiB and {self._cores} cores, and this cluster's have at most "
                    f"{most_mebibytes} MiB and {most_cores}. Lower --executor-memory or --executor-cores."
                )
        application.stage(
            [*application.resources, Resource(worker.CREDENTIALS_NAME, "FILE", f"file:{self._credentials}")]
        )
        own = {
            worker.PLACE: f"{self._address.replace('tls:', 'spark:')} {self._cores} {self._memory}",
            UNPACKED_ARCHIVES: "/".join(each.name for each in application.resources if each.kind == "ARCHIVE"),
        }
        application.prescribe("spark.executorEnv.", mebibytes, self._cores, worker.main, own)
        self._channel.order("want", self._allocation.wanted)

    async def follow(self, client: Client, load: Load) -> None:
        try:
            for kind, *words in self._channel.news():
                if kind == "ended":
                    self._note_end(*words)
        except PySparkRuntimeError:
            self._has_failed = True
            raise
        workers = {
            address: each.name for address, each in self._scheduler.workers.items() if address not in self._released
        }
        before, released = self._allocation.wanted, self._allocation.follow(load, workers, time.monotonic())
        self._released.update(released)
        for address in released:
            self._channel.order("release", workers[address], self._allocation.wanted)
        if self._allocation.wanted != before:
            self._channel.order("want", self._allocation.wanted)

    def _note_end(self, container: str, status: str, diagnostics: str) -> None:
        advice = " Raise spark.executor.memoryOverhead." * (status in OUT_OF_MEMORY)
        story = f"{container} ended with the status {status}: {diagnostics.strip()[-2000:]}{advice}"
        self._failures += status not in NOT_ITS_FAULT
        if self._failures >= self._allocation.max_failures:
            raise PySparkRuntimeError(f"{self._failures} containers have failed. The last, {story}")
        log.warning("Another container is asked for, since %s", story)

    def _finish(self) -> None:
        """A context that is stopped at the exit of a script that raised has failed."""
        if self._application.is_inherited:
            self._channel.order("want", 0)
            return
        error = getattr(sys, "last_value", None)
        has_raised = error is not self._earlier_error and not hasattr(sys, "ps1")
        self._channel.finish(
            "FAILED" if self._has_failed or has_raised else "SUCCEEDED", type(error).__name__ * has_raised
        )
