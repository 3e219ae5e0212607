"""Text as bytes in a character set."""

import codecs
import functools
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from pyspk import settings
from pyspk.errors import IllegalArgumentException, SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.functions.casts import bytes_behind
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import call, failure, in_arrow, in_python, null, operation
from pyspk.sql.logical.expressions import Expr, Literal, Operator
from pyspk.sql.types import values

CODECS = {
    "US-ASCII": "ascii",
    "ISO-8859-1": "latin-1",
    "UTF-8": "utf-8",
    "UTF-16BE": "utf-16-be",
    "UTF-16LE": "utf-16-le",
    "UTF-16": "utf-16-be",
    "UTF-32": "utf-32-be",
}
BYTE_ORDER_MARKS = {
    "UTF-16": (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE),
    "UTF-32": (codecs.BOM_UTF32_BE, codecs.BOM_UTF32_LE),
}


def _codec(charset: str) -> str:
    if charset.upper() not in CODECS:
        raise IllegalArgumentException.of(
            "INVALID_PARAMETER_VALUE.CHARSET", f"The character set is one of {', '.join(CODECS)}, not {charset!r}."
        )
    return CODECS[charset.upper()]


def _encoded(text: str, charset: str, errors: str = "strict") -> bytes:
    mark = "\ufeff" if text and charset.upper() == "UTF-16" else ""
    try:
        return (mark + text).encode(_codec(charset), errors)
    except UnicodeError:
        raise SparkRuntimeException.of("MALFORMED_CHARACTER_CODING", f"{charset} cannot hold {text!r:.200}.") from None


def _decoded(data: bytes, charset: str, errors: str = "strict") -> str:
    is_marked = data.startswith(BYTE_ORDER_MARKS.get(charset.upper(), ()))
    try:
        return data.decode(charset if is_marked else _codec(charset), errors)
    except UnicodeError:
        raise SparkRuntimeException.of("MALFORMED_CHARACTER_CODING", f"{data!r:.200} is not {charset}.") from None


def _decoded_utf8(data: Any) -> Any:
    try:
        return data.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([each and _decoded(each, "UTF-8") for each in data.to_pylist()], pa.string())


def _is_utf8(charset: Expr) -> bool:
    return isinstance(charset, Literal) and str(charset.value).upper() == "UTF-8"


def _by_policy(b: Binder, code: Callable[..., Any]) -> Callable[..., Any]:
    return functools.partial(code, errors="replace") if b.conf.setting(settings.CODING_REPLACES) else code


@function("encode")
def encode(b: Binder, col: Expr, charset_: Expr) -> Expr:
    text, charset = b.texts(col, charset_)
    if _is_utf8(charset):
        return operation(Operator.UTF8_BYTES, t.BINARY, text, nullable=True)
    return in_python(_by_policy(b, _encoded), t.BINARY, text, charset, nullable=True)


@function("decode")
def decode(b: Binder, col: Expr, charset_: Expr) -> Expr:
    data, [charset] = b.expect(col, t.BINARY), b.texts(charset_)
    if _is_utf8(charset):
        read = _mended_texts if b.conf.setting(settings.CODING_REPLACES) else _decoded_utf8
        return in_arrow(read, t.STRING, data, nullable=True)
    return in_python(_by_policy(b, _decoded), t.STRING, data, charset, nullable=True)


@function("sql.decode", shown="decode")
def decode_or_look_up(b: Binder, value: Expr, first: Expr, *others: Expr) -> Expr:
    """With more than two arguments, they are pairs of a value to look for and a result, and then a default."""
    if not others:
        return decode(b, value, first)
    parts = [first, *others]
    parts[:-1:2] = [b.call("<=>", value, wanted) for wanted in parts[:-1:2]]
    return b.call("case", *parts, *([null(t.STRING)] if len(parts) % 2 == 0 else []))


def _source_bytes(value: Expr) -> Expr | None:
    """Text is always valid here, so only bytes can be at fault. A cast of them to text has already mended them."""
    return value if value.type == t.BINARY else bytes_behind(value)


def _valid_text(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeError:
        return None


@function("try_validate_utf8")
def try_validate_utf8(b: Binder, str: Expr) -> Expr:
    if (data := _source_bytes(str)) is None:
        return make_valid_utf8(b, str)
    return in_python(_valid_text, t.STRING, data, nullable=True)


def _mended_texts(data: Any) -> Any:
    """The same texts as from a cast, but they no longer stand for the bytes."""
    return values.binary_texts(data)


@function("make_valid_utf8")
def make_valid_utf8(b: Binder, str: Expr) -> Expr:
    if data := _source_bytes(str):
        return in_arrow(_mended_texts, t.STRING, data, nullable=True)
    return operation(Operator.IDENTITY, t.STRING, *b.texts(str), nullable=True)


@function("is_valid_utf8")
def is_valid_utf8(b: Binder, str: Expr) -> Expr:
    return call("CASE WHEN {0} IS NOT NULL THEN {1} IS NOT NULL END", t.BOOLEAN, str, try_validate_utf8(b, str))


@function("validate_utf8")
def validate_utf8(b: Binder, str: Expr) -> Expr:
    error = failure(
        IllegalArgumentException,
        "INVALID_UTF8_STRING",
        t.STRING,
        "The bytes that read '",
        *b.texts(str),
        "' are not UTF-8.",
    )
    template = "coalesce({0}, CASE WHEN {1} IS NOT NULL THEN {2} END)"
    return call(template, t.STRING, try_validate_utf8(b, str), str, error)
