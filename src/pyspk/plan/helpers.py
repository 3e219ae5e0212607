"""Small functions that RDD methods are built from. They lie here so that executors need not import the API."""

from collections.abc import Callable, Iterable
from typing import Any


def as_key(record: Any) -> tuple[Any, None]:
    return record, None


def is_on_both_sides(cogrouped: Any) -> bool:
    return len(cogrouped[1][0]) > 0 and len(cogrouped[1][1]) > 0


def is_only_left(cogrouped: Any) -> bool:
    return len(cogrouped[1][1]) == 0


def keyed_by_partition(keys: int, partition: int, records: Iterable[Any]) -> list[tuple[int, Any]]:
    return [(partition % keys, record) for record in records]


def iterable_result(function: Callable[[Any], object], records: Iterable[Any]) -> Iterable[Any]:
    """A generator function does its work only as it is read."""
    result = function(records)
    return result if isinstance(result, Iterable) else ()
