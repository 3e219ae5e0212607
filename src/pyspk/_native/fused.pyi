from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

from pyspk._native.stream import Stream

class Operation(IntEnum):
    MAP = 0
    FILTER = 1
    FLAT_MAP = 2
    MAP_VALUES = 3
    FLAT_MAP_VALUES = 4
    KEY_BY = 5
    KEYS = 6
    VALUES = 7

class Fused(Stream):
    def __init__(
        self, source: Stream, operations: Sequence[int], functions: Sequence[Callable[[Any], Any] | None]
    ) -> None: ...
