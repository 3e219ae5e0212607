"""`format_number`, which is `java.text.DecimalFormat`."""

import contextlib
import decimal
import functools
import math
import re
from typing import Any, NamedTuple

from pyspk._native.float_text import java_text
from pyspk.errors import IllegalArgumentException
from pyspk.sql import types as t
from pyspk.sql.functions.native_first import native_first
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.functions.text import digit_layouts
from pyspk.sql.logical.builders import in_python
from pyspk.sql.logical.expressions import Expr, Literal
from pyspk.sql.types import values
from pyspk.sql.types.coercion import MAX_PRECISION

MAX_PLACES = 340
AFFIX = r"((?:'[^']*'|[^'#0,.;])*)"
SUBPATTERN = re.compile(rf"{AFFIX}([#,]*[0,]*)(?:(\.)(0*#*))?(?:E(0+))?{AFFIX}")


class Layout(NamedTuple):
    positive: tuple[str, str] = ("", "")  # what stands before and after the digits
    negative: tuple[str, str] = ("-", "")
    multiplier: int = 1
    grouping: int = 3
    least_whole: int = 1
    most_whole: int = 0  # matters only with an exponent
    least_places: int = 0
    most_places: int = 0
    exponent_digits: int = 0
    always_has_point: bool = False


def _affix(written: str) -> str:
    def meaning(token: re.Match[str]) -> str:
        return {"''": "'", "¤": "$", "¤¤": "USD"}.get(token[0]) or token[0][1:-1].replace("''", "'")

    return re.sub("''|'(?:[^']|'')*'|¤¤?", meaning, written)


@functools.lru_cache(maxsize=256)
def _layout(pattern: str) -> Layout:
    if not pattern:
        return Layout()
    first = SUBPATTERN.match(pattern)
    assert first  # it can match nothing
    prefix, whole, point, places, exponent, suffix = first.groups("")
    rest = pattern[first.end() :]
    second = SUBPATTERN.fullmatch(rest[1:]) if rest.startswith(";") else None
    if (rest and not second) or whole.endswith(",") or (not point and places) or (exponent and not whole + places):
        raise IllegalArgumentException.of("INVALID_PARAMETER_VALUE.FORMAT", f"{pattern!r} is not a pattern for numbers")
    positive = _affix(prefix), _affix(suffix)
    negative = (_affix(second[1]), _affix(second[6])) if second and second[0] else positive
    signs = re.sub("'[^']*'", "", prefix + suffix)
    has_no_zero = bool(point) and "0" not in whole + places  # then the digit by the point counts as one
    return Layout(
        positive,
        ("-" + positive[0], positive[1]) if negative == positive else negative,
        100 if "%" in signs else 1000 if "‰" in signs else 1,
        len(whole.rpartition(",")[2]) if "," in whole else 0,
        whole.count("0") or int(has_no_zero and bool(whole)),
        len(whole.replace(",", "")),
        places.count("0") or int(has_no_zero and not whole and bool(places)),
        len(places),
        len(exponent),
        bool(point) and not (whole and places),
    )


def _rounded(number: Any, places: int) -> decimal.Decimal:
    """A double has the digits that it prints with, and its exact value decides only what looks like a tie."""
    printed = decimal.Decimal(java_text(number) if isinstance(number, float) else number)
    unit = decimal.Decimal(1).scaleb(-places)
    up, down = (printed.quantize(unit, way, values.EXACT) for way in (decimal.ROUND_HALF_UP, decimal.ROUND_HALF_DOWN))
    return up if up == down else decimal.Decimal(number).quantize(unit, decimal.ROUND_HALF_EVEN, values.EXACT)


def _digits(number: decimal.Decimal, layout: Layout, least_whole: int, least_places: int, grouping: int) -> str:
    whole, _, places = f"{number:f}".partition(".")
    whole, places = whole.lstrip("0").zfill(least_whole), places.rstrip("0").ljust(least_places, "0")
    if grouping:
        whole = ",".join(whole[max(end - grouping, 0) : end] for end in range(len(whole), 0, -grouping)[::-1])
    return (whole or ("0" if not places else "")) + ("." if bool(places) or layout.always_has_point else "") + places


def _scientific(number: Any, layout: Layout) -> str:
    if number:
        number = _rounded(number, layout.most_whole + layout.most_places - 1 - decimal.Decimal(number).adjusted())
    magnitude = number.adjusted() if number else 0
    if layout.most_whole > max(layout.least_whole, 1):  # the exponent is then a multiple of that
        exponent = magnitude // layout.most_whole * layout.most_whole
        whole = magnitude - exponent + 1
    else:
        whole, exponent = layout.least_whole, magnitude + 1 - layout.least_whole if number else 0
    mantissa = decimal.Decimal(number).scaleb(-exponent, values.EXACT)
    digits = _digits(mantissa, layout, whole, layout.least_whole + layout.least_places - whole, 0)
    return f"{digits}E{'-' if exponent < 0 else ''}{abs(exponent):0{layout.exponent_digits}}"


def _formatted(number: Any, pattern: str | int) -> str | None:
    if isinstance(pattern, str):
        layout = _layout(pattern)
    elif pattern < 0:
        return None
    elif isinstance(number, float) and pattern < 10 and abs(number) < 10 ** (15 - pattern):
        return f"{number:,.{pattern}f}"
    else:
        layout = Layout(least_places=min(pattern, MAX_PLACES), most_places=min(pattern, MAX_PLACES))
    if number != number:
        return "NaN"
    prefix, suffix = layout.negative if math.copysign(1, number) < 0 else layout.positive
    with decimal.localcontext(values.EXACT):
        size = abs(number) * layout.multiplier
    if math.isinf(size):
        digits = "∞"
    elif layout.exponent_digits:
        digits = _scientific(size, layout)
    else:
        rounded = _rounded(size, layout.most_places)
        digits = _digits(rounded, layout, layout.least_whole, layout.least_places, layout.grouping)
    return prefix + digits + suffix


@function("format_number")
def format_number(b: Binder, col: Expr, d_: Expr) -> Expr:
    if not isinstance(col.type, t.NumericType | t.NullType):
        raise b.wrong_type(col, "a number")
    pattern = d_ if d_.type == t.STRING else b.expect(d_, t.INT)
    if not isinstance(pattern, Literal) or (places := _fixed_places(pattern.value)) is None:
        return in_python(_formatted, t.STRING, b.number(col), pattern, nullable=True)
    write = functools.partial(_formatted, pattern=pattern.value)
    layouts = digit_layouts.DigitLayouts(write, places, MAX_PRECISION, decimal.ROUND_HALF_EVEN)
    return native_first(layouts, write, t.STRING, b.number(col), nullable=True)


def _fixed_places(pattern: str | int | None) -> int | None:
    """For a pattern that only rounds a number, and puts things around and between its digits."""
    if isinstance(pattern, str) and "7" not in pattern and pattern.isprintable():
        with contextlib.suppress(IllegalArgumentException):  # Spark raises only when a row meets it
            layout = _layout(pattern)
            if layout.multiplier == 1 and not layout.exponent_digits and layout.least_places == layout.most_places:
                pattern = layout.most_places
    return pattern if isinstance(pattern, int) and 0 <= pattern <= digit_layouts.MAX_PLACES else None
