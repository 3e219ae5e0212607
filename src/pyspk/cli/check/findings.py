"""What the checks report."""

from collections.abc import Callable
from typing import NamedTuple

from pyspk.errors import NotSupportedError
from pyspk.sql.datasources.registry import is_lacking


class Finding(NamedTuple):
    line: int
    feature: str


def refused_by(guard: Callable[[str], object], text: str) -> str | None:
    """The feature that one of the engine's own guards names when it is given this text."""
    try:
        guard(text)
    except NotSupportedError as error:
        return error.feature
    return None


def lacking_source(name: str) -> str | None:
    """Any other name may be that of a source in Python."""
    return f"the data source {name}" if is_lacking(name) else None
