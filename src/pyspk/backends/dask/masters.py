"""The kinds of master URL that name a cluster, and how the driver reaches each."""

import asyncio
import ipaddress
import logging
import os
import re
import subprocess
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from distributed import Client, Security
from distributed.comm.addressing import get_address_host, normalize_address

from pyspk import settings
from pyspk.backends.dask import credentials, standalone
from pyspk.backends.dask.stand_ins import StandIns
from pyspk.backends.local.node import python_command
from pyspk.errors import PySparkRuntimeError
from pyspk.runtime.node import Scratch
from pyspk.scheduler.protocol import Load

SAFE_SCHEMES = ("tls://", "gateway://", "wss://", "inproc://")


class Master:
    """A cluster that someone else launched."""

    application_id: str | None = None
    shares_folder = True  # whether executors start in the driver's, if their machine has it

    def __init__(self, conf: Mapping[str, str], address: str, security: Security) -> None:
        self._conf, self._address, self._security = conf, address, security
        self.is_direct = not (address.startswith("gateway://") or settings.THROUGH_SCHEDULER.of(conf))
        self._stand_ins = StandIns()

    def require_safe(self, address: str) -> None:
        if not (address.startswith(SAFE_SCHEMES) or _is_loopback(address) or settings.TRUSTED_NETWORK.of(self._conf)):
            raise PySparkRuntimeError(
                f"{address} is beyond this machine and has no TLS, so anyone on the network could "
                "read the data and run "
                f"code here. Use tls://, or set {settings.TRUSTED_NETWORK.key} to true."
            )

    def expected_slots(self) -> int:
        """That are on their way, or there."""
        return 0

    def has_released(self, worker: str) -> bool:
        return False

    async def follow(self, client: Client, load: Load) -> None:
        """Called several times a second. Nodes go by their workers' addresses. If it raises, the application ends."""
        if client.status == "running":
            self._stand_ins.follow(client, load)

    async def _prepare(self, cleanup: AsyncExitStack) -> None:
        self.require_safe(self._address)

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        async with AsyncExitStack() as cleanup:
            await self._prepare(cleanup)
            options: dict[str, Any] = {"asynchronous": True, "set_as_default": False, "name": "pyspk"}
            try:
                client = await cleanup.enter_async_context(Client(self._address, security=self._security, **options))
            except OSError as error:
                raise PySparkRuntimeError(f"Cannot join the cluster at {self._address}: {error}") from None
            yield client


class _Fixed(Master):
    """Nothing there scales with the load."""

    async def follow(self, client: Client, load: Load) -> None:
        pass


class _Standalone(_Fixed):
    async def _prepare(self, cleanup: AsyncExitStack) -> None:
        await standalone.require_welcome(self._address, self._security, "client")


class _LocalCluster(_Fixed):
    """Its master is in the driver, and its workers are processes that end with it."""

    def __init__(self, conf: Mapping[str, str], scratch: Scratch, workers: int, cores: int, mebibytes: int) -> None:
        credentials.create(path := os.path.join(scratch.disk, "cluster.pem"))
        super().__init__(conf, "", credentials.security(path))
        self._workers, self._arguments = workers, [path, str(cores), str(mebibytes << 20), scratch.disk]

    async def _prepare(self, cleanup: AsyncExitStack) -> None:
        standalone.quieten(logging.ERROR)
        scheduler = await standalone.start_master("127.0.0.1", 0, self._security)
        cleanup.push_async_callback(scheduler.close)
        self._address = scheduler.address
        command = python_command(
            standalone.serve_local_cluster, self._address.replace("tls:", "spark:"), *self._arguments
        )
        processes = []
        for _ in range(self._workers):
            processes.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, start_new_session=True))
            cleanup.enter_context(processes[-1])
        while len(scheduler.workers) < self._workers:
            if any(process.poll() is not None for process in processes):
                raise PySparkRuntimeError("A worker of the local cluster ended as it started.")
            await asyncio.sleep(0.02)


def _is_loopback(address: str) -> bool:
    try:
        return (host := get_address_host(address)) == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def find(conf: Mapping[str, str], scratch: Scratch) -> Master:
    url = settings.MASTER.of(conf)
    if match := re.fullmatch(r"local-cluster\[\s*([1-9]\d*)\s*,\s*([1-9]\d*)\s*,\s*([1-9]\d*)\s*\]", url):
        return _LocalCluster(conf, scratch, *map(int, match.groups()))
    if url.startswith("spark://"):
        return _Standalone(conf, standalone.tls_address(url), credentials.security(credentials.path_in(conf)))
    if not url.startswith("dask://"):
        raise ValueError(f"{url!r} is not like local-cluster[2,1,1024]: workers, cores for each, and MiB for each")
    if address := url.removeprefix("dask://"):
        return Master(conf, normalize_address(address), Security())
    try:
        running = Client.current()
    except ValueError:
        raise PySparkRuntimeError(
            "The master dask:// needs an address after it, or a running distributed.Client."
        ) from None
    return Master(conf, running.scheduler.address, running.security)
