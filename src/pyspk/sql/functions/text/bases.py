"""Bytes and numbers written in other bases."""

import base64
import functools
import re
import string

from pyspk._native.sql import bases as native
from pyspk.errors import ArithmeticException, IllegalArgumentException
from pyspk.sql import types as t
from pyspk.sql.functions.casts import bytes_behind
from pyspk.sql.functions.java import LOW_64
from pyspk.sql.functions.native_first import native_first
from pyspk.sql.functions.registry import Binder, function, template
from pyspk.sql.functions.text.strings import texts_or_bytes
from pyspk.sql.logical.builders import call, failure, in_arrow, in_python, literal, null, operation
from pyspk.sql.logical.expressions import Expr, Literal, Operator

DIGITS = string.digits + string.ascii_uppercase
WHOLE_BASE64 = "(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
UNPADDED_BASE64 = "(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?"
FROM_BASE32 = str.maketrans(string.ascii_uppercase + "234567", DIGITS[:32])
BINARY_FORMATS = ("hex", "utf-8", "utf8", "base64")


@function("base64")
def to_base64(b: Binder, col: Expr) -> Expr:
    """In lines of 76, as for mail."""
    lines = r"rtrim(regexp_replace({0}, '.{{76}}', '\0' || {1}, 'g'), {1})"
    text = call("to_base64({0})", t.STRING, b.expect(col, t.BINARY))
    return call(f"CASE WHEN strlen({{0}}) > 76 THEN {lines} ELSE {{0}} END", t.STRING, text, literal("\r\n"))


def _from_loose_base64(text: str) -> bytes:
    """Whatever is not of the alphabet is passed over, and padding may be left out."""
    body, padding, rest = text.partition("=")
    digits = re.sub("[^A-Za-z0-9+/]", "", body)
    missing = -len(digits) % 4
    is_padded_well = missing and (padding + rest).startswith("=" * missing) and not re.search("[A-Za-z0-9+/]", rest)
    if missing == 3 or (padding and not is_padded_well):
        raise IllegalArgumentException.of("CONVERSION_INVALID_INPUT", f"{text!r:.200} does not end as base 64 does")
    return base64.b64decode(digits + "=" * missing)


@function("unbase64")
def unbase64(b: Binder, col: Expr) -> Expr:
    [text] = b.texts(col)
    template = "CASE WHEN regexp_full_match({0}, {1}) THEN from_base64({0}) ELSE {2} END"
    return call(template, t.BINARY, text, literal(WHOLE_BASE64), in_python(_from_loose_base64, t.BINARY, text))


@function("to_base32")
def to_base32(b: Binder, col: Expr) -> Expr:
    return in_arrow(native.to_base32, t.STRING, b.expect(col, t.BINARY), nullable=True)


def _from_base32(text: str) -> bytes:
    digits = re.sub("[^A-Za-z2-7]", "", text.partition("=")[0])
    if len(digits) % 8 == 1:  # Spark makes a byte even of these five bits, with three from before them
        number = int(digits[-2:].upper().translate(FROM_BASE32), 32)
        return _from_base32(digits[:-1]) + bytes([number >> 2 & 0xFF])
    return base64.b32decode(digits + "A" * (-len(digits) % 8), casefold=True)[: len(digits) * 5 // 8]


@function("from_base32")
def from_base32(b: Binder, col: Expr) -> Expr:
    return native_first(native.from_base32, _from_base32, t.BINARY, *b.texts(col), nullable=True)


@function("hex")
def to_hex(b: Binder, col: Expr) -> Expr:
    col = bytes_behind(col) or col
    value = b.cast(col, t.LONG) if isinstance(col.type, t.NumericType) else texts_or_bytes(b, col)[0]
    return operation(Operator.HEX, t.STRING, value)


@function("unhex")
def unhex(b: Binder, col: Expr) -> Expr:
    template = "CASE WHEN regexp_full_match({0}, '[0-9a-fA-F]*') THEN unhex({0}) END"
    return call(template, t.BINARY, *b.texts(col), nullable=True)


def _from_strict_base64(b: Binder, text: Expr) -> Expr:
    compact = call(r"regexp_replace({0}, '[\t-\r\x1c- ]', '', 'g')", t.STRING, text)
    template = "CASE WHEN regexp_full_match({0}, {1}) AND NOT regexp_matches({2}, '=[^=]+=') THEN {3} END"
    return call(template, t.BINARY, compact, literal(UNPADDED_BASE64), text, unbase64(b, compact))


def _binary_or_null(b: Binder, text: Expr, format: str | None) -> Expr:
    if format == "hex":
        return unhex(b, text)
    if format == "base64":
        return _from_strict_base64(b, text)
    return b.cast(text, t.BINARY) if format in BINARY_FORMATS else null(t.BINARY)


def _binary_format(b: Binder, format: Expr | None) -> str | None:
    name = "hex" if format is None else b.constant(format, t.STRING)
    return None if name is None else str(name).lower()


@function("try_to_binary")
def try_to_binary(b: Binder, col: Expr, format: Expr | None = None) -> Expr:
    return operation(
        Operator.IDENTITY,
        t.BINARY,
        _binary_or_null(b, b.expect(col, t.STRING), _binary_format(b, format)),
        nullable=True,
    )


@function("to_binary")
def to_binary(b: Binder, col: Expr, format: Expr | None = None) -> Expr:
    [text], name = b.texts(col), _binary_format(b, format)
    if name is None:
        return null(t.BINARY)
    if name not in BINARY_FORMATS:
        raise b.mismatch(f"the format is one of {', '.join(BINARY_FORMATS)}, not {name!r}", "INVALID_ARG_VALUE")
    advice = f"' is not {name}. try_to_binary gives null instead."
    error = failure(IllegalArgumentException, "CONVERSION_INVALID_INPUT", t.BINARY, "The value '", text, advice)
    template = "coalesce({0}, CASE WHEN {1} IS NOT NULL THEN {2} END)"
    return call(
        template, t.BINARY, _binary_or_null(b, text, name), text, error, nullable=text.nullable or name != "base64"
    )


def _converted(text: str, source: int, target: int, ansi: bool) -> str | None:
    """Of an unsigned 64-bit number, which a negative target base takes as signed. The first bad digit ends it."""
    text = text.strip(" ")
    if not (text and 2 <= source <= 36 and 2 <= abs(target) <= 36):
        return None
    is_negative, number = text[0] == "-", 0
    for letter in text[is_negative:]:
        if not letter.isascii() or (digit := DIGITS.find(letter.upper(), 0, source)) < 0 or number > LOW_64:
            break
        number = number * source + digit
    if number > LOW_64 and ansi:
        raise ArithmeticException.of("ARITHMETIC_OVERFLOW", f"conv takes 64 bits, and {text!r:.200} has more.")
    number = min(number, LOW_64)
    if is_negative and target > 0:
        number = LOW_64 if number >> 63 else -number & LOW_64
    elif target < 0 and number >> 63:
        number, is_negative = -number & LOW_64, True
    digits = ""
    while number or not digits:
        number, digit = divmod(number, abs(target))
        digits = DIGITS[digit] + digits
    return ("-" if is_negative and target < 0 else "") + digits


@function("conv")
def conv(b: Binder, col: Expr, fromBase: Expr, toBase: Expr) -> Expr:
    [text], bases = b.texts(col), [b.expect(base, t.INT) for base in (fromBase, toBase)]
    match bases:
        case [Literal(value=int(source)), Literal(value=int(target))] if 2 <= source <= 36 and 2 <= target <= 36:
            exact = functools.partial(_converted, source=source, target=target, ansi=b.ansi)
            return native_first(
                functools.partial(native.converted, source, target), exact, t.STRING, text, nullable=True
            )
    return in_python(_converted, t.STRING, text, *bases, literal(b.ansi), nullable=True)


template("bin", [t.LONG], t.STRING, "bin({0})")
