"""The master and the workers of pyspk's own clusters: Dask's, with mutual TLS and nothing else listening."""

import asyncio
import logging
import os
import signal
import sys
import tempfile
import threading
from typing import Any

import dask
from distributed import Scheduler, Security, Worker
from distributed.comm.addressing import get_address_host
from distributed.comm.core import connect

from pyspk.backends.dask import credentials
from pyspk.errors import PySparkRuntimeError
from pyspk.runtime.node import ScratchOwner, sweep_abandoned

NO_PAGES = "127.0.0.1:0"  # Dask always starts an HTTP server; this one has no routes
CONNECT_SECONDS = 30
QUIET = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.reuse-broadcast-comm": True,
    # The worker's own process holds no data; its limit is what its executors share.
    **{f"distributed.worker.memory.{action}": False for action in ("target", "spill", "pause", "terminate")},
}


def tls_address(master: str) -> str:
    """From `spark://HOST:PORT`."""
    place = master.removeprefix("spark://")
    if not place.rpartition(":")[2].isdecimal() or "," in place or place == master:
        raise ValueError(f"{master!r} is not like spark://HOST:PORT")
    return f"tls://{place}"


async def start_master(host: str, port: int, security: Security) -> Scheduler:
    with dask.config.set(QUIET):
        options: dict[str, Any] = {"dashboard": False, "dashboard_address": NO_PAGES}
        scheduler: Scheduler = await Scheduler(host=host, port=port, protocol="tls", security=security, **options)
    return scheduler


async def require_welcome(address: str, security: Security, role: str) -> str:
    """Tell apart a master that is not there and one that refuses. It gives this machine's address towards it."""
    try:
        comm = await connect(address, CONNECT_SECONDS, **security.get_connection_args(role))
    except OSError as error:
        is_refused = any(word in f"{error!r} {error.__cause__!r}" for word in ("SSL", "TLS"))
        problem = "it has other credentials than these" if is_refused else error.__cause__ or error
        raise PySparkRuntimeError(
            f"Cannot join the master at spark://{address.removeprefix('tls://')}: {problem}"
        ) from None
    local_host = get_address_host(comm.local_address)
    await comm.close()
    return str(local_host)


async def run_worker(
    master: str,
    security: Security,
    host: str | None,
    port: int,
    cores: int,
    memory_bytes: int,
    folder: str | None,
    name: str | None = None,
) -> None:
    """Until its master stops, or a signal ends it."""
    address = tls_address(master)
    towards_master = await require_welcome(address, security, "worker")
    owner = ScratchOwner(folder or tempfile.gettempdir(), 0)
    sweep_abandoned(os.path.dirname(owner.scratch.disk))
    try:
        dask.config.set(QUIET)
        options: dict[str, Any] = {
            "dashboard": False,
            "dashboard_address": NO_PAGES,
            "name": name,
            "local_directory": owner.scratch.disk,
        }
        async with Worker(
            address,
            host=host or towards_master,
            port=port,
            nthreads=cores,
            memory_limit=memory_bytes,
            security=security,
            **options,
        ) as worker:
            print(f"A worker with {cores} cores at {worker.address} has joined {master}", flush=True)
            await until_stopped(worker)
    finally:
        owner.close()


async def until_stopped(server: Any) -> None:
    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    waits = [asyncio.ensure_future(each) for each in (signalled.wait(), server.finished())]
    await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)


def quieten(level: int = logging.WARNING) -> None:
    logging.getLogger("distributed").setLevel(level)
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("distributed."):
            logging.getLogger(name).setLevel(level)


def serve_local_cluster() -> None:
    """A worker of `local-cluster`, which ends when its driver closes its standard input."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(0)  # the executors' parent clears up

    master, path, cores, memory_bytes, folder = sys.argv[1:]
    threading.Thread(target=watch, daemon=True).start()
    quieten(logging.ERROR)
    with open(os.devnull, "w") as sys.stdout:
        asyncio.run(run_worker(master, credentials.security(path), None, 0, int(cores), int(memory_bytes), folder))
