"""Java's patterns for dates: their parts, and which of them Spark takes.

The *legacy* rules are those of SimpleDateFormat, and the others those of DateTimeFormatter.
"""

import re
from typing import NamedTuple

from pyspk.errors import IllegalArgumentException, NotSupportedError, SparkRuntimeException, SparkUpgradeException

MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October"]
MONTHS += ["November", "December"]
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
ERAS = {"BC": "Before Christ", "AD": "Anno Domini"}
MAX_NESTING = 100
LEGACY_LETTERS = "GyYMLwWDdFEuaHkKhmsSzZX"
WEEK_LETTERS = "YWwuec"
ONLY_WRITTEN = "EFQq"
COUNTS = {  # how often each letter may be repeated
    **dict.fromkeys("aF", (1,)),
    **dict.fromkeys("dHhKkms", (1, 2)),
    **dict.fromkeys("GMLEQqz", (1, 2, 3, 4)),
    **dict.fromkeys("XxZ", (1, 2, 3, 4, 5)),
    "D": (1, 2, 3),
    "y": (1, 2, 3, 4, 5, 6),
    "S": tuple(range(1, 10)),
    "V": (2,),
    "O": (1, 4),
}
POLICY_ADVICE = "Set spark.sql.legacy.timeParserPolicy to LEGACY for the rules from before Spark 3.0."


class Part(NamedTuple):
    """A letter or a bracket and how often it comes, or with a `width` of zero, text that stands for itself."""

    text: str
    width: int = 0


class OffsetForm(NamedTuple):
    """Hours, minutes and seconds. The first `least` are always there, and up to `most` unless they are zero."""

    least: int
    most: int
    separator: str
    zero: str | None = None  # what stands for no offset
    prefix: str = ""
    hour_digits: int = 2


def offset_form(part: Part, is_legacy: bool) -> OffsetForm:
    letter, width = part
    if letter == "Z" and (is_legacy or width < 4):
        return OffsetForm(2, 2, "")
    if letter == "O" or part == ("Z", 4):
        return OffsetForm(1, 3, ":", "GMT", "GMT", 1) if width == 1 else OffsetForm(2, 3, ":", "GMT", "GMT")
    least, most = {1: (1, 1 if is_legacy else 2), 2: (2, 2), 3: (2, 2)}.get(width, (2, 3))
    return OffsetForm(least, most, ":" if width in (3, 5) else "", None if letter == "x" else "Z")


def _split(pattern: str, specials: str) -> list[Part]:
    parts = []
    for match in re.finditer(r"'((?:[^']|'')*+)'|([A-Za-z])\2*|.", pattern, re.DOTALL):
        if match[1] is not None:
            parts.append(Part(match[1].replace("''", "'") or "'"))
        else:
            parts.append(Part(match[0][0], len(match[0]) if match[2] or match[0] in specials else 0))
    return parts


def _legacy_fault(parts: list[Part]) -> str | None:
    for letter, width in parts:
        if width and (letter not in LEGACY_LETTERS or (letter == "X" and width > 3)):
            return letter * width
    return None


def _fault(parts: list[Part], for_reading: bool) -> tuple[str, str] | None:
    """The condition under which Spark refuses a pattern, and the cause."""
    fields, depth = [part for part in parts if part.width], 0
    for letter, width in fields:
        if letter in WEEK_LETTERS:
            return "WEEK", f"{letter} counts by weeks (a year is y, and a day of the month is d)"
        if letter in "AnNpB" or (for_reading and letter in ONLY_WRITTEN):
            return "ILLEGAL_CHARACTER", f"{letter} cannot be used{' for parsing' if letter in ONLY_WRITTEN else ''}"
        if letter in "GMLEQqy" and width not in COUNTS[letter]:
            return "LENGTH", f"{letter * width} is too long"
    for letter, width in fields:
        if letter in "gv":
            raise NotSupportedError(f"the letter {letter} in a pattern for dates")
        depth += (letter == "[") - (letter == "]")
        if depth > MAX_NESTING:
            raise NotSupportedError(f"patterns for dates with brackets over {MAX_NESTING} deep")
        if depth < 0 or (letter not in "[]" and width not in COUNTS.get(letter, ())):
            return "WITH_SUGGESTION", f"{letter * width} has no meaning there"
    return None


def is_legacy_pattern(pattern: str) -> bool:
    return _legacy_fault(_split(pattern, "'")) is None


def parts_of(pattern: str, for_reading: bool, is_legacy: bool) -> list[Part]:
    legacy_parts = _split(pattern, "'")
    legacy_fault = _legacy_fault(legacy_parts)
    if is_legacy:
        if legacy_fault:
            raise SparkRuntimeException.of(
                "INVALID_DATETIME_PATTERN.WITH_SUGGESTION", f"{legacy_fault} has no meaning in {pattern!r}."
            )
        return legacy_parts
    parts = _split(pattern, "'[]{}#")
    if (fault := _fault(parts, for_reading)) is None:
        return parts
    condition, problem = fault[0], f"In the pattern {pattern!r}, {fault[1]}."
    if not legacy_fault:
        condition = "DATETIME_WEEK_BASED_PATTERN" if condition == "WEEK" else "DATETIME_PATTERN_RECOGNITION"
        raise SparkUpgradeException.of(f"INCONSISTENT_BEHAVIOR_CROSS_VERSION.{condition}", f"{problem} {POLICY_ADVICE}")
    if condition == "WITH_SUGGESTION":
        raise SparkRuntimeException.of("INVALID_DATETIME_PATTERN.WITH_SUGGESTION", f"{problem}")
    raise IllegalArgumentException.of(
        f"INVALID_DATETIME_PATTERN.{condition.replace('WEEK', 'ILLEGAL_CHARACTER')}", f"{problem}"
    )
