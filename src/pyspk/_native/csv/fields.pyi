from enum import IntEnum

from pyspk._native.csv.tokens import Cells

class Number(IntEnum):
    NOTHING = 0
    INT = 1
    LONG = 2
    DECIMAL = 3
    DOUBLE = 4
    OTHER = 5

def wholes(cells: Cells, index: int, bits: int, bad: bytearray) -> tuple[bytearray, bytearray]: ...
def reals(
    cells: Cells, index: int, words: dict[bytes, float], is_single: bool, bad: bytearray
) -> tuple[bytearray, bytearray]: ...
def decimals(cells: Cells, index: int, precision: int, scale: int, bad: bytearray) -> tuple[bytearray, bytearray]: ...
def strings(cells: Cells, index: int) -> tuple[bytearray, bytearray, bytearray]: ...
def widest_number(
    cells: Cells, index: int, words: dict[bytes, float], kind: Number, precision: int
) -> tuple[Number, int, bool]: ...
