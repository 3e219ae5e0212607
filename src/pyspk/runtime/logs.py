"""pyspk's log. It goes to standard error, so that a script's standard output is its own."""

import logging
import os
import sys
from contextlib import suppress

from xxhash import xxh3_128_hexdigest

from pyspk.runtime.node import local_scratch

LEVELS = {
    "ALL": 1,
    "TRACE": 5,
    "DEBUG": logging.DEBUG,
    "INFO": logging.INFO,
    "WARN": logging.WARNING,
    "ERROR": logging.ERROR,
    "FATAL": logging.CRITICAL,
    "OFF": logging.CRITICAL + 1,
}


class _StandardError(logging.Handler):
    """Looks the stream up for each line, since notebooks and test runners replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(self.format(record) + "\n")
        except Exception:
            self.handleError(record)


def set_level(name: str) -> None:
    if name.upper() not in LEVELS:
        raise ValueError(f"{name!r} is no log level; they are {', '.join(LEVELS)}")
    log.setLevel(LEVELS[name.upper()])


def warn_once(message: str) -> None:
    """Log a warning unless a task on this machine has already."""
    mark = os.path.join(local_scratch().disk, f"warned-{xxh3_128_hexdigest(os.fsencode(message))}")
    with suppress(FileExistsError), open(mark, "x"):
        log.warning("%s", message)


_handler = _StandardError()
_handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s", "%y/%m/%d %H:%M:%S"))
log = logging.getLogger("pyspk")
log.addHandler(_handler)
log.setLevel(logging.WARNING)
log.propagate = False  # or an application that sets up the root logger would show each line twice
