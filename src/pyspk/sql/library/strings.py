"""Functions of text and bytes."""

import decimal
import functools
import math
import re
from collections.abc import Callable
from typing import Any

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql import values
from pyspk.sql.expressions import Expr, call, in_python, joined, literal
from pyspk.sql.library import java
from pyspk.sql.library.registry import Binder, function, template

WORDS = t.ArrayType(t.STRING, False)
INT_MAX = 2**31 - 1


def _text(b: Binder, value: Expr) -> Expr:
    return b.expect(value, t.STRING)


def _ascii_or(text: Expr, quick: Expr, exact: Callable[[str], Any]) -> Expr:
    return call(
        "CASE WHEN strlen({0}) = length({0}) THEN {1} ELSE {2} END",
        quick.type,
        text,
        quick,
        in_python(exact, quick.type, text),
    )


@function("upper", "ucase")
def upper(b: Binder, col: Expr) -> Expr:
    return _ascii_or(text := _text(b, col), call("upper({0})", t.STRING, text), str.upper)


@function("lower", "lcase")
def lower(b: Binder, col: Expr) -> Expr:
    return _ascii_or(text := _text(b, col), call("lower({0})", t.STRING, text), str.lower)


def _capitalized(text: str) -> str:
    return " ".join(word.capitalize() for word in text.split(" "))


@function("initcap")
def initcap(b: Binder, col: Expr) -> Expr:
    return in_python(_capitalized, t.STRING, _text(b, col))


@function("length", "len", "char_length", "character_length")
def length(b: Binder, col: Expr) -> Expr:
    if col.type == t.BINARY:
        return call("CAST(octet_length({0}) AS INTEGER)", t.INT, col)
    return call("CAST(length({0}) AS INTEGER)", t.INT, _text(b, col))


@function("substring", "substr")
def substring(b: Binder, str: Expr, pos: Expr, len: Any = INT_MAX) -> Expr:
    if str.type == t.BINARY:
        raise NotSupportedError("substring of binary values")
    text, pos, size = _text(b, str), b.expect(pos, t.INT), b.expect(len, t.INT)
    if pos.kind == size.kind == "literal" and (pos.detail or 0) > 0 and (size.detail or 0) > 0:
        return call("substring({0}, {1}, {2})", t.STRING, text, pos, size)
    start = call(
        "CASE WHEN {1} > 0 THEN {1} - 1 WHEN {1} < 0 THEN length({0}) + {1} WHEN {1} = 0 THEN 0 END", t.LONG, text, pos
    )
    count = "CASE WHEN {1} < 0 THEN CAST({2} AS BIGINT) + {1} ELSE {2} END"
    return call(
        f"substring({{0}}, greatest({{1}}, 0) + 1, CASE WHEN {count} < 0 THEN 0 WHEN {{1}} IS NOT "
        f"NULL THEN {count} END)",
        t.STRING,
        text,
        start,
        size,
    )


@function("concat", "||", shown="concat")
def concat(b: Binder, *cols: Expr) -> Expr:
    if any(isinstance(col.type, t.ArrayType) for col in cols):
        return b.call("flatten", b.call("array", *cols))
    to = t.BINARY if cols and all(col.type == t.BINARY for col in cols) else t.STRING
    return call("({0})", to, joined(" || ", [b.expect(col, to) for col in cols] or [literal("")]))


@function("concat_ws")
def concat_ws(b: Binder, sep_: Expr, *cols: Expr) -> Expr:
    lists = [
        b.cast(col, t.ArrayType(t.STRING)) if isinstance(col.type, t.ArrayType) else call("[{0}]", WORDS, _text(b, col))
        for col in cols or [literal("")]
    ]
    present = "list_filter(flatten([{1}]), lambda word: word IS NOT NULL)"
    sep = _text(b, sep_)
    folded = f"CASE WHEN len({present}) > 0 THEN list_reduce({present}, lambda head, word: head || {{0}} || word) END"
    whole = f"array_to_string({present}, {{0}})" if sep.kind == "literal" else folded
    template = f"CASE WHEN {{0}} IS NOT NULL THEN coalesce({whole}, '') END"
    return call(template, t.STRING, sep, joined(", ", lists), nullable=sep.nullable)


def _register_trim(name: str, side: str) -> None:
    @function(
        name,
        shown=lambda *texts: f"{name}({texts[0]})" if len(texts) == 1 else f"TRIM({side} {texts[0]} FROM {texts[1]})",
    )
    def trim(b: Binder, first: Expr, second: Expr | None = None) -> Expr:
        """In SQL the characters come first. The Python API swaps them."""
        text, characters = (first, literal(" ")) if second is None else (second, first)
        return call(f"{name}({{0}}, {{1}})", t.STRING, _text(b, text), _text(b, characters))


def _register_pad(name: str) -> None:
    @function(name)
    def pad(b: Binder, col: Expr, len: Expr, pad_: Any = " ") -> Expr:
        template = (
            "CASE WHEN {1} IS NULL OR {2} IS NULL THEN NULL "
            f"WHEN {{1}} <= 0 OR {{2}} = '' THEN left({{0}}, greatest({{1}}, 0)) ELSE {name}({{0}}, {{1}}, {{2}}) END"
        )
        return call(template, t.STRING, _text(b, col), b.expect(len, t.INT), _text(b, pad_))


def _like_regex(pattern: str, escape: str) -> str:
    pieces = []
    for token in re.findall(f"{re.escape(escape)}.?|.", pattern, re.DOTALL):
        if token[0] == escape and token[1:] not in ("_", "%", escape):
            raise AnalysisException(
                f"[INVALID_FORMAT.ESC_IN_THE_MIDDLE] in {pattern!r}, {escape} may escape only _, % or itself"
            )
        pieces.append({"%": ".*", "_": "."}.get(token) or re.escape(token[-1]))
    return "".join(pieces)


def _register_like(name: str) -> None:
    @function(name, shown=f"{{0}} {name.upper()} {{1}}" if name == "like" else "ilike({0}, {1})")
    def like(b: Binder, str: Expr, pattern: Expr, escapeChar: Any = "\\") -> Expr:
        text, pattern, escape = _text(b, str), _text(b, pattern), b.constant(escapeChar, t.STRING)
        if pattern.kind == "literal" and escape not in (pattern.detail or ""):
            return call(f"({{0}} {name} {{1}})", t.BOOLEAN, text, pattern)
        if pattern.kind == "literal":
            _like_regex(pattern.detail, escape)
        return call(f"({{0}} {name} {{1}} ESCAPE {{2}})", t.BOOLEAN, text, pattern, literal(escape))


def _regex_call(
    b: Binder, exact: Callable[..., Any], to: t.DataType, sql: str | None, text: Expr, pattern: Expr, *rest: Expr
) -> Expr:
    """RE2 where it agrees with Java, whose `$` also matches before a last line break, and `\\s` a vertical tab."""
    text, pattern = _text(b, text), _text(b, pattern)
    slow = in_python(exact, to, text, pattern, *rest)
    if sql is None or pattern.kind != "literal" or not pattern.detail:
        return slow
    if (translated := java.translate_regex(pattern.detail, for_re2=True)) is None:
        return slow
    quick = call(sql, to, text, literal(translated), *rest)
    if "\\p{" in translated.lower():
        return quick
    if (
        exact is not java.matches and exact is not java.extract and java.regex(pattern.detail).search("") is not None
    ) or "\\b" in translated.lower():
        return slow  # empty matches are stepped over differently
    java.regex(pattern.detail)
    if "$" not in translated and "\\s" not in translated.lower():
        return quick
    return call("CASE WHEN regexp_matches({0}, '[\\n\\r\\v]') THEN {1} ELSE {2} END", to, text, slow, quick)


@function("rlike", "regexp", "regexp_like", shown="RLIKE")
def rlike(b: Binder, str: Expr, regexp: Expr) -> Expr:
    return _regex_call(b, java.matches, t.BOOLEAN, "regexp_matches({0}, {1})", str, regexp)


@function("regexp_extract")
def regexp_extract(b: Binder, str: Expr, pattern_: Expr, idx: Any = 1) -> Expr:
    index = b.expect(idx, t.INT)
    is_plain = pattern_.kind == index.kind == "literal" and index.detail in range(10)
    has_group = is_plain and len(re.findall(r"(?<!\\)\((?!\?)", pattern_.detail or "")) >= index.detail
    return _regex_call(
        b, java.extract, t.STRING, "regexp_extract({0}, {1}, {2})" if has_group else None, str, pattern_, index
    )


@function("regexp_extract_all")
def regexp_extract_all(b: Binder, str: Expr, regexp: Expr, idx: Any = 1) -> Expr:
    return _regex_call(b, java.extract_all, t.ArrayType(t.STRING), None, str, regexp, b.expect(idx, t.INT))


@function("regexp_replace", shown="regexp_replace({0}, {1}, {2}, 1)")
def regexp_replace(b: Binder, string: Expr, pattern_: Expr, replacement_: Expr) -> Expr:
    replacement = _text(b, replacement_)
    is_plain = replacement.kind == "literal" and not re.search(r"[\\$]", replacement.detail or "$")
    return _regex_call(
        b,
        java.replace,
        t.STRING,
        "regexp_replace({0}, {1}, {2}, 'g')" if is_plain else None,
        string,
        pattern_,
        replacement,
    )


@function("split")
def split(b: Binder, str: Expr, pattern_: Expr, limit: Any = -1) -> Expr:
    limit = b.expect(limit, t.INT)
    is_whole = limit.kind == "literal" and limit.detail is not None and limit.detail <= 0
    if is_whole and pattern_.kind == "literal" and re.fullmatch(r"[\w ,;:/@#=\t-]+", pattern_.detail or ""):
        return call("string_split({0}, {1})", WORDS, _text(b, str), _text(b, pattern_))
    return _regex_call(b, java.split, WORDS, "string_split_regex({0}, {1})" if is_whole else None, str, pattern_, limit)


def _grouped_digits(places: int, number: Any) -> str | None:
    if isinstance(number, float) and not math.isfinite(number):
        return "NaN" if number != number else "∞" if number > 0 else "-∞"
    unit = decimal.Decimal(1).scaleb(-places)
    number = str(number) if abs(number) >= 1e15 else number  # Java pads a float's shortest digits with zeros
    return (
        f"{decimal.Decimal(number).quantize(unit, decimal.ROUND_HALF_EVEN, values.EXACT):,f}" if places >= 0 else None
    )


@function("format_number")
def format_number(b: Binder, col: Expr, d: Expr) -> Expr:
    if d.type == t.STRING:
        raise NotSupportedError("format_number with a pattern")
    return in_python(functools.partial(_grouped_digits, b.constant(d, t.INT)), t.STRING, b.number(col), nullable=True)


@function("reverse")
def reverse(b: Binder, col: Expr) -> Expr:
    if isinstance(col.type, t.ArrayType):
        return call("CASE WHEN {0} IS NOT NULL THEN list_reverse({0}) END", col.type, col)
    return _ascii_or(text := _text(b, col), call("reverse({0})", t.STRING, text), _backwards)


def _backwards(text: str) -> str:
    return text[::-1]


def _register_all() -> None:
    text, number = t.STRING, t.INT
    for name, side in {"trim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}.items():
        _register_trim(name, side)
    for name in ("lpad", "rpad"):
        _register_pad(name)
    for name in ("like", "ilike"):
        _register_like(name)
    template("contains(left, right)", [text] * 2, t.BOOLEAN, "contains({0}, {1})")
    template("startswith(str, prefix)", [text] * 2, t.BOOLEAN, "starts_with({0}, {1})")
    template("endswith(str, suffix)", [text] * 2, t.BOOLEAN, "ends_with({0}, {1})")
    template("instr(str, substr_)", [text] * 2, number, "CAST(instr({0}, {1}) AS INTEGER)")
    template("replace(src, search, replace)", [text] * 3, text, "replace({0}, {1}, {2})")
    template("translate(srcCol, matching_, replace_)", [text] * 3, text, "translate({0}, {1}, {2})")
    template("repeat(col, n)", [text, number], text, "repeat({0}, {1})")
    for name in ("left", "right"):
        template(f"{name}(str, len)", [text, number], text, f"{name}({{0}}, CASE WHEN {{1}} < 0 THEN 0 ELSE {{1}} END)")
    template("ascii", [text], number, "CASE WHEN {0} = '' THEN 0 ELSE unicode({0}) END")


_register_all()
