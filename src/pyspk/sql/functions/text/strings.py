"""Functions that cut, join and change text and bytes. The package `text` has the more special ones."""

import functools
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from pyspk import settings
from pyspk._native.sql import text as native
from pyspk.errors import AnalysisException, ArrayIndexOutOfBoundsException, SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.functions.casts import bytes_behind
from pyspk.sql.functions.java import utf16_length
from pyspk.sql.functions.native_first import native_first
from pyspk.sql.functions.registry import Binder, function, template
from pyspk.sql.logical.builders import call, failure, in_arrow, in_python, joined, literal, operation
from pyspk.sql.logical.expressions import Expr, Literal, Operator

WORDS = t.ArrayType(t.STRING, False)
INT_MAX = 2**31 - 1
MASKED_CATEGORIES = ("Lu", "Ll", "Nd")


def ascii_or(quick: Expr, exact: Callable[..., Any], *texts: Expr) -> Expr:
    """For where DuckDB agrees with Spark on ASCII alone."""
    whole = joined(" || ", texts)
    template = "CASE WHEN strlen({0}) > length({0}) THEN {2} ELSE {1} END"
    return call(template, quick.type, whole, quick, in_python(exact, quick.type, *texts))


def texts_or_bytes(b: Binder, *args: Expr, always_text: settings.Setting[bool] | None = None) -> list[Expr]:
    """Bytes if all are, and else text."""
    if always_text and b.conf.setting(always_text):
        return b.texts(*args)
    return list(args) if args and all(arg.type == t.BINARY for arg in args) else b.texts(*args)


def _register_case(names: Sequence[str], sql: str, exact: Callable[[str], str]) -> None:
    def recased(b: Binder, col: Expr) -> Expr:
        [text] = b.texts(col)
        return ascii_or(call(sql, t.STRING, text), exact, text)

    function(names[0])(recased)
    function(*names[1:])(lambda b, str: recased(b, str))


def _capitalized(text: str) -> str:
    return " ".join(word.capitalize() for word in text.split(" "))


@function("initcap")
def initcap(b: Binder, col: Expr) -> Expr:
    return native_first(native.capitalized, _capitalized, t.STRING, *b.texts(col))


def _size(value: Expr) -> Expr:
    return call("octet_length({0})" if value.type == t.BINARY else "length({0})", t.LONG, value)


@function("length", "len")
def length(b: Binder, col: Expr) -> Expr:
    return call("CAST({0} AS INTEGER)", t.INT, _size(*texts_or_bytes(b, col)))


@function("char_length", "character_length")
def char_length(b: Binder, str: Expr) -> Expr:
    return length(b, str)


@function("octet_length")
def octet_length(b: Binder, col: Expr) -> Expr:
    [value] = texts_or_bytes(b, bytes_behind(col) or col)
    if value.type == t.BINARY:
        return call("CAST(octet_length({0}) AS INTEGER)", t.INT, value)
    return operation(Operator.BYTE_LENGTH, t.INT, value)


@function("bit_length")
def bit_length(b: Binder, col: Expr) -> Expr:
    return call("({0} * 8)", t.INT, octet_length(b, col))


def _slice(value: Expr, pos: Expr, size: Expr) -> Expr:
    if (
        value.type == t.STRING
        and isinstance(pos, Literal)
        and isinstance(size, Literal)
        and min(pos.value or 0, size.value or 0) > 0
    ):
        return call("substring({0}, {1}, {2})", t.STRING, value, pos, size)
    where = "CASE WHEN {1} > 0 THEN {1} - 1 WHEN {1} < 0 THEN {0} + {1} WHEN {1} = 0 THEN 0 END"
    start = call(where, t.LONG, _size(value), pos)
    wanted = call("(CAST({1} AS BIGINT) + CASE WHEN {0} >= 0 THEN 0 ELSE {0} END)", t.LONG, start, size)
    count = call("CASE WHEN {0} < 0 THEN 0 ELSE {0} END", t.LONG, wanted)
    if value.type == t.BINARY:
        return call("unhex(substring(hex({0}), 2 * greatest({1}, 0) + 1, 2 * {2}))", t.BINARY, value, start, count)
    return call("substring({0}, greatest({1}, 0) + 1, {2})", t.STRING, value, start, count)


@function("substring", "substr")
def substring(b: Binder, str: Expr, pos: Expr, len: Any = INT_MAX) -> Expr:
    [value] = texts_or_bytes(b, str)
    return _slice(value, b.expect(pos, t.INT), b.expect(len, t.INT))


@function("left")
def left(b: Binder, str: Expr, len: Expr) -> Expr:
    return substring(b, str, literal(1), len)


@function("right")
def right(b: Binder, str: Expr, len: Expr) -> Expr:
    template = "right({0}, CASE WHEN {1} < 0 THEN 0 ELSE {1} END)"
    return call(template, t.STRING, *b.texts(str), b.expect(len, t.INT), nullable=True)


@function("overlay")
def overlay(b: Binder, src: Expr, replace: Expr, pos: Expr, len: Any = -1) -> Expr:
    [whole], [part] = texts_or_bytes(b, src), texts_or_bytes(b, replace)
    if whole.type != part.type:
        raise b.mismatch("both have to be text, or both binary", "DATA_DIFF_TYPES")
    pos, size = b.expect(pos, t.INT), b.expect(len, t.INT)
    before = _slice(whole, literal(1), call("(CAST({0} AS BIGINT) - 1)", t.LONG, pos))
    resume = call("(CAST({0} AS BIGINT) + CASE WHEN {1} < 0 THEN {2} ELSE {1} END)", t.LONG, pos, size, _size(part))
    return call("({0} || {1} || {2})", whole.type, before, part, _slice(whole, resume, literal(INT_MAX)))


@function("concat", "||", shown="concat")
def concat(b: Binder, *cols: Expr) -> Expr:
    if any(isinstance(col.type, t.ArrayType) for col in cols):
        return b.call("flatten", b.call("array", *cols))
    parts = texts_or_bytes(b, *cols, always_text=settings.CONCAT_BINARY_AS_STRING) or [literal("")]
    return call("({0})", parts[0].type, joined(" || ", parts))


@function("concat_ws")
def concat_ws(b: Binder, sep_: Expr, *cols: Expr) -> Expr:
    [sep] = b.texts(sep_)
    if not any(isinstance(col.type, t.ArrayType) for col in cols):
        words = joined(", ", b.texts(*cols) or [literal("")])
        return call("concat_ws({0}, {1})", t.STRING, sep, words, nullable=sep.nullable)
    lists = [
        b.cast(col, t.ArrayType(t.STRING)) if isinstance(col.type, t.ArrayType) else call("[{0}]", WORDS, *b.texts(col))
        for col in cols
    ]
    present = "list_filter(flatten([{1}]), lambda word: word IS NOT NULL)"
    folded = f"CASE WHEN len({present}) > 0 THEN list_reduce({present}, lambda head, word: head || {{0}} || word) END"
    whole = f"array_to_string({present}, {{0}})" if isinstance(sep, Literal) else folded
    template = f"CASE WHEN {{0}} IS NOT NULL THEN coalesce({whole}, '') END"
    return call(template, t.STRING, sep, joined(", ", lists), nullable=sep.nullable)


@function("elt")
def elt(b: Binder, *inputs: Expr) -> Expr:
    if len(inputs) < 2:
        raise AnalysisException.of("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`elt` takes an index and at least one input")
    index = b.expect(inputs[0], t.INT)
    options = texts_or_bytes(b, *inputs[1:], always_text=settings.ELT_OUTPUT_AS_STRING)
    to = options[0].type
    outside = failure(
        ArrayIndexOutOfBoundsException,
        "INVALID_ARRAY_INDEX",
        to,
        "elt has no input ",
        index,
        f", only 1 to {len(options)}.",
    )
    template = "CASE WHEN {0} BETWEEN 1 AND {1} THEN [{2}][{0}] WHEN {0} IS NOT NULL THEN {3} END"
    return call(template, to, index, literal(len(options)), joined(", ", options), b.or_fail(outside), nullable=True)


def _register_trim(name: str, side: str) -> None:
    @function(
        name,
        shown=lambda *texts: f"{name}({texts[0]})" if len(texts) == 1 else f"TRIM({side} {texts[0]} FROM {texts[1]})",
    )
    def trim(b: Binder, first: Expr, second: Expr | None = None) -> Expr:
        """In SQL the characters come first. The Python API swaps them."""
        if second is not None:
            return call(f"{name}({{0}}, {{1}})", t.STRING, *b.texts(second, first))
        has_blanks = "starts_with({0}, ' ') OR ends_with({0}, ' ')"  # far quicker to tell than to trim
        return call(f"CASE WHEN {has_blanks} THEN {name}({{0}}, ' ') ELSE {{0}} END", t.STRING, *b.texts(first))


@function("btrim")
def btrim(b: Binder, str: Expr, trim: Expr | None = None) -> Expr:
    return b.call("trim", str) if trim is None else b.call("trim", trim, str)


def _padded_bytes(on_left: bool, data: bytes, size: int, pad: bytes) -> bytes:
    missing = size - len(data)
    if missing <= 0 or not pad:
        return data[: max(size, 0)]
    filler = (pad * (missing // len(pad) + 1))[:missing]
    return filler + data if on_left else data + filler


def _register_pad(name: str) -> None:
    @function(name)
    def pad(b: Binder, col: Expr, len: Expr, pad_: Expr | None = None) -> Expr:
        pads_bytes = col.type == t.BINARY and not b.conf.setting(settings.PAD_AS_STRING)
        filler = pad_ or literal(b"\0" if pads_bytes else " ")
        b.shown = f"{name}({col.text}, {len.text}, {filler.text})"
        value, filler = texts_or_bytes(b, col, filler, always_text=settings.PAD_AS_STRING)
        size = b.expect(len, t.INT)
        if value.type == t.BINARY:
            return in_python(functools.partial(_padded_bytes, name == "lpad"), t.BINARY, value, size, filler)
        template = (
            "CASE WHEN {1} IS NULL OR {2} IS NULL THEN NULL "
            f"WHEN {{1}} <= 0 OR {{2}} = '' THEN left({{0}}, greatest({{1}}, 0)) ELSE {name}({{0}}, {{1}}, {{2}}) END"
        )
        return call(template, t.STRING, value, size, filler)


def _backwards(value: Any) -> Any:
    return value[::-1]


@function("reverse")
def reverse(b: Binder, col: Expr) -> Expr:
    if isinstance(col.type, t.ArrayType):
        return call("CASE WHEN {0} IS NOT NULL THEN list_reverse({0}) END", col.type, col)
    if col.type == t.BINARY:
        return in_python(_backwards, t.BINARY, col)
    [text] = b.texts(col)
    return ascii_or(call("reverse({0})", t.STRING, text), _backwards, text)


@function("replace")
def replace(b: Binder, src: Expr, search: Expr, replace: Any = "") -> Expr:
    return call("replace({0}, {1}, {2})", t.STRING, *b.texts(src, search, replace))


@function("split_part")
def split_part(b: Binder, src: Expr, delimiter: Expr, partNum: Expr) -> Expr:
    zero = failure(
        SparkRuntimeException, "INVALID_INDEX_OF_ZERO", t.STRING, "split_part counts from 1, or back from -1."
    )
    template = (
        "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL WHEN {2} = 0 THEN {3} "
        "WHEN {1} <> '' THEN split_part({0}, {1}, {2}) WHEN {2} IN (1, -1) THEN {0} ELSE '' END"
    )
    return call(template, t.STRING, *b.texts(src, delimiter), b.expect(partNum, t.INT), zero, nullable=True)


@function("translate")
def translate(b: Binder, srcCol: Expr, matching_: Expr, replace_: Expr) -> Expr:
    text, old, new = b.texts(srcCol, matching_, replace_)
    known = [each.value for each in (old, new) if isinstance(each, Literal) and each.value is not None]
    if len(known) < 2 or not "".join(known).isascii():
        return call("translate({0}, {1}, {2})", t.STRING, text, old, new)
    table = bytearray(range(256))
    for place, byte in reversed([*enumerate(known[0].encode())]):  # the first that names a character holds
        table[byte] = ord(known[1][place]) if place < len(known[1]) else native.DROPPED
    return in_arrow(functools.partial(native.translated, bytes(table), False), t.STRING, text)


def _masked(masks: Sequence[str | None], text: str) -> str:
    def mask_of(character: str) -> str:
        category = unicodedata.category(character)
        return masks[MASKED_CATEGORIES.index(category) if category in MASKED_CATEGORIES else -1] or character

    return "".join(map(mask_of, text))


def _mask_text(col: str, upper: str, lower: str, digit: str, other: str = "NULL") -> str:
    return f"mask({col}, {upper}, {lower}, {digit}, {other})"


@function("mask", shown=_mask_text)
def mask(
    b: Binder, col: Expr, upperChar: Any = "X", lowerChar: Any = "x", digitChar: Any = "n", otherChar: Any = None
) -> Expr:
    given = [col, upperChar, lowerChar, digitChar, otherChar or literal(None)]
    for argument in given:
        if argument.type not in (t.STRING, t.NULL):
            raise b.wrong_type(argument, "STRING")
    [text], masks = b.texts(col), tuple(b.constant(each, t.STRING) for each in given[1:])
    if any(each is not None and len(each) != 1 for each in masks):
        raise b.mismatch("each mask has to be one character", "INPUT_SIZE_NOT_ONE")
    exact = functools.partial(_masked, masks)
    if len(table := exact("".join(map(chr, range(128)))).encode(errors="replace")) > 128:
        return in_python(exact, t.STRING, text, nullable=True)
    return native_first(functools.partial(native.translated, table * 2, True), exact, t.STRING, text, nullable=True)


def _passes_luhn(digits: str) -> bool:
    if not (digits.isdecimal() and utf16_length(digits) == len(digits)):
        return False
    return sum(sum(divmod(int(digit) << place % 2, 10)) for place, digit in enumerate(reversed(digits))) % 10 == 0


@function("luhn_check")
def luhn_check(b: Binder, col: Expr) -> Expr:
    return native_first(native.pass_luhn, _passes_luhn, t.BOOLEAN, *b.texts(col), nullable=True)


def _register_all() -> None:
    text, number = t.STRING, t.INT
    _register_case(["upper", "ucase"], "upper({0})", str.upper)
    _register_case(["lower", "lcase"], "lower({0})", str.lower)
    for name, side in {"trim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}.items():
        _register_trim(name, side)
    for name in ("lpad", "rpad"):
        _register_pad(name)
    template("repeat(col, n)", [text, number], text, "repeat({0}, {1})")
    template("space", [number], text, "repeat(' ', {0})")
    template("ascii", [text], number, "CASE WHEN {0} = '' THEN 0 ELSE unicode({0}) END")
    template("quote", [text], text, r"('''' || replace({0}, '''', '\''') || '''')", nullable=True)
    for name in ("char(col)", "chr(n)"):
        template(name, [t.LONG], text, "CASE WHEN {0} < 0 THEN '' ELSE chr(CAST({0} % 256 AS INTEGER)) END")


_register_all()
