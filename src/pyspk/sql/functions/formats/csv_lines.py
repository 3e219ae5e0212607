"""The expression that makes a row's line of CSV."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pyspk import settings
from pyspk.errors import NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.codecs.csv.dialect import BLANKS, Dialect, fits_in_field
from pyspk.sql.codecs.datetime.options import PATTERNS, require_english
from pyspk.sql.codecs.options import CodecOptions
from pyspk.sql.functions.casts import cast
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical.builders import call, in_arrow, joined, literal
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.types import values

NUMBER_CHARACTERS = re.compile(r"[\w.+-]")


def line_of(b: Binder, source: CodecOptions, columns: Sequence[Expr]) -> Expr:
    dialect = Dialect(source.options)
    require_english(source.options)
    binder = b.with_conf(source.conf)  # whose zone is that of the option timeZone
    writes_nulls = bool(dialect.null_text) or source.conf.setting(settings.CSV_QUOTES_NULLS)
    cells = [
        _cell(dialect, _as_text(source, binder, column), column.type, at == 0, writes_nulls)
        for at, column in enumerate(columns)
    ]
    return call("concat_ws({0}, {1})", t.STRING, literal(dialect.delimiter), joined(", ", cells), nullable=False)


def _as_text(source: CodecOptions, binder: Binder, column: Expr) -> Expr:
    if column.type in PATTERNS:
        return binder.call("date_format", column, source.options.text(*PATTERNS[column.type]))
    if column.type == t.BINARY and (style := source.conf.setting(settings.BINARY_OUTPUT_STYLE)) != "HEX_DISCRETE":
        return in_arrow(functools.partial(_binary_texts, style), t.STRING, column)
    if column.type == t.BINARY:
        return call(r"'[' || rtrim(regexp_replace(hex({0}), '(..)', '\1 ', 'g')) || ']'", t.STRING, column)
    if not fits_in_field(column.type):
        raise NotSupportedError(f"{t.sql_name(column.type)} in a field of CSV")
    return cast(column, t.STRING, source.conf._replace(ansi=False))  # which gives a tiny decimal an exponent


def _binary_texts(style: str, array: Any) -> Any:
    return pa.array(
        [None if data is None else values.binary_text(data, style) for data in array.to_pylist()], pa.string()
    )


def _any_of(characters: str) -> str:
    return "[" + "".join(f"\\x{{{ord(character):x}}}" for character in characters) + "]"


def _cell(dialect: Dialect, text: Expr, data_type: t.DataType, is_first: bool, writes_nulls: bool) -> Expr:
    is_always_quoted = dialect.options.flag("quoteAll")
    is_number = isinstance(data_type, t.NumericType | t.BooleanType)
    if is_number and not (
        is_always_quoted or writes_nulls or NUMBER_CHARACTERS.search(dialect.delimiter + dialect.quote)
    ):
        return call("coalesce({0}, '')", t.STRING, text)
    if writes_nulls:
        text = call("coalesce({0}, {1})", t.STRING, text, literal(dialect.null_text))
    is_remark = (
        call("starts_with({0}, {1})", t.BOOLEAN, text, literal(dialect.comment or "#")) if is_first else literal(False)
    )
    text = _trimmed(dialect, text)
    written, empty, missing = _quoted(dialect, text), dialect.options.text("emptyValue", '""'), ""
    if is_always_quoted:
        empty, missing = empty if empty == '""' else f"{dialect.quote}{empty}{dialect.quote}", dialect.quote * 2
    else:
        choice = "CASE WHEN {0} OR {1} THEN {2} ELSE {3} END"
        written = call(choice, t.STRING, is_remark, _needs_quotes(dialect, text), written, text)
    template = "CASE WHEN {0} = '' THEN {1} ELSE coalesce({2}, {3}) END"
    return call(template, t.STRING, text, literal(empty), written, literal(missing))


def _trimmed(dialect: Dialect, text: Expr) -> Expr:
    sides = (
        dialect.options.flag("ignoreLeadingWhiteSpace", True),
        dialect.options.flag("ignoreTrailingWhiteSpace", True),
    )
    if not any(sides):
        return text
    function = "trim" if all(sides) else "ltrim" if sides[0] else "rtrim"
    template = (
        f"CASE WHEN unicode({{0}}) <= 32 OR unicode({{0}}[-1]) <= 32 THEN {function}({{0}}, {{1}}) ELSE {{0}} END"
    )
    return call(template, t.STRING, text, literal(BLANKS))


def _needs_quotes(dialect: Dialect, text: Expr) -> Expr:
    patterns = [_any_of("\r\n"), "".join(map(_any_of, dialect.delimiter))]
    if dialect.quote:
        patterns.append(("" if dialect.options.flag("escapeQuotes", True) else "^") + _any_of(dialect.quote))
    return call("regexp_matches({0}, {1})", t.BOOLEAN, text, literal("|".join(patterns)))


def _quoted(dialect: Dialect, text: Expr) -> Expr:
    quote, escape = dialect.quote or "\0", dialect.escape or "\0"
    if dialect.escape_escape and escape != quote:
        text = call("replace({0}, {1}, {2})", t.STRING, text, literal(escape), literal(dialect.escape_escape + escape))
    if (line_end := dialect.options.text("lineSep", "\n")) != "\n":
        text = call("replace({0}, chr(10), {1})", t.STRING, text, literal(line_end))
    return call("({1} || replace({0}, {1}, {2}) || {1})", t.STRING, text, literal(quote), literal(escape + quote))
