"""A query's errors, on their way from a task to the program."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspk.errors import BadRowError, JobError, PySparkException


@contextmanager
def unwrapping_errors() -> Iterator[None]:
    """A query's own error is raised as what it is, wherever it ran."""
    try:
        yield
    except JobError as error:
        cause = error.__cause__
        is_own = isinstance(cause, BadRowError) or not isinstance(cause, JobError)
        if is_own and isinstance(cause, PySparkException) and cause.getCondition():
            raise type(cause)(*cause.args) from None
        raise
