"""What Spark takes from Java and has to be matched bit for bit: hashes, random numbers and regular expressions."""

import functools
import math
import re
import struct
import warnings
from collections.abc import Sequence

from pyspk.errors import NotSupportedError, SparkRuntimeException

LOW_32, LOW_64 = 2**32 - 1, 2**64 - 1
CLASSES = {"Alpha": "a-zA-Z", "Digit": "0-9", "Alnum": "a-zA-Z0-9", "Lower": "a-z", "Upper": "A-Z", "Space": r"\s"}
CLASSES |= {"Punct": r"!-/:-@\[-`{-~", "ASCII": r"\x00-\x7f", "Blank": r" \t", "XDigit": "0-9a-fA-F"}
GENERAL_CATEGORY = re.compile(r"[LMNPSZC][a-z]?")


def _murmur_words(words: Sequence[int], size: int, seed: int) -> int:
    state = seed & LOW_32
    for word in words:
        word = word * 0xCC9E2D51 & LOW_32
        state ^= (word << 15 | word >> 17) * 0x1B873593 & LOW_32
        state = ((state << 13 | state >> 19) * 5 + 0xE6546B64) & LOW_32
    state ^= size
    state = (state ^ state >> 16) * 0x85EBCA6B & LOW_32
    state = (state ^ state >> 13) * 0xC2B2AE35 & LOW_32
    return state ^ state >> 16


class XorShift:
    """Spark's generator behind `rand`, `randn` and sampling."""

    def __init__(self, seed: int) -> None:
        words = struct.unpack("<2I", struct.pack(">Q", seed & LOW_64))
        low = _murmur_words(words, 8, 0x3C074A61)
        self._state = _murmur_words(words, 8, low) << 32 | low
        self._spare: float | None = None

    def uniforms(self, count: int) -> list[float]:
        state, drawn = self._state, []
        for _ in range(count):
            bits = 0
            for width in (26, 27):
                state ^= state << 21 & LOW_64
                state ^= state >> 35
                state ^= state << 4 & LOW_64
                bits = bits << width | state & (1 << width) - 1
            drawn.append(bits * 2.0**-53)
        self._state = state
        return drawn

    def normal(self) -> float:
        """By the polar method, which makes two at a time."""
        if self._spare is not None:
            spare, self._spare = self._spare, None
            return spare
        while True:
            x, y = (2 * uniform - 1 for uniform in self.uniforms(2))
            if 0 < (square := x * x + y * y) < 1:
                scale = math.sqrt(-2 * math.log(square) / square)
                self._spare = y * scale
                return x * scale


def translate_regex(pattern: str, for_re2: bool) -> str | None:
    """Java's pattern for Python's `re`, or for RE2; None if RE2 cannot mean the same."""
    pieces, in_class = [], False
    for token in re.findall(
        r"\\Q.*?(?:\\E|$)|\\[pP]\{\w+\}|\\k<\w+>|\\u....|\\.|\(\?<?[=!>]|\(\?<|\[\^?\]?|[*+?}]\+|&&|.",
        pattern,
        re.DOTALL,
    ):
        if in_class and (token[0] == "[" or token == "&&"):
            raise NotSupportedError("unions and intersections of character classes in regular expressions")
        if for_re2 and not in_class and re.fullmatch(r"\\[1-9ZGRhH]|\\k.*|\(\?<?[=!>]|[*+?}]\+", token):
            return None
        piece = token
        if token.startswith("\\Q"):
            piece = "".join(
                f"\\{c}" if c.isascii() and not c.isalnum() and c > " " else c for c in token[2:].removesuffix("\\E")
            )
        elif token.startswith(("\\p{", "\\P{")):
            if token[3:-1] in CLASSES and (token[1] == "p" or not in_class):
                piece = CLASSES[token[3:-1]] if in_class else f"[{'^' * (token[1] == 'P')}{CLASSES[token[3:-1]]}]"
            elif not for_re2 or not GENERAL_CATEGORY.fullmatch(token[3:-1]):
                raise NotSupportedError(f"{token} in this regular expression")
        elif token.startswith("\\k<"):
            piece = f"(?P={token[3:-1]})"
        elif token.startswith("\\u") and for_re2:
            piece = f"\\x{{{token[2:]}}}"
        elif not in_class:
            piece = {"(?<": "(?P<", ".": "." if "(?s" in pattern else "[^\n\r\x85\u2028\u2029]"}.get(token, token)
            piece = piece if for_re2 else {"\\z": "\\Z", "\\Z": "(?=\n?\\Z)"}.get(token, piece)
        in_class = token[0] == "[" or (in_class and token != "]")
        pieces.append(piece)
    return "".join(pieces)


@functools.lru_cache(maxsize=256)
def regex(pattern: str) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(translate_regex(pattern, for_re2=False) or "", re.ASCII)
    except re.error as error:
        raise SparkRuntimeException(
            f"[INVALID_PARAMETER_VALUE.PATTERN] {pattern!r} is not a regular expression: {error}"
        ) from None


def matches(text: str, pattern: str) -> bool:
    return regex(pattern).search(text) is not None


def _group(match: re.Match[str], index: int) -> str:
    if not 0 <= index <= match.re.groups:
        raise SparkRuntimeException(f"[INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX] the pattern has no group {index}")
    return match[index] or ""


def extract(text: str, pattern: str, index: int) -> str:
    return _group(match, index) if (match := regex(pattern).search(text)) else ""


def extract_all(text: str, pattern: str, index: int) -> list[str]:
    return [_group(match, index) for match in regex(pattern).finditer(text)]


def replace(text: str, pattern: str, replacement: str) -> str:
    def expanded(match: re.Match[str]) -> str:
        def part(token: re.Match[str]) -> str:
            return token[1] or (match[token[3]] or "" if token[3] else _group(match, int(token[2])))

        return re.sub(r"\\(.)|\$(\d)|\$\{(\w+)\}", part, replacement)

    return regex(pattern).sub(expanded, text)


def split(text: str, pattern: str, limit: int) -> list[str]:
    if not pattern and text:
        return [*text[: limit - 1], text[limit - 1 :]] if 0 < limit < len(text) else list(text)
    parts: list[str] = []
    start = 0
    for match in regex(pattern).finditer(text):
        if match.end() and len(parts) + 1 != limit:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]
