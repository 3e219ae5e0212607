"""The driver's calls into a user's source."""

import contextlib
from collections.abc import Iterator
from typing import TypeVar

from pyspk.errors import AnalysisException, PySparkRuntimeError

T = TypeVar("T")


@contextlib.contextmanager
def planning(source: str, action: str) -> Iterator[None]:
    """As in PySpark, whatever a source raises before its tasks run is an error of analysis."""
    try:
        yield
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise AnalysisException.of(
            "PYTHON_DATA_SOURCE_ERROR", f"The data source {source} failed to {action}. {problem}", msg=problem
        ) from error


def of_class(value: T, wanted: type, method: str) -> T:
    if not isinstance(value, wanted):
        raise PySparkRuntimeError.of(
            "DATA_SOURCE_TYPE_MISMATCH", f"{method} has to give a {wanted.__name__}, not a {type(value).__name__}."
        )
    return value
