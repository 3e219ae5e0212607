from typing import Any

from pyspk._native.column import Column

SORT_BYTES_PER_ROW: int

def sorted_rows(keys: Column, ascending: bool = True) -> Column: ...
def range_partitions(keys: Column, bounds: list[Any], ascending: bool) -> Column: ...
