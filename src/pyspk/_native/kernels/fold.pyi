from enum import IntEnum

from pyspk._native.column import Column

class Code(IntEnum):
    INT_ARITHMETIC = 0
    FLOAT_ARITHMETIC = 1
    INT_COMPARE = 2
    FLOAT_COMPARE = 3
    TEXT_COMPARE = 4
    TO_FLOAT = 5
    FLOAT_ABS = 6
    SELECT = 7
    FAIL = 8

class Machine:
    def __init__(
        self,
        register_count: int,
        program: list[tuple[int, int, int, int, int, int]],
        state_loads: list[tuple[int, Column]],
        value_loads: list[tuple[int, Column]],
        stores: list[tuple[int, Column]],
    ) -> None: ...
