from collections.abc import Callable, Iterator
from typing import Any

from pyspk._native.column import Column
from pyspk._native.kernels.fold import Machine
from pyspk._native.stream import Pairs

_Prepare = Callable[[Column, Column], tuple[Machine, list[Column], Column] | None]

STATES: int
VALUES: int

class _Table:
    sides: int
    nbytes: int
    def __len__(self) -> int: ...
    def absorb(self, side: int, pairs: Pairs) -> bool: ...
    def add(self, side: int, pairs: Column) -> Column: ...
    def contents(self) -> Iterator[tuple[int, Column, Column]]: ...
    def results(self) -> Iterator[Column]: ...

class CombineTable(_Table):
    def __init__(
        self, create: Callable[[Any], Any] | None, merge: Callable[[Any, Any], Any], prepare: _Prepare | None = None
    ) -> None: ...

class DistinctTable(_Table): ...

def paired_with_none(keys: Column) -> Column: ...
def fold_batch(state: Any, values: Column, merge: Callable[[Any, Any], Any], prepare: _Prepare) -> Any: ...
