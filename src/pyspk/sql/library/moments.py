"""Dates and timestamps as text: the spellings that a cast takes, and Java's patterns."""

import datetime as dt
import functools
import re
from typing import Any

import pyarrow as pa

from pyspk.errors import DateTimeException, IllegalArgumentException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql import values

MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
DATE_TEXT = re.compile(r"\+?(\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](.*))?)?)?", re.ASCII | re.DOTALL)
CLOCK_TEXT = re.compile(r"(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))? *(.*))?)?", re.ASCII)
NUMBERED = {
    "y": "year",
    "M": "month",
    "L": "month",
    "d": "day",
    "D": "day_of_year",
    "H": "hour",
    "h": "hour12",
    "m": "minute",
    "s": "second",
}


def read_moment(to: t.DataType, zone: dt.tzinfo, text: str) -> Any:
    """What a cast makes of text, or None."""
    if not (day := DATE_TEXT.fullmatch(text.strip())):
        return None
    try:
        date = dt.date(*(int(part or 1) for part in day.groups()[:3]))
        if to == t.DATE:
            return date
        if not (clock := CLOCK_TEXT.fullmatch("0" if day[4] is None else day[4])):
            return None
        hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
        moment = dt.datetime.combine(date, dt.time(hour, minute, second, int((clock[4] or "").ljust(6, "0")[:6])))
        own_zone = values.time_zone(clock[5]) if clock[5] else zone
        return values.to_utc(moment.replace(tzinfo=own_zone)) if to == t.TIMESTAMP else moment
    except (ValueError, OverflowError, DateTimeException):
        return None


def pattern_parts(pattern: str) -> list[tuple[str, int]]:
    """`(letter, how often)` for a field or a bracket, and `(text, 0)` for text that stands for itself."""
    parts = []
    for match in re.finditer(r"'((?:[^']|'')*)'|([A-Za-z])\2*|([\[\]])|(.)", pattern, re.DOTALL):
        if match[4] == "'" or (match[2] and match[2] not in "GyDMLdQqEFahKkHmsSVzOXxZ"):
            raise IllegalArgumentException(
                f"[INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER] {match[0]!r} in the pattern {pattern!r}"
            )
        if match[1] is not None:
            parts.append((match[1].replace("''", "'") or "'", 0))
        else:
            parts.append((match[0][0], 0 if match[4] else len(match[0])))
    return parts


@functools.lru_cache(maxsize=64)
def pattern_regex(pattern: str) -> re.Pattern[str]:
    pieces = []
    for letter, count in pattern_parts(pattern):
        if count == 0:
            pieces.append(re.escape(letter))
        elif letter in "[]":
            pieces.append("(?:" if letter == "[" else ")?")
        elif letter in "MLE" and (count >= 3 or letter == "E"):
            names = "|".join(name if count > 3 else name[:3] for name in (DAYS if letter == "E" else MONTHS))
            pieces.append(f"(?P<{'weekday' if letter == 'E' else 'month_name'}>{names})")
        elif letter in NUMBERED:
            digits = (
                rf"\d{{{count}}}"
                if count > 1 and (letter, count) != ("y", 3)
                else r"\d{1,4}"
                if letter in "yD"
                else r"\d\d?"
            )
            pieces.append(f"(?P<{'short_year' if (letter, count) == ('y', 2) else NUMBERED[letter]}>{digits})")
        elif letter in "SaXxZzV":
            offset = r"[+-]\d\d:\d\d" if (letter in "Xx" and count == 3) or count == 5 else r"[+-]\d\d(?:\d\d)?"
            zone = {"X": f"Z|{offset}", "x": offset, "Z": offset}.get(letter, r"[A-Za-z_/]+|[+-]\d\d:\d\d")
            pieces.append(
                {"S": rf"(?P<fraction>\d{{1,{count}}})", "a": "(?P<half>AM|PM)"}.get(letter, f"(?P<zone>{zone})")
            )
        else:
            raise NotSupportedError(f"the letter {letter} in a pattern for parsing")
    try:
        return re.compile("".join(pieces), re.ASCII | re.IGNORECASE)
    except re.error:
        raise NotSupportedError(f"the pattern {pattern!r}", "It repeats a field or leaves a bracket open.") from None


def parse_moment(zone: dt.tzinfo, text: str, pattern: str) -> dt.datetime | None:
    if not (match := pattern_regex(pattern).fullmatch(text)):
        return None
    found = {name: part for name, part in match.groupdict().items() if part is not None}
    number = {name: int(part) for name, part in found.items() if part.isdecimal()}
    if "month_name" in found:
        number["month"] = [name[:3].lower() for name in MONTHS].index(found["month_name"][:3].lower()) + 1
    if "hour12" in number:
        is_afternoon = found.get("half", "").upper() == "PM"
        number["hour"] = number["hour12"] % 12 + 12 * is_afternoon if 1 <= number["hour12"] <= 12 else 99
    year = 2000 + number["short_year"] if "short_year" in number else number.get("year", 1970)
    clock = [
        *(number.get(unit, 0) for unit in ("hour", "minute", "second")),
        int(found.get("fraction", "").ljust(6, "0")[:6]),
    ]
    try:
        own_zone = values.time_zone(found["zone"]) if "zone" in found else zone
        moment = dt.datetime(
            year, number.get("month", 1), number.get("day", 1), clock[0], clock[1], clock[2], clock[3], own_zone
        )
        moment += dt.timedelta(days=number.get("day_of_year", 1) - 1)
        return values.to_utc(moment) if moment.year == year else None
    except (ValueError, OverflowError, DateTimeException):
        return None


def parse_array(texts: Any, pattern: str | None, to: t.DataType, zone: str) -> Any:
    """Arrow texts as stored dates or timestamps, null where they do not parse. With no pattern, as a cast reads."""
    tzinfo = values.time_zone(zone) if to == t.TIMESTAMP else dt.UTC

    def read(text: str) -> Any:
        if pattern is None:
            return read_moment(to, tzinfo, text)
        moment = parse_moment(tzinfo, text, pattern)
        return moment.date() if moment and to == t.DATE else moment

    return pa.array([(text and read(text)) or None for text in texts.to_pylist()], values.arrow_type(to))
