"""`pyspk cluster master` and `pyspk cluster worker`."""

import argparse
import asyncio
import os
import sys
from collections.abc import Sequence

from pyspk import settings
from pyspk.backends.choice import require_cluster_extra
from pyspk.backends.local.resources import usable_cores, usable_memory
from pyspk.errors import PySparkException


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("pyspk cluster", description="Run a part of a cluster until it is stopped.")
    roles = parser.add_subparsers(dest="role", required=True)
    master = roles.add_parser("master", help="the process that workers and drivers join")
    master.add_argument("--host", default="127.0.0.1", help="the address to listen at; by default only this machine's")
    master.add_argument("--port", type=int, default=7077, help="0 takes any that is free")
    worker = roles.add_parser("worker", help="one for each machine that runs tasks")
    worker.add_argument("master", metavar="spark://HOST:PORT")
    worker.add_argument("--host", help="the address to listen at; by default the one that leads to the master")
    worker.add_argument("--port", type=int, default=0)
    worker.add_argument("--cores", "-c", type=settings.positive, default=usable_cores())
    worker.add_argument("--memory", "-m", type=settings.mebibytes, default=usable_memory(), help="such as 8g")
    worker.add_argument("--work-dir", "-d", help="where shuffle files and spills go; by default the temporary folder")
    jar = roles.add_parser("yarn-jar", help="build YARN's application master, for a gateway with no Java compiler")
    jar.add_argument("file", metavar="FILE.jar")
    for role in (master, worker):
        role.add_argument("--credentials", metavar="FILE", default="", help="by default ~/.config/pyspk/cluster.pem")
    return parser


async def _run(options: argparse.Namespace) -> None:
    from pyspk.backends.dask import credentials, standalone

    standalone.quieten()
    path = credentials.path_in({settings.CLUSTER_CREDENTIALS.key: options.credentials})
    if options.role == "worker":
        place = options.host, options.port, options.cores, options.memory, options.work_dir
        await standalone.run_worker(options.master, credentials.security(path), *place)
        return
    if not os.path.exists(path):
        credentials.create(path)
    async with await standalone.start_master(options.host, options.port, credentials.security(path)) as master:
        print(f"The master is at {master.address.replace('tls:', 'spark:')}")
        print(f"Copy {path} to each worker's and driver's machine, and keep it private.", flush=True)
        await standalone.until_stopped(master)


def main(arguments: Sequence[str]) -> None:
    options = _parser().parse_args(arguments)
    try:
        if options.role == "yarn-jar":
            from pyspk.backends.yarn import java

            java.build(options.file)
            return
        require_cluster_extra()
        asyncio.run(_run(options))
    except (PySparkException, ImportError, OSError, RuntimeError, ValueError) as error:
        sys.exit(f"pyspk cluster: {error.__cause__ or error}")
