"""The names and types of CSV columns, as Spark guesses them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow.compute as pc

from pyspk._native.csv.fields import Number, widest_number
from pyspk._native.csv.tokens import Cells
from pyspk.sql import types as t
from pyspk.sql.codecs.csv.dialect import Dialect, texts_of
from pyspk.sql.codecs.csv.reading import booleans
from pyspk.sql.codecs.datetime import datetime_arrays
from pyspk.sql.codecs.datetime.options import PATTERNS, DatetimeOptions
from pyspk.sql.codecs.options import CodecOptions
from pyspk.sql.types.coercion import wider_type

NUMBERS = {Number.NOTHING: t.NULL, Number.INT: t.INT, Number.LONG: t.LONG, Number.DOUBLE: t.DOUBLE}
KINDS = {data_type: kind for kind, data_type in NUMBERS.items()}
DATES_THAT_ARE_TIMESTAMPS = ("yyyy-MM-dd", "yyyy-M-d", "yyyy-M-dd", "yyyy-MM-d", "yyyy-MM", "yyyy-M", "yyyy")


def column_names(source: CodecOptions, first: Sequence[str | None]) -> list[str]:
    """A name that is missing or used twice gets its position."""
    if not source.options.flag("header"):
        return [f"_c{index}" for index in range(len(first))]
    keys = [name if source.conf.case_sensitive else name and name.lower() for name in first]
    uses = Counter(keys)
    return [
        f"_c{index}" if not name else f"{name}{index}" if uses[key] > 1 else name
        for index, (name, key) in enumerate(zip(first, keys))
    ]


def column_types(source: CodecOptions, width: int, arrays: Iterable[Any]) -> list[t.DataType]:
    """Of one partition's records. A column with no values is of the null type."""
    dialect, found = Dialect(source.options), list[t.DataType]([t.NULL] * width)
    for array in arrays:
        if not (open_ones := [position for position, each in enumerate(found) if each != t.STRING]):
            break
        for _, cells in dialect.cut(array, open_ones):
            for index, position in enumerate(open_ones):
                found[position] = _widened(source, dialect, found[position], cells, index)
    return found


def merged_types(source: CodecOptions, width: int, partitions: Sequence[Sequence[t.DataType]]) -> list[t.DataType]:
    found: list[t.DataType] = [t.NULL] * width
    for types in partitions:
        found = [_common(source, *pair) for pair in zip(found, types)]
    return [t.STRING if each == t.NULL else each for each in found]


def _common(source: CodecOptions, left: t.DataType, right: t.DataType) -> t.DataType:
    for timestamp in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
        if {left, right} == {t.DATE, timestamp}:
            are_alike = source.options.text("dateFormat", "yyyy") in DATES_THAT_ARE_TIMESTAMPS
            return timestamp if are_alike and source.options.get(PATTERNS[timestamp][0]) is None else t.STRING
    return wider_type(left, right, False, with_strings=False) or t.STRING


def _widened(source: CodecOptions, dialect: Dialect, so_far: t.DataType, cells: Cells, index: int) -> t.DataType:
    if so_far == t.NULL or isinstance(so_far, t.NumericType):
        start = (Number.DECIMAL, so_far.precision) if isinstance(so_far, t.DecimalType) else (KINDS[so_far], 0)
        kind, precision, has_numbers = widest_number(cells, index, dialect.real_words, *start)
        if kind != Number.OTHER:
            return t.DecimalType(precision, 0) if kind == Number.DECIMAL else NUMBERS[kind]
        if has_numbers:
            return t.STRING
    if so_far == t.STRING:
        return so_far
    texts = texts_of(cells, index)
    if texts.null_count or pc.min(pc.binary_length(texts)).as_py() == 0:
        texts = texts.filter(pc.not_equal(texts, ""))
    for part in (texts[:1], texts) if so_far == t.NULL else (texts,):  # most text shows what it is at once
        so_far = _widened_by_texts(source, so_far, part) if len(part) and so_far != t.STRING else so_far
    return so_far


def _widened_by_texts(source: CodecOptions, so_far: t.DataType, texts: Any) -> t.DataType:
    policy = source.conf.time_parser
    if so_far in (t.NULL, t.DATE) and source.options.flag("preferDate", True) and policy != "LEGACY":
        dates = datetime_arrays.parse_array(texts, source.options.text("dateFormat", "yyyy-MM-dd"), t.DATE, "UTC")
        if not dates.null_count:
            return t.DATE
        texts = texts.filter(dates.is_null())
    if so_far != t.BOOLEAN and (found := DatetimeOptions(source.options, source.conf).timestamp_type_of(texts)):
        return _common(source, so_far, found)
    return t.STRING if booleans(texts).null_count else _common(source, so_far, t.BOOLEAN)
