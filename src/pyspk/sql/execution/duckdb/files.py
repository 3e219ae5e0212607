"""What this process has learnt of the files that DuckDB reads by itself."""

from collections.abc import Callable
from typing import TypeVar

from pyspk.errors import JobError, PySparkException
from pyspk.files.paths import Version, local_version

Result = TypeVar("Result")

_versions: dict[str, tuple[Version | None, int]] = {}  # of each file that DuckDB was given, and how many came before
_unreadable: dict[str, Version | None] = {}


def is_unreadable(path: str) -> bool:
    return path in _unreadable and _unreadable[path] == local_version(path)


def with_fallback(run: Callable[[], Result]) -> Result:
    """Runs a query, and again if DuckDB failed on a file, such as for invalid UTF-8. Arrow's reader gets it then.

    `run` has to plan the query anew each time.
    """
    while True:
        try:
            return run()
        except JobError as error:
            failed = _failed_path(error)
            named = {path: version for path, (version, _) in list(_versions.items()) if failed.endswith(path)}
            if named.items() <= _unreadable.items():
                raise
            _unreadable.update(named)


def _failed_path(error: JobError) -> str:
    """Empty if no file was at fault."""
    for link in (error, error.__cause__):
        if isinstance(link, PySparkException) and link.has_condition("FAILED_READ_FILE"):
            return link.getMessageParameters().get("path", "")
    return ""


def spelling(path: str) -> str:
    """DuckDB caches a footer by its path as it is spelled, and may miss that the file was replaced.

    So each version of a file has a spelling of its own: its number in binary, as steps that lead nowhere.
    """
    version = local_version(path)
    known, number = _versions.get(path, (version, 0))
    if version != known:
        number += 1
    _versions[path] = version, number
    steps = "".join("/." if digit == "1" else "//" for digit in f"{number:b}") if number else ""
    return steps + path
