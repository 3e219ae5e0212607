"""A query's errors, on their way from a task to the program."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspk.errors import (
    BadRowError,
    JobError,
    PySparkException,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
)

# PySpark raises these within a task's Python worker, as it converts what a user's function gave.
IN_PYTHON = (PySparkRuntimeError, PySparkTypeError, PySparkValueError)


@contextmanager
def unwrapping_errors() -> Iterator[None]:
    """A query's own error is raised as what it is, wherever it ran. That of a user's Python code stays a failed job."""
    try:
        yield
    except JobError as error:
        cause = error.__cause__
        is_from_python = isinstance(cause, IN_PYTHON) or not isinstance(cause, PySparkException)
        if cause is not None and is_from_python and not error.getCondition():
            error.condition = "PYTHON_EXCEPTION"
        is_own = isinstance(cause, BadRowError) or not (is_from_python or isinstance(cause, JobError))
        if is_own and isinstance(cause, PySparkException) and cause.getCondition():
            raise cause.without_notes() from None
        raise
