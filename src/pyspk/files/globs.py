"""Hadoop's patterns of paths."""

import fnmatch
import re
from collections.abc import Callable

from pyspk.errors import PathError

MAX_ALTERNATIVES = 100_000  # that the braces of one pattern may stand for


def as_pattern(path: str) -> str:
    """The pattern that matches just this path."""
    return re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", path)


def unescaped(pattern: str) -> str:
    return re.sub(r"\\(.)", r"\1", pattern)


def has_wildcards(pattern: str) -> bool:
    return bool(re.search(r"[*?\[]", re.sub(r"\\.", "", pattern)))


def matcher(pattern: str) -> Callable[[str], bool]:
    """Of names."""
    options = [_for_fnmatch(option) for option in expand_braces(pattern)]
    return lambda name: any(fnmatch.fnmatchcase(name, option) for option in options)


def _for_fnmatch(pattern: str) -> str:
    """Hadoop escapes with a backslash, and negates a class with ^."""

    def translate(match: re.Match[str]) -> str:
        if match[1]:
            return f"[{match[1]}]" if match[1] in "*?[" else match[1]
        return "[!"

    return re.sub(r"\\(.)|\[\^", translate, pattern)


def split_outside_braces(text: str) -> list[str]:
    parts, depth = [""], 0
    for token in re.findall(r"\\.|.", text, re.DOTALL):
        depth += (token == "{") - (token == "}")
        if token == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def expand_braces(pattern: str) -> list[str]:
    done, pending = [], [pattern]
    while pending:
        text = pending.pop()
        innermost = re.search(r"(?<!\\)\{((?:\\.|[^{}\\])*)\}", text)
        if innermost is None:
            done.append(text)
            continue
        options = split_outside_braces(innermost[1])
        pending += [text[: innermost.start()] + option + text[innermost.end() :] for option in options]
        if len(done) + len(pending) > MAX_ALTERNATIVES:
            raise PathError(f"the pattern {pattern} stands for more than {MAX_ALTERNATIVES:,} paths")
    return done
