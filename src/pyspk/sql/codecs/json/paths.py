"""The paths that get_json_object takes, such as `$.items[0]['unit price']`."""

import functools
import re
from types import EllipsisType
from typing import Any

import pyarrow.compute as pc

from pyspk._native.json import queries

STEP = re.compile(
    r"(?P<any_name>\.\*|\['\*'\])|\.\s*(?P<dotted>[^.\[]+)|\s*\['\s*(?P<quoted>[^'?]+)'\]"
    r"|\[(?:\*|\s*(?P<index>\d{1,18}))\]",
    re.ASCII,
)


@functools.lru_cache(maxsize=256)
def steps_of(path: str | None) -> tuple[bytes | int | EllipsisType, ...] | None:
    """None for one that matches nothing, as in Spark a wildcard for names does."""
    if not path or path[0] != "$":
        return None
    steps: list[bytes | int | EllipsisType] = []
    at = 1
    while at < len(path):
        if not (step := STEP.match(path, at)) or step["any_name"]:
            return None
        name = step["dotted"] or step["quoted"]
        steps.append(name.encode() if name else int(step["index"]) if step["index"] else ...)
        at = step.end()
    return tuple(steps)


def follow(texts: Any, paths: Any) -> Any:
    coded = pc.dictionary_encode(paths, null_encoding="encode")
    distinct = [steps_of(path) for path in coded.dictionary.to_pylist()]
    return queries.follow_paths(texts, distinct, coded.indices.to_numpy())
