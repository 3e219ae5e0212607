from collections.abc import Iterator

from pyspk._native.column import Column
from pyspk._native.combine import _Table

class GroupTable(_Table):
    def __init__(self, sides: int) -> None: ...

def order_by_bucket(buckets: Column, count: int) -> tuple[Column, Column]: ...
def join_groups(cogrouped: Column, keep_left: bool, keep_right: bool) -> Iterator[Column]: ...
