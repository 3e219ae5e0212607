"""The functions that take a regular expression or a LIKE pattern."""

import array
import contextlib
import functools
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

from pyspk import settings
from pyspk._native.characters import replace_class
from pyspk.compiler.patterns.tree import OneOf, Repeat
from pyspk.errors import AnalysisException, SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.codecs.regex import matching, native
from pyspk.sql.codecs.regex.parsing import parse
from pyspk.sql.codecs.regex.writing import ForRE2, for_re2
from pyspk.sql.functions.casts import field_of
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import call, in_arrow, in_python, literal, operation
from pyspk.sql.logical.expressions import Expr, Literal, Operator
from pyspk.sql.types import values

PIECES = t.ArrayType(t.STRING, False)
LAST_RE2_GROUP = 9
SIMPLE_LIKES = {  # by what comes before and after a plain text
    ("", ""): Operator.EQUAL,
    ("", "%"): Operator.STARTS_WITH,
    ("%", ""): Operator.ENDS_WITH,
    ("%", "%"): Operator.CONTAINS,
}


def _known(value: Expr) -> Any:
    return value.value if isinstance(value, Literal) else None


def _in_re2(pattern: Expr) -> ForRE2 | None:
    """A bad pattern is left to Python, since Spark raises only when a row meets it."""
    with contextlib.suppress(SparkRuntimeException):
        return None if _known(pattern) is None else for_re2(parse(_known(pattern)))
    return None


def _has_group(pattern: Expr, index: Expr, last: int = LAST_RE2_GROUP) -> bool:
    return _known(index) in range(min(parse(_known(pattern)).groups, last) + 1)


def _is_native(pattern: Expr) -> bool:
    with contextlib.suppress(SparkRuntimeException):
        return _known(pattern) is not None and native.program_of(_known(pattern)) is not None
    return False


def _natively(function: Callable[..., Any], to: t.DataType, text: Expr, pattern: Expr, *details: Any) -> Expr:
    return in_arrow(functools.partial(function, _known(pattern), *details), to, text, nullable=True, never_raises=True)


def _or_else(quick: Expr, text: Expr, other: Expr) -> Expr:
    """The other way takes the rows that the native matcher gives up on."""
    for_text = operation(Operator.UNLESS_NULL, other.type, text, other)
    return operation(Operator.COALESCE, other.type, quick, for_text, nullable=other.nullable)


def matched_group(text: Expr, pattern: Expr, index: int) -> Expr:
    """Empty if there is no match, and null if the native matcher gives up."""
    count = parse(_known(pattern)).groups
    groups = t.StructType([t.StructField(f"g{number}", t.STRING) for number in range(count + 1)])
    return field_of(_natively(native.first_groups, groups, text, pattern), index)


def _quickly(template: str, re2: ForRE2, exact: Expr, *rest: Expr) -> Expr:
    """The template takes the text, the pattern and the rest. `exact` takes the text first too."""
    text = exact.args[0]
    quick = call(template, exact.type, text, literal(re2.pattern), *rest, nullable=exact.nullable)
    if not re2.unless:
        return quick
    template = "CASE WHEN regexp_matches({0}, {1}) THEN {2} ELSE {3} END"
    return call(template, exact.type, text, literal(re2.unless), exact, quick)


def rlike(b: Binder, str: Expr, regexp: Expr) -> Expr:
    exact = in_python(matching.matches, t.BOOLEAN, *b.texts(str, regexp))
    text, pattern = exact.args
    if re2 := _in_re2(pattern):
        exact = _quickly("regexp_matches({0}, {1})", re2, exact)
    if (re2 and not re2.unless) or not _is_native(pattern):  # RE2 is quickest when no group is asked for
        return exact
    return _or_else(call("({0} > 0)", t.BOOLEAN, _natively(native.positions, t.INT, text, pattern)), text, exact)


@function("regexp_extract")
def regexp_extract(b: Binder, str: Expr, pattern_: Expr, idx: Any = 1) -> Expr:
    (text, pattern), index = b.texts(str, pattern_), b.expect(idx, t.INT)
    found = in_python(matching.extract, t.STRING, text, pattern, index)
    if (re2 := _in_re2(pattern)) and _has_group(pattern, index):
        found = _quickly("regexp_extract({0}, {1}, {2})", re2, found, index)
    if _is_native(pattern) and _has_group(pattern, index, sys.maxsize):
        return _or_else(matched_group(text, pattern, _known(index)), text, found)
    return found


@function("regexp_extract_all")
def regexp_extract_all(b: Binder, str: Expr, regexp: Expr, idx: Any = 1) -> Expr:
    (text, pattern), index = b.texts(str, regexp), b.expect(idx, t.INT)
    found = in_python(matching.extract_all, t.ArrayType(t.STRING), text, pattern, index)
    if (re2 := _in_re2(pattern)) and not re2.can_be_empty and _has_group(pattern, index):
        template = "list_transform(regexp_extract_all({0}, {1}, {2}), lambda found: coalesce(found, ''))"
        found = _quickly(template, re2, found, index)
    if _is_native(pattern) and _has_group(pattern, index, sys.maxsize):
        return _or_else(_natively(native.all_groups, found.type, text, pattern, _known(index)), text, found)
    return found


@function("regexp_count")
def regexp_count(b: Binder, str: Expr, regexp: Expr) -> Expr:
    return call("CAST(len({0}) AS INTEGER)", t.INT, b.call("regexp_extract_all", str, regexp, 0))


@function("regexp_substr")
def regexp_substr(b: Binder, str: Expr, regexp: Expr) -> Expr:
    return call("nullif({0}, '')", t.STRING, b.call("regexp_extract", str, regexp, 0), nullable=True)


@function("regexp_instr")
def regexp_instr(b: Binder, str: Expr, regexp: Expr, idx: Any = 0) -> Expr:
    """Spark gives the place of the whole match, whatever the group."""
    text, pattern = b.texts(str, regexp)
    found = in_python(matching.position, t.INT, text, pattern)
    if _is_native(pattern):
        found = _or_else(_natively(native.positions, t.INT, text, pattern), text, found)
    return call("CASE WHEN {1} IS NOT NULL THEN {0} END", t.INT, found, b.expect(idx, t.INT))


def _replacement_parts(pattern: Expr, replacement: Expr) -> tuple[str | int, ...] | None:
    """Where both are constant and right."""
    with contextlib.suppress(SparkRuntimeException):
        if _known(pattern) is not None and _known(replacement) is not None:
            return tuple(matching.replacement_parts(_known(pattern), _known(replacement)))
    return None


def _re2_replacement(parts: Sequence[str | int]) -> str | None:
    if any(isinstance(part, int) and part > LAST_RE2_GROUP for part in parts):
        return None
    return "".join(f"\\{part}" if isinstance(part, int) else part.replace("\\", "\\\\") for part in parts)


@function("regexp_replace")
def regexp_replace(b: Binder, string: Expr, pattern_: Expr, replacement_: Expr, position_: Any = 1) -> Expr:
    (text, pattern, replacement), start = b.texts(string, pattern_, replacement_), b.constant(position_, t.INT)
    if start is not None and start < 1:
        raise b.mismatch(f"the position has to be positive, not {start}", "VALUE_OUT_OF_RANGE")
    replaced = in_python(matching.replace, t.STRING, text, pattern, replacement, b.expect(position_, t.INT))
    if start != 1 or (parts := _replacement_parts(pattern, replacement)) is None:
        return replaced
    if re.fullmatch(r"[^\\$]{0,2}", _known(replacement)) and (one_class := _one_class(_known(pattern))):
        replace = functools.partial(_replace_class, *one_class, _known(replacement))
        return in_arrow(replace, t.STRING, text, nullable=replaced.nullable)
    re2, rewritten = _in_re2(pattern), _re2_replacement(parts)
    # RE2 passes over an empty match right after another match, which shows unless it is replaced by nothing.
    if re2 and rewritten is not None and not (re2.can_be_empty and rewritten and not re2.matches_once):
        replaced = _quickly("regexp_replace({0}, {1}, {2}, 'g')", re2, replaced, literal(rewritten))
    if _is_native(pattern):
        return _or_else(_natively(native.replace, t.STRING, text, pattern, parts), text, replaced)
    return replaced


def _one_class(pattern: str) -> tuple[tuple[int, ...], bool] | None:
    """For a pattern such as `[^0-9]` or `\\s+`: where its ranges start and stop, and whether it repeats."""
    match parse(pattern).tree.options:
        case ((OneOf(ranges) as item,),) | ((Repeat(OneOf(ranges), 1, None, "" | "+") as item,),):
            return tuple(bound for low, high in ranges for bound in (low, high + 1)), isinstance(item, Repeat)
    return None


def _replace_class(bounds: tuple[int, ...], merges_runs: bool, replacement: str, texts: Any) -> Any:
    replaced = replace_class(*values.buffers_of(texts), array.array("i", bounds), merges_runs, replacement.encode())
    return values.strings_like(texts, *replaced)


def _plain_text(pattern: str) -> str | None:
    """The one text that a pattern matches, if it is so simple."""
    first, *others = parse(pattern).tree.options
    spans = [item.ranges[0] for item in first if isinstance(item, OneOf) and len(item.ranges) == 1]
    points = [low for low, high in spans if low == high and not 0xD800 <= low <= 0xDFFF]
    return None if others or len(points) < len(first) else "".join(map(chr, points))


@function("split")
def split(b: Binder, str: Expr, pattern_: Expr, limit: Any = -1) -> Expr:
    (text, pattern), limit = b.texts(str, pattern_), b.expect(limit, t.INT)
    truncates = b.conf.setting(settings.EMPTY_SPLIT_TRUNCATES)
    exact = in_python(functools.partial(matching.split, truncates=truncates), PIECES, text, pattern, limit)
    most = _known(limit)
    if most is not None and most <= 0 and _known(pattern) == "":
        return call("CASE WHEN {0} = '' THEN [''] ELSE string_split({0}, '') END", PIECES, text)
    if most is None or _known(pattern) == "":
        return exact
    re2 = _in_re2(pattern)
    if not re2 or (separator := _plain_text(_known(pattern))) is None or not separator:
        if re2 and most <= 0 and not re2.can_be_empty and not re2.looks_back:
            exact = _quickly("string_split_regex({0}, {1})", re2, exact)
        is_native = _is_native(pattern)
        return _or_else(_natively(native.split, PIECES, text, pattern, most), text, exact) if is_native else exact
    pieces = call("string_split({0}, {1})", PIECES, text, literal(separator))
    if most <= 0:
        return pieces
    template = (
        "CASE WHEN len({0}) > {1} THEN list_append({0}[: {1} - 1], array_to_string({0}[{1} :], {2})) ELSE {0} END"
    )
    return call(template, PIECES, pieces, limit, literal(separator))


@functools.lru_cache(maxsize=256)
def _unescaped_like(escape: str, pattern: str) -> str:
    """The same pattern with a backslash to escape, since DuckDB takes only one byte for that."""
    pieces = []
    for token in re.findall(f"{re.escape(escape)}.?|.", pattern, re.DOTALL):
        if token[0] == escape and token[1:] not in ("_", "%", escape):
            condition = "ESC_IN_THE_MIDDLE" if token[1:] else "ESC_AT_THE_END"
            raise AnalysisException.of(
                f"INVALID_FORMAT.{condition}", f"In {pattern!r}, {escape} may escape only _, % or itself."
            )
        pieces.append(("\\" if token[-1] == "\\" or (len(token) == 2 and token[1] in "_%") else "") + token[-1])
    return "".join(pieces)


def _like(text: Expr, pattern: Expr, escape: Any) -> Expr:
    if not isinstance(escape, str) or len(escape) != 1:
        raise AnalysisException.of("INVALID_ESCAPE_CHAR", f"LIKE needs one character to escape with, not {escape!r}")
    if (known := _known(pattern)) is None:
        checked = in_python(functools.partial(_unescaped_like, escape), t.STRING, pattern)
        template = r"CASE WHEN contains({0}, {1}) OR contains({0}, '\') THEN {2} ELSE {0} END"
        pattern = call(template, t.STRING, pattern, literal(escape), checked)
    else:
        pattern = literal(known := _unescaped_like(escape, known))
        if simple := re.fullmatch(r"(%?)([^%_\\]+)(%?)", known):
            return operation(SIMPLE_LIKES[simple[1], simple[3]], t.BOOLEAN, text, literal(simple[2]))
        if "\\" not in known:
            return call("({0} LIKE {1})", t.BOOLEAN, text, pattern)
    return call(r"({0} LIKE {1} ESCAPE '\')", t.BOOLEAN, text, pattern)


def _like_text(text: str, pattern: str, escape: str) -> str:
    return f"{text} LIKE {pattern}" + (f" ESCAPE '{escape}'" if escape != "\\" else "")


@function("like", shown=_like_text)
def like(b: Binder, str: Expr, pattern: Expr, escapeChar: Any = "\\") -> Expr:
    text, pattern = b.texts(str, pattern)
    return _like(text, pattern, _known(escapeChar))


@function("ilike", shown="ilike({0}, {1})")
def ilike(b: Binder, str: Expr, pattern: Expr, escapeChar: Any = "\\") -> Expr:
    text, pattern = b.texts(str, pattern)
    lowered = b.call("lower", pattern) if _known(pattern) is None else literal(_known(pattern).lower())
    return _like(b.call("lower", text), lowered, _known(escapeChar))


@function("sql.like_several", shown="{0}({1})")
def like_several(b: Binder, name: Expr, tested: Expr, tests: Expr) -> Expr:
    """Only gives LIKE ANY and LIKE ALL their names."""
    return tests


for _name in ("rlike", "regexp", "regexp_like"):
    function(_name, shown=_name.upper())(rlike)
