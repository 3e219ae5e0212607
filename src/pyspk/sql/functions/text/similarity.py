"""How alike two texts are, in spelling or in sound."""

import functools
import string

from pyspk._native.sql import text as native
from pyspk.sql import types as t
from pyspk.sql.functions.native_first import native_first
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import call, in_arrow
from pyspk.sql.logical.expressions import Expr

SOUNDS = dict(zip(string.ascii_letters, "0123012-02245501262301-202" * 2))  # 0 parts equal sounds, and - does not
WINKLER_WEIGHT, WINKLER_PREFIX = 0.1, 4


@function("levenshtein")
def levenshtein(b: Binder, left: Expr, right: Expr, threshold: Expr | None = None) -> Expr:
    distance = in_arrow(native.edit_distances, t.INT, *b.texts(left, right))
    if threshold is None:
        return distance
    template = "CASE WHEN {0} <= {1} THEN {0} WHEN {0} IS NOT NULL THEN -1 END"
    return call(template, t.INT, distance, b.expect(threshold, t.INT))


def _jaro(first: str, second: str) -> float:
    reach = max(max(len(first), len(second)) // 2 - 1, 0)
    matched: dict[int, str] = {}  # by their places in the second text, in the order of the first
    for place, letter in enumerate(first):
        found = second.find(letter, max(place - reach, 0), place + reach + 1)
        while found in matched:
            found = second.find(letter, found + 1, place + reach + 1)
        if found >= 0:
            matched[found] = letter
    if not (count := len(matched)):
        return 0.0
    misplaced = sum(letter != second[place] for letter, place in zip(matched.values(), sorted(matched)))
    return (count / len(first) + count / len(second) + (count - misplaced / 2) / count) / 3


def _utf16_units(text: str) -> str:
    return text if text.isascii() else "".join(map(chr, memoryview(text.encode("utf-16-le")).cast("H")))


def _jaro_winkler(first: str, second: str) -> float:
    if first == second:
        return 1.0
    first, second = _utf16_units(first), _utf16_units(second)
    score = _jaro(first, second)
    prefix = max(size for size in range(WINKLER_PREFIX + 1) if first[:size] == second[:size])
    return score + WINKLER_WEIGHT * prefix * (1 - score)


@function("jaro_winkler_similarity")
def jaro_winkler_similarity(b: Binder, left: Expr, right: Expr) -> Expr:
    return native_first(native.jaro_winkler, _jaro_winkler, t.DOUBLE, *b.texts(left, right))


@function("soundex")
def soundex(b: Binder, col: Expr) -> Expr:
    """Text that starts with no letter stays as it is."""
    [text], sounds = b.texts(col), "".join(SOUNDS.get(chr(byte), "0") for byte in range(256)).encode()
    return call(
        "coalesce({0}, {1})", t.STRING, in_arrow(functools.partial(native.soundex, sounds), t.STRING, text), text
    )
