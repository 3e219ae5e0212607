"""Writes whole arrays of numbers in a format with a fixed count of places.

Such a text depends only on the number's sign and how many digits it has. So the function that formats one number is
asked once for each of those, and a kernel puts each row's digits into what it gave.
"""

import decimal
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyspk._native.sql import decimals
from pyspk.sql.types.coercion import MAX_PRECISION

MAX_PLACES = 13


class DigitLayouts:
    """`write` formats a decimal, and has no 7 of its own. A row that the layouts do not suit is null.

    With no `rounding`, that goes for a number which has more places too.
    """

    def __init__(self, write: Callable[[Any], Any], places: int, most_whole: int, rounding: str | None) -> None:
        self._write, self._places, self._most_whole, self._rounding = write, places, most_whole, rounding

    @functools.cached_property
    def _layouts(self) -> Any:
        layouts = []
        for count in range(min(self._most_whole + self._places, MAX_PRECISION) + 1):
            sevens = "7" * max(count, self._places)
            probes = (decimal.Decimal(f"{sign}0{sevens}e-{self._places}") for sign in "+-")
            layouts += [self._write(probe).replace("7", decimals.DIGIT_SLOT) for probe in probes]
        return pa.array(layouts, pa.string())

    def __call__(self, numbers: Any) -> Any:
        to = pa.decimal128(MAX_PRECISION, self._places)
        if pa.types.is_floating(numbers.type):
            numbers = numbers.cast(pa.float64())
            are_negative = np.signbit(numbers.to_numpy(zero_copy_only=False))
            fitted = decimals.of_doubles(self._places, self._rounding == decimal.ROUND_HALF_UP, numbers)
        else:
            numbers = numbers.cast(pa.decimal128(20, 0)) if pa.types.is_integer(numbers.type) else numbers
            are_negative = _high_words(numbers) < 0
            fitted = decimals.rounded(self._rounding or decimal.ROUND_FLOOR, self._places, to, numbers)
            if self._rounding is None and numbers.type.scale > self._places:
                above = decimals.rounded(decimal.ROUND_CEILING, self._places, to, numbers)
                fitted = pc.if_else(pc.equal(fitted, above), fitted, None)
        return decimals.laid_out(self._layouts, are_negative.view(np.uint8), fitted)


def _high_words(numbers: Any) -> Any:
    return np.frombuffer(numbers.buffers()[1], np.int64, 2 * len(numbers), 16 * numbers.offset)[1::2]
