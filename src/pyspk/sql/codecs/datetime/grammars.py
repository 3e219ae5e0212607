"""Compiles a pattern, or the spellings that a cast takes, into steps for the native reader."""

import array
import datetime as dt
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pyspk._native.datetime_text import Field, Op, Reader, Style
from pyspk.errors import NotSupportedError
from pyspk.sql.codecs.datetime import zones
from pyspk.sql.codecs.datetime.patterns import ERAS, MONTHS, WEEKDAYS, OffsetForm, Part, offset_form, parts_of
from pyspk.sql.types import values

MAX_DIGITS = 19
NUMBERED = {
    "y": Field.YEAR,
    "Y": Field.WEEK_YEAR,
    "M": Field.MONTH,
    "L": Field.MONTH,
    "w": Field.WEEK,
    "d": Field.DAY,
    "D": Field.DAY_OF_YEAR,
    "u": Field.WEEKDAY,
    "H": Field.HOUR,
    "k": Field.HOUR_TO_24,
    "K": Field.HOUR_TO_11,
    "h": Field.HOUR_TO_12,
    "m": Field.MINUTE,
    "s": Field.SECOND,
    "S": Field.MILLISECOND,
}
OFFSET_FIELDS = (Field.OFFSET_HOUR, Field.OFFSET_MINUTE, Field.OFFSET_SECOND)
UNIVERSAL = {"UTC": 1, "GMT": 1, "UT": 1}


class Step(NamedTuple):
    """`Op` tells what the members mean."""

    op: Op
    field: Field = Field.NOTHING
    least: int = 0
    most: int = 0
    style: int = 0
    extra: int = 0
    words: Mapping[str, int] = {}


Steps = list[Step]


@functools.cache
def zone_names() -> list[str]:
    """A zone's place in this list is the value of its word."""
    return [*zones.regions(), *values.SHORT_ZONES]


def _reader(
    steps: Steps, century_start: int = 2000_01_01, is_legacy: bool = False, takes_usual: bool = False
) -> Reader:
    packed, words, letters = array.array("i"), array.array("i"), bytearray()
    for step in steps:
        if step.op == Op.WORD:
            step = step._replace(least=len(words) // 3, most=len(words) // 3 + len(step.words))
        for word in sorted(step.words, key=len, reverse=True):
            text = word.encode().lower() if step.style else word.encode()
            words.extend([len(letters), len(text), step.words[word]])
            letters += text
        packed.extend(step[:6])
    return Reader(packed.tobytes(), words.tobytes(), bytes(letters), century_start, is_legacy, takes_usual)


def _word(field: Field, words: Mapping[str, int], any_case: bool = True) -> Steps:
    return [Step(Op.WORD, field, style=any_case, words=words)]


def _text(text: str, any_case: bool = False) -> Steps:
    if any_case and text.lower() != text.upper():
        return _word(Field.NOTHING, {text: 0})
    return [Step(Op.CHARACTER, least=byte) for byte in text.encode(errors="replace")]


def _number(field: Field, least: int, most: int, style: Style = Style.UNSIGNED) -> Steps:
    return [Step(Op.NUMBER, field, least, most, style)]


def _either(first: Steps, *others: Steps) -> Steps:
    """The first that fits. What follows never makes it try another."""
    if not others:
        return first
    rest = _either(*others)
    return [Step(Op.ATTEMPT, most=len(first), extra=len(first) + len(rest)), *first, *rest]


def _optional(steps: Steps) -> Steps:
    return _either(steps, [])


def _in_turn(*sections: Steps) -> Steps:
    """Each is optional, and can only come after the one before."""
    return _optional(sections[0] + _in_turn(*sections[1:])) if sections else []


def _offset(form: OffsetForm) -> Steps:
    hours = _word(Field.OFFSET_SIGN, {"+": 1, "-": -1}) + _number(Field.OFFSET_HOUR, form.hour_digits, 2)
    sections = [hours, *(_text(form.separator) + _number(field, 2, 2) for field in OFFSET_FIELDS[1 : form.most])]
    required = [step for section in sections[: form.least] for step in section]
    steps = _text(form.prefix) + required + _in_turn(*sections[form.least :])
    return _either(steps, _word(Field.OFFSET_SIGN, {form.zero: 1})) if form.zero else steps


def _names(field: Field, names: Sequence[str], short: bool, long: bool) -> Steps:
    forms = ([slice(3)] if short else []) + ([slice(None)] if long else [])
    return _word(field, {name[form]: number for number, name in enumerate(names, 1) for form in forms})


# Casts


def _cast_zone() -> Steps:
    sign, end = _word(Field.OFFSET_SIGN, {"+": 1, "-": -1}), [Step(Op.BLANKS, style=True), Step(Op.END)]
    short = sign + _number(Field.OFFSET_HOUR, 1, 2) + _optional(_text(":") + _number(Field.OFFSET_MINUTE, 1, 2))
    forms = [short, _offset(OffsetForm(2, 3, "")), _offset(OffsetForm(3, 3, ":", hour_digits=1))]
    offset = _either(*(form + end for form in forms))
    return _either(
        offset,
        _word(Field.OFFSET_SIGN, {"Z": 1, **UNIVERSAL}, any_case=False) + end,
        _word(Field.NOTHING, UNIVERSAL, any_case=False) + offset,
        _word(Field.ZONE, {name: number for number, name in enumerate(zone_names())}, any_case=False),
    )


@functools.cache
def cast_reader(only_date: bool, takes_lone_time: bool) -> Reader:
    blanks, end = [Step(Op.BLANKS, style=True)], [Step(Op.END)]
    year = _number(Field.YEAR, 4, 7 if only_date else 6, Style.EITHER_SIGN)
    month, day = (_text("-") + _number(field, 1, 2) for field in (Field.MONTH, Field.DAY))
    divider = _word(Field.NOTHING, {" ": 0, "T": 0}, any_case=False)
    if only_date:
        steps = year + _in_turn(month, day, [*divider, Step(Op.ANYTHING)])
        return _reader(blanks + steps + blanks + end, takes_usual=True)
    hour, minute = _number(Field.HOUR, 1, 2), _text(":") + _number(Field.MINUTE, 1, 2)
    fraction = _optional([*_text("."), Step(Op.FRACTION, most=1 << 30)])
    second = _text(":") + _number(Field.SECOND, 1, 2) + fraction + blanks + _either(end, _cast_zone())
    steps = blanks + year + _in_turn(month, day, divider + hour, minute, second)
    if takes_lone_time:
        marked = _word(Field.UNDATED, {"T": 1}, any_case=False) + hour + _in_turn(minute, second)
        unmarked = blanks + _word(Field.UNDATED, {"": 1}) + hour + minute + _optional(second)
        steps = _either(steps, marked, unmarked)
    return _reader(steps + blanks + end, takes_usual=True)


# DateTimeFormatter's patterns


def _zone(part: Part) -> Steps:
    places = {name: number for number, name in enumerate(zone_names())}
    known = {name: places[name] for name in zones.regions()}
    if part.text == "z":
        known |= {name.long if part.width == 4 else name.short: places[name.region] for name in zones.NAMES}
    offset = _offset(OffsetForm(2, 3, ":"))
    return _either(
        _optional(_word(Field.NOTHING, UNIVERSAL)) + offset,
        _word(Field.OFFSET_SIGN, UNIVERSAL),
        _word(Field.ZONE, known),
        _word(Field.OFFSET_SIGN, {"Z": 1}),
    )


def _numbered_field(letter: str, width: int) -> Steps:
    if letter == "S":
        return [Step(Op.FRACTION, least=1, most=width)]
    if letter == "y" and width == 2:
        return _number(Field.SHORT_YEAR, 2, 2)
    if letter == "y" or width == 1:
        return _number(NUMBERED[letter], width, MAX_DIGITS, Style.MINUS if width < 4 else Style.PLUS_IF_WIDE)
    return _number(NUMBERED[letter], width, 3 if letter == "D" else width)


def _is_number(part: Part) -> bool:
    return bool(part.width) and part.text in NUMBERED and (part.text not in "ML" or part.width < 3)


def _field(part: Part) -> Steps:
    letter, width = part
    if _is_number(part):
        return _numbered_field(letter, width)
    if letter in "ML":
        return _names(Field.MONTH, MONTHS, short=width == 3, long=width == 4)
    if letter == "G":
        return _word(Field.ERA, {name: era for era, name in enumerate(ERAS.values() if width == 4 else ERAS)})
    if letter == "a":
        return _word(Field.HALF_DAY, {"AM": 0, "PM": 1})
    return _zone(part) if letter in "zV" else _offset(offset_form(part, is_legacy=False))


def _section(parts: Iterator[Part]) -> Steps:
    """Up to a closing bracket. A number leaves digits for those of a fixed width that come right after it."""
    steps: Steps = []
    leader = None
    for part in parts:
        if part == ("]", 1):
            break
        if part == ("[", 1):
            added = _optional(_section(parts))
        else:
            added = _field(part) if part.width else _text(part.text, any_case=True)
        if not _is_number(part) or (part.text == "S" and part.width > 1):
            leader = None
        elif leader is not None and added[0].least == added[0].most:
            steps[leader] = steps[leader]._replace(extra=steps[leader].extra + added[0].most)
        else:
            if leader is not None:
                steps[leader] = steps[leader]._replace(extra=0)
            leader = len(steps)
        steps += added
    return steps


# SimpleDateFormat's patterns


def _legacy_field(part: Part, is_before_number: bool) -> Steps:
    letter, width = part
    if _is_number(part):
        style = Style.SHORT_IF_TWO if letter in "yY" and width <= 2 else Style.MINUS
        return _number(NUMBERED[letter], 1, width if is_before_number else MAX_DIGITS, style)
    if letter in "MLE":
        field, names = (Field.WEEKDAY, WEEKDAYS) if letter == "E" else (Field.MONTH, MONTHS)
        return _names(field, names, short=True, long=True)
    if letter in "zZ":
        named = {text: int(name.hours * 3600) for name in zones.NAMES for text in (name.short, name.long)}
        numeric = _offset(OffsetForm(2, 2, "")), _offset(OffsetForm(2, 2, ":", prefix="GMT", hour_digits=1))
        return _either(*numeric, _word(Field.NAMED_OFFSET, named))
    if letter in "FW":
        raise NotSupportedError(f"the letter {letter} in a pattern for parsing dates")
    return _offset(offset_form(part, is_legacy=True)) if letter == "X" else _field(Part(letter, 1))


def _legacy_reader(parts: Sequence[Part]) -> Reader:
    """Numbers have any width unless another follows at once, and text after the last field is ignored."""
    steps: Steps = []
    for part, following in zip(parts, [*parts[1:], Part("")]):
        steps += [Step(Op.BLANKS), *_legacy_field(part, _is_number(following))] if part.width else _text(part.text)
    century_start = int(dt.date.today().strftime("%Y%m%d")) - 80_00_00
    return _reader(steps or _word(Field.NOTHING, {}), century_start, is_legacy=True)


@functools.lru_cache(maxsize=256)
def pattern_reader(pattern: str, is_legacy: bool) -> Reader:
    parts = parts_of(pattern, for_reading=True, is_legacy=is_legacy)
    return _legacy_reader(parts) if is_legacy else _reader([*_section(iter(parts)), Step(Op.END)])
