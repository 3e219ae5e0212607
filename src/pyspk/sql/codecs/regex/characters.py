"""Sets of characters as sorted ranges of code points, so that no engine's own idea of a class or of case matters."""

import bisect
import functools
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterable

from pyspk.compiler.patterns.tree import Ranges

EVERYTHING: Ranges = ((0, sys.maxunicode),)
LAST_CASED = 0x1E943
ASCII_CLASSES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "ASCII": "\0-\x7f",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Punct": "!-/:-@[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "Blank": " \t",
    "Cntrl": "\0-\x1f\x7f",
    "XDigit": "0-9a-fA-F",
    "Space": " \t-\r",
    "L1": "\0-\xff",
    "all": "\0-\U0010ffff",
}
# These three tables give the inside of a class for the `regex` package. The first is by upper-case name.
UNICODE_CLASSES = {
    name: members
    for names, members in {
        "ALPHA ALPHABETIC": r"\p{Alphabetic}",
        "LOWER LOWERCASE": r"\p{Lowercase}",
        "UPPER UPPERCASE": r"\p{Uppercase}",
        "TITLECASE": r"\p{Lt}",
        "LETTER": r"\p{L}",
        "IDEOGRAPHIC": r"\p{Ideographic}",
        "DIGIT": r"\p{Nd}",
        "ALNUM": r"\p{Alphabetic}\p{Nd}",
        "PUNCT PUNCTUATION": r"\p{P}",
        "CNTRL CONTROL": r"\p{Cc}",
        "SPACE WHITESPACE WHITE_SPACE": r"\p{White_Space}",
        "BLANK": r"\p{Zs}\t",
        "XDIGIT HEXDIGIT HEX_DIGIT": r"\p{Nd}\p{Hex_Digit}",
        "GRAPH": r"^\p{Z}\p{Cc}\p{Cs}\p{Cn}",
        "PRINT": r"^\p{Zl}\p{Zp}\p{Cc}\p{Cs}\p{Cn}",
        "ASSIGNED": r"\P{Cn}",
        "JOINCONTROL JOIN_CONTROL": r"\u200c\u200d",
        "NONCHARACTERCODEPOINT NONCHARACTER_CODE_POINT": r"\p{Noncharacter_Code_Point}",
        "WORD": r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\u200c\u200d",
    }.items()
    for name in names.split()
}
JAVA_CLASSES = {
    "LC": r"\p{Lu}\p{Ll}\p{Lt}",
    "LD": r"\p{L}\p{Nd}",
    "javaLowerCase": r"\p{Lowercase}",
    "javaUpperCase": r"\p{Uppercase}",
    "javaTitleCase": r"\p{Lt}",
    "javaAlphabetic": r"\p{Alphabetic}",
    "javaIdeographic": r"\p{Ideographic}",
    "javaDigit": r"\p{Nd}",
    "javaDefined": r"\P{Cn}",
    "javaLetter": r"\p{L}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaSpaceChar": r"\p{Z}",
    "javaWhitespace": r"\t-\r\x1c- \u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000",
    "javaISOControl": r"\p{Cc}",
    "javaMirrored": r"\p{Bidi_Mirrored}",
    "javaIdentifierIgnorable": r"\0-\x08\x0e-\x1b\x7f-\x9f\p{Cf}",
    "javaJavaIdentifierStart": r"\p{L}\p{Nl}\p{Sc}\p{Pc}",
    "javaJavaIdentifierPart": r"\p{L}\p{Nl}\p{Sc}\p{Pc}\p{Nd}\p{Mc}\p{Mn}\0-\x08\x0e-\x1b\x7f-\x9f\p{Cf}",
    "javaUnicodeIdentifierStart": r"\p{ID_Start}\u2e2f",
    "javaUnicodeIdentifierPart": r"\p{ID_Continue}\u2e2f\0-\x08\x0e-\x1b\x7f-\x9f\p{Cf}",
}
WITHOUT_CASE = {
    **dict.fromkeys((r"\p{Lu}", r"\p{Ll}", r"\p{Lt}"), r"\p{Lu}\p{Ll}\p{Lt}"),
    **dict.fromkeys((r"\p{Lowercase}", r"\p{Uppercase}"), r"\p{Lowercase}\p{Uppercase}\p{Lt}"),
}
SHORTHANDS = {  # for ASCII, and the name of the class under the flag U
    "d": ("0-9", "DIGIT"),
    "s": (" \t-\r", "SPACE"),
    "w": ("a-zA-Z0-9_", "WORD"),
    "h": (" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000", None),
    "v": ("\n-\r\x85\u2028\u2029", None),
}


def union(*sets: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(itertools.chain(*sets)):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return tuple(merged)


def complement(ranges: Ranges) -> Ranges:
    starts = [0, *(high + 1 for _, high in ranges)]
    ends = [*(low - 1 for low, _ in ranges), sys.maxunicode]
    return tuple((low, high) for low, high in zip(starts, ends) if low <= high)


def intersection(first: Ranges, second: Ranges) -> Ranges:
    return complement(union(complement(first), complement(second)))


def spelled(members: str) -> Ranges:
    """From text such as `a-z_`."""
    return union((ord(part[0]), ord(part[-1])) for part in re.findall(".-.|.", members, re.DOTALL))


def _folded(letter: str) -> str:
    """As Java compares, by mappings that keep to one character."""
    upper = next((each for each in (letter.upper(), letter.title()) if len(each) == 1), letter)
    return upper.lower()[0]


@functools.cache
def _case_partners(unicode: bool) -> tuple[list[int], dict[int, list[int]]]:
    families = defaultdict(list)
    for point in range(LAST_CASED + 1 if unicode else 128):
        families[_folded(chr(point))].append(point)
    partners = {point: family for family in families.values() if len(family) > 1 for point in family}
    return sorted(partners), partners


def in_any_case(ranges: Ranges, unicode: bool) -> Ranges:
    points, partners = _case_partners(unicode)
    cased = (p for low, high in ranges for p in points[bisect.bisect_left(points, low) : bisect.bisect(points, high)])
    return union(ranges, ((partner, partner) for point in cased for partner in partners[point]))


@functools.cache
def _from_unicode(members: str) -> Ranges | None:
    import numpy as np
    import regex

    try:
        run = regex.compile(f"[{members}]+")
    except regex.error:
        return None
    everything = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return tuple((match.start(), match.end() - 1) for match in run.finditer(everything))


def shorthand(letter: str, unicode: bool) -> Ranges:
    """What `\\d` and its like stand for. A capital means the others."""
    members, name = SHORTHANDS[letter.lower()]
    ranges = (unicode and name and _from_unicode(UNICODE_CLASSES[name])) or spelled(members)
    return complement(ranges) if letter.isupper() else ranges


def _category(name: str) -> str | None:
    return rf"\p{{{name}}}" if re.fullmatch("[LMNPSZC][a-z]?", name) else JAVA_CLASSES.get(name)


def _members(name: str, unicode: bool) -> str | None:
    key, is_keyed, value = name.partition("=")
    if is_keyed and key.lower() in ("gc", "general_category"):
        return _category(value)
    if is_keyed:
        return rf"\p{{{name}}}" if key.lower() in ("sc", "script", "blk", "block") else None
    if name.startswith("In"):
        return rf"\p{{block={name[2:]}}}"
    if name.startswith("Is"):
        return UNICODE_CLASSES.get(name[2:].upper()) or _category(name[2:]) or rf"\p{{script={name[2:]}}}"
    if unicode and name.upper() in UNICODE_CLASSES.keys() & map(str.upper, ASCII_CLASSES):
        return UNICODE_CLASSES[name.upper()]
    return _category(name)


def named(name: str, ignores_case: bool, unicode: bool) -> Ranges | None:
    """What `\\p{name}` stands for, if anything."""
    if not re.fullmatch(r"[\w =-]+", name):
        return None
    members = _members(name, unicode)
    if members and (found := _from_unicode(WITHOUT_CASE.get(members, members) if ignores_case else members)):
        return found
    if (members := ASCII_CLASSES.get(name.removeprefix("Is"))) is None:
        return None
    return in_any_case(spelled(members), False) if ignores_case else spelled(members)
