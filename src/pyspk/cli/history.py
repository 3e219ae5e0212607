"""`pyspk history`."""

import argparse
import contextlib
import os
import sys
import threading
from collections.abc import Sequence

from pyspk import settings
from pyspk.api import launch
from pyspk.errors import NotSupportedError
from pyspk.monitor.access import Access
from pyspk.monitor.event_log import local_folder
from pyspk.monitor.listener import Listener
from pyspk.monitor.web.archive import FolderOfLogs, OneLog
from pyspk.monitor.web.server import serve


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("pyspk history", description="Show event logs in the web UI, until Ctrl-C.")
    parser.add_argument("path", nargs="?", help=f"a log, or a folder of them; by default {settings.EVENT_LOG_DIR.key}")
    parser.add_argument("--port", type=settings.port, default=18080, help="this or the next free one; 0 takes any")
    parser.add_argument(
        "--viewers",
        type=settings.names,
        default=[],
        metavar="USERS",
        help="others who may read it: ann,bob",
    )
    options = parser.parse_args(arguments)
    access = Access(options.viewers)
    try:
        path = local_folder(options.path or settings.EVENT_LOG_DIR.of(launch.system_properties()))
        site = FolderOfLogs(path) if os.path.isdir(path) else OneLog(path)
        listener = Listener(options.port, lambda connection: serve(connection, site, access))
    except (OSError, ValueError, NotSupportedError) as error:
        sys.exit(f"pyspk history: {error}")
    with contextlib.suppress(KeyboardInterrupt):
        print(f"Showing {path} at {access.address(listener.url)}", flush=True)
        threading.Event().wait()
