"""Reads SQL scripts, and cuts them into statements."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

PIECE = re.compile(
    r"""(?P<blank> \s+ | --[^\n]* ) | (?P<comment> /\* ) | (?P<end> ; )
      | [rR]'[^']*' | [rR]"[^"]*" | '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" | `[^`]*`
      | ['"`].* | \w+ | .""",
    re.DOTALL | re.VERBOSE,
)
COMMENT_MARK = re.compile(r"/\*|\*/")


class Piece(NamedTuple):
    text: str
    start: int
    line: int


class Statement(NamedTuple):
    text: str
    line: int
    is_ended: bool  # by a semicolon


def read_text(path: str) -> str:
    with open(path, "rb") as file:
        return decoded(file.read())


def decoded(content: bytes) -> str:
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return re.sub(r"\r\n?", "\n", content.decode("utf-16" if is_utf16 else "utf-8-sig"))


def _comment_end(script: str, start: int) -> int | None:
    depth = 0
    for mark in COMMENT_MARK.finditer(script, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return None


def pieces(script: str) -> Iterator[Piece]:
    """Words, quoted texts and signs, without the comments. A quote or comment that is not closed is the last piece."""
    start, line = 0, 1
    while match := PIECE.match(script, start):
        stop = _comment_end(script, start) if match["comment"] else match.end()
        if stop is None:
            yield Piece(script[start:], start, line)
            return
        if not (match["blank"] or match["comment"]):
            yield Piece(match[0], start, line)
        start, line = stop, line + script.count("\n", start, stop)


def statements(script: str) -> Iterator[Statement]:
    first, stop = None, 0
    for piece in pieces(script):
        if piece.text != ";":
            first, stop = first or piece, piece.start + len(piece.text)
        elif first:
            yield Statement(script[first.start : stop], first.line, True)
            first = None
    if first:
        yield Statement(script[first.start : stop], first.line, False)
