"""Spark's functions of regular expressions on one value, for what RE2 cannot do."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from pyspk.errors import NotSupportedError, SparkRuntimeException
from pyspk.sql.library.patterns.parsing import can_be_empty, parse
from pyspk.sql.library.patterns.writing import for_regex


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


def matches(text: str, pattern: str) -> bool:
    return _compiled(pattern).search(text) is not None


def _group(match: Any, index: int) -> str:
    if not 0 <= index <= match.re.groups:
        raise SparkRuntimeException(f"[INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX] the pattern has no group {index}")
    return match[index] or ""


def extract(text: str, pattern: str, index: int) -> str:
    return _group(match, index) if (match := _compiled(pattern).search(text)) else ""


def extract_all(text: str, pattern: str, index: int) -> list[str]:
    return [_group(match, index) for match in _each_match(text, pattern)]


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
            raise SparkRuntimeException(
                f"[INVALID_REGEXP_REPLACE] In the replacement {replacement!r}, {token} stands for no group of "
                f"{pattern!r}. A plain $ or \\ needs a \\ before it."
            )
    return found


def replace(text: str, pattern: str, replacement: str, start: int) -> str:
    if start > max(len(text), 1):
        return text
    pieces, text, done = [text[: start - 1]], text[start - 1 :], 0
    for match in _each_match(text, pattern):
        pieces.append(text[done : match.start()])
        pieces += [p if isinstance(p, str) else match[p] or "" for p in replacement_parts(pattern, replacement)]
        done = match.end()
    return "".join(pieces) + text[done:]


def split(text: str, pattern: str, limit: int) -> list[str]:
    if not pattern and text:
        return [*text[: limit - 1], text[limit - 1 :]] if 0 < limit < len(text) else list(text)
    pieces: list[str] = []
    start = 0
    for match in _each_match(text, pattern):
        if len(pieces) + 1 == limit:
            break
        if match.end():
            pieces.append(text[start : match.start()])
            start = match.end()
    return [*pieces, text[start:]]
