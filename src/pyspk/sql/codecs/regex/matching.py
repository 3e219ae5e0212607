"""Spark's functions of regular expressions on one value, for what RE2 cannot do."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from pyspk.compiler.patterns.tree import can_be_empty
from pyspk.errors import NotSupportedError, SparkRuntimeException
from pyspk.sql.codecs.regex.parsing import parse
from pyspk.sql.codecs.regex.writing import for_regex


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    import regex

    try:
        return regex.compile(for_regex(parse(pattern)), regex.VERSION0)
    except regex.error as error:
        raise NotSupportedError(f"the regular expression {pattern!r:.300}", f"It {error.msg}.") from None


@functools.lru_cache(maxsize=256)
def _can_be_empty(pattern: str) -> bool:
    return can_be_empty(parse(pattern).tree)


def _each_match(text: str, pattern: str) -> Iterator[Any]:
    """After an empty match Java moves on, where Python would look for a longer one in the same place."""
    compiled, start = _compiled(pattern), 0
    if not _can_be_empty(pattern):
        yield from compiled.finditer(text)
        return
    while start <= len(text) and (match := compiled.search(text, start)):
        yield match
        start = match.end() + (not match[0])


def _halved(text: str, pattern: str) -> str:
    """Java holds a character beyond 16 bits as two halves. This splits those that it finds an empty match inside."""
    if text.isascii() or not _can_be_empty(pattern) or max(text) <= "\uffff":
        return text
    characters = list(text)
    taken = {place for match in _each_match(text, pattern) for place in range(*match.span())}
    for place, character in enumerate(text):
        if character > "\uffff" and place not in taken:
            high, low = divmod(ord(character) - 0x10000, 0x400)
            halves = chr(0xD800 + high) + chr(0xDC00 + low)
            seen = halves[1:] if "(?<=" in pattern else halves  # looking behind never finds the first half
            if _compiled(pattern).match(seen + text[place + 1 :], len(seen) - 1):
                characters[place] = halves
    return "".join(characters)


def _rejoined(text: str) -> str:
    """A half that is left alone becomes a question mark."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass").encode(errors="replace").decode()


def matches(text: str, pattern: str) -> bool:
    return _compiled(pattern).search(text) is not None


def _group(match: Any, index: int) -> str:
    if not 0 <= index <= match.re.groups:
        raise SparkRuntimeException.of("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX", f"the pattern has no group {index}")
    return match[index] or ""


def extract(text: str, pattern: str, index: int) -> str:
    return _group(match, index) if (match := _compiled(pattern).search(text)) else ""


def extract_all(text: str, pattern: str, index: int) -> list[str]:
    return [_rejoined(_group(match, index)) for match in _each_match(_halved(text, pattern), pattern)]


def position(text: str, pattern: str) -> int:
    return match.start() + 1 if (match := _compiled(pattern).search(text)) else 0


@functools.lru_cache(maxsize=256)
def replacement_parts(pattern: str, replacement: str) -> list[str | int]:
    """Texts, and numbers of groups. A number takes as many digits as still name a group."""
    _, groups, names = parse(pattern)
    found: list[str | int] = []
    for token in re.findall(r"\\.|\$[0-9]+|\$\{[a-zA-Z0-9]+\}|[^\\$]+|.", replacement, re.DOTALL):
        if token[0] not in "\\$" or (token[0] == "\\" and token[1:]):
            found.append(token.removeprefix("\\"))
        elif token[2:-1] in names:
            found.append(names[token[2:-1]])
        elif token[1:].isdigit() and int(token[1]) <= groups:
            end = 2
            while end < len(token) and int(token[1 : end + 1]) <= groups:
                end += 1
            found += [int(token[1:end]), token[end:]]
        else:
            raise SparkRuntimeException.of(
                "INVALID_REGEXP_REPLACE",
                f"In the replacement {replacement!r}, {token} stands for no group of "
                f"{pattern!r}. A plain $ or \\ needs a \\ before it.",
            )
    return found


def replace(text: str, pattern: str, replacement: str, start: int) -> str:
    if start > max(len(text), 1):
        return text
    pieces, text, done = [text[: start - 1]], _halved(text[start - 1 :], pattern), 0
    for match in _each_match(text, pattern):
        pieces.append(text[done : match.start()])
        pieces += [p if isinstance(p, str) else match[p] or "" for p in replacement_parts(pattern, replacement)]
        done = match.end()
    return _rejoined("".join(pieces) + text[done:])


def split(text: str, pattern: str, limit: int, truncates: bool = False) -> list[str]:
    if not pattern and text:
        if not 0 < limit < len(text):
            return list(text)
        return list(text[:limit]) if truncates else [*text[: limit - 1], text[limit - 1 :]]
    pieces: list[str] = []
    text, start = _halved(text, pattern), 0
    for match in _each_match(text, pattern):
        if len(pieces) + 1 == limit:
            break
        if match.end():
            pieces.append(text[start : match.start()])
            start = match.end()
    return [_rejoined(piece) for piece in (*pieces, text[start:])]
