"""Reads the syntax of `java.util.regex.Pattern` into a tree in which no flag is left."""

import functools
import re
import sys
import unicodedata

from pyspk.compiler.patterns.tree import BackReference, Choice, Group, Node, OneOf, Parsed, Ranges, Repeat, Special
from pyspk.errors import NotSupportedError, SparkRuntimeException
from pyspk.sql.codecs.regex import characters

MAX_NESTING = 60
CONTROLS = {"a": 7, "e": 27, "f": 12, "n": 10, "r": 13, "t": 9}
LINE_ENDS = "\n\r\x85\u2028\u2029"


def _without_quotes(pattern: str) -> str:
    def escaped(token: re.Match[str]) -> str:
        return token[0] if token[1] is None else "".join(f"\\x{{{ord(each):x}}}" for each in token[1])

    return re.sub(r"\\Q(.*?)(?:\\E|\Z)|\\.", escaped, pattern, flags=re.DOTALL)


class _Parser:
    def __init__(self, pattern: str) -> None:
        self._written, self._text, self._at = pattern, _without_quotes(pattern), 0
        self._flags: frozenset[str] = frozenset()
        self._groups, self._depth = 0, 0
        self._names: dict[str, int] = {}

    def parse(self) -> Parsed:
        tree = self._choice()
        if self._peek():
            raise self._error("a bracket closes that was not opened")
        return Parsed(tree, self._groups, self._names)

    def _error(self, problem: str) -> SparkRuntimeException:
        return SparkRuntimeException.of(
            "INVALID_PARAMETER_VALUE.PATTERN", f"{self._written!r:.300} is not a regular expression: {problem}"
        )

    def _take(self, pattern: str) -> re.Match[str] | None:
        if match := re.compile(pattern, re.ASCII | re.DOTALL).match(self._text, self._at):
            self._at = match.end()
        return match

    def _peek(self) -> str:
        if "x" in self._flags:
            self._take(f"(?:\\s|#[^{LINE_ENDS}]*)*")
        return self._text[self._at : self._at + 1]

    def _next(self) -> str:
        found = self._peek()
        self._at += 1
        return found

    def _skips(self, text: str) -> bool:
        found = bool(self._peek()) and self._text.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def _enter(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise NotSupportedError(f"regular expressions that nest over {MAX_NESTING} deep")

    def _choice(self) -> Choice:
        options: list[list[Node]] = [[]]
        while self._peek() not in ("", ")"):
            if self._skips("|"):
                options.append([])
            elif (atom := self._atom()) is not None:
                options[-1].append(self._repeated(atom))
        return Choice(tuple(map(tuple, options)))

    def _repeated(self, atom: Node) -> Node:
        sign = self._peek()
        if sign == "{":
            if not (match := self._take(r"\{(\d{1,9})(,(\d{0,9}))?\}")):
                raise self._error("a { starts no count of repeats")
            least, most = int(match[1]), None if match[2] == "," else int(match[3] or match[1])
            if most is not None and most < least:
                raise self._error(f"{match[0]} counts backwards")
        elif sign in ("?", "*", "+"):
            least, most = {"?": (0, 1), "*": (0, None), "+": (1, None)}[self._next()]
        else:
            return atom
        if isinstance(atom, Special) and atom.kind == "R":  # repeated, it does not give back the half of \r\n
            atom = Group("?>", Choice(((atom,),)))
        return Repeat(atom, least, most, self._next() if self._peek() in ("?", "+") else "")

    def _atom(self) -> Node | None:
        """None for flags that stand alone."""
        if self._peek() == "{":  # Java lets a count repeat nothing
            return Group("?:", Choice(((),)))
        sign, unix_lines = self._next(), "d" in self._flags
        match sign:
            case "(":
                return self._group()
            case "[":
                return OneOf(self._class())
            case ".":
                excluded = "" if "s" in self._flags else "\n" if unix_lines else LINE_ENDS
                return OneOf(characters.complement(characters.spelled(excluded)))
            case "^" | "$":
                return Special(sign if "m" in self._flags else {"^": "A", "$": "Z"}[sign], unix_lines)
            case "?" | "*" | "+":
                raise self._error(f"a {sign} has nothing to repeat")
            case "\\":
                return self._escape()
        return OneOf(self._span(ord(sign), ord(sign)))

    def _group(self) -> Node | None:
        outer_flags, kind = self._flags, ""
        if match := self._take(r"\?([idmsuxUc]*)(?:-([idmsuxUc]*))?([:)])"):
            added, removed = (set((letters or "").replace("U", "Uu")) for letters in match.group(1, 2))
            self._flags, kind = (self._flags | added) - removed, "?:"
            if match[3] == ")":
                return None
        elif match := self._take(r"\?(?:<?[=!]|>)"):
            kind = match[0]
        else:
            self._groups += 1
            if match := self._take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>"):
                if match[1] in self._names:
                    raise self._error(f"two groups are named {match[1]}")
                self._names[match[1]] = self._groups
        self._enter()
        body = self._choice()
        if not self._skips(")"):
            raise self._error("a group is not closed")
        self._flags, self._depth = outer_flags, self._depth - 1
        return Group(kind, body)

    def _span(self, low: int, high: int) -> Ranges:
        ranges = ((low, high),)
        return characters.in_any_case(ranges, "u" in self._flags) if "i" in self._flags else ranges

    def _escape(self) -> Node:
        if self._take(r"b\{g\}"):
            raise NotSupportedError("\\b{g} in regular expressions")
        if match := self._take("[AbBGRXzZ]"):
            return Special(match[0], "d" in self._flags)
        if match := self._take("[1-9]"):
            number = match[0]
            while (digit := self._peek()).isdecimal() and int(number + digit) <= self._groups:
                number += self._next()
            return BackReference(int(number), "i" in self._flags)
        if match := self._take(r"k<(\w+)>"):
            if match[1] not in self._names:
                raise self._error(f"no earlier group is named {match[1]}")
            return BackReference(self._names[match[1]], "i" in self._flags)
        if (ranges := self._escaped_class()) is None:
            point = self._escaped_character()
            ranges = self._span(point, point)
        return OneOf(ranges)

    def _escaped_class(self) -> Ranges | None:
        if match := self._take("[dDsSwWhHvV]"):
            return characters.shorthand(match[0], "U" in self._flags)
        if not (match := self._take(r"([pP])(?:\{([^}]*)\}|(.))")):
            return None
        ranges = characters.named(match[2] or match[3] or "", "i" in self._flags, "U" in self._flags)
        if ranges is None:
            raise self._error(f"\\{match[0]} is no class of characters")
        return characters.complement(ranges) if match[1] == "P" else ranges

    def _escaped_character(self) -> int:
        if match := self._take(r"(?i:(?-i:u)(d[89ab][\da-f]{2})\\(?-i:u)(d[c-f][\da-f]{2}))"):
            return ord(bytes.fromhex(match[1] + match[2]).decode("utf-16-be"))
        if match := self._take(r"u([\da-fA-F]{4})|x([\da-fA-F]{2})|x\{([\da-fA-F]+)\}"):
            if (point := int("".join(match.groups("")), 16)) > sys.maxunicode:
                raise self._error(f"\\{match[0]} is past the last character")
            return point
        if match := self._take("0([0-3][0-7]{2}|[0-7]{1,2})"):
            return int(match[1], 8)
        if match := self._take("c(.)"):
            return ord(match[1]) ^ 64
        if match := self._take(r"N\{([^}]*)\}"):
            try:
                return ord(unicodedata.lookup(match[1].strip()))
            except (KeyError, TypeError):
                raise self._error(f"no character is named {match[1]}") from None
        if match := self._take("[aefnrt]|[^a-zA-Z0-9]"):
            return CONTROLS.get(match[0], ord(match[0]))
        raise self._error(f"\\{self._text[self._at : self._at + 1]} means nothing here")

    def _class(self) -> Ranges:
        """Unions bind tightest, then `&&`, and `^` negates the whole."""
        self._enter()
        is_negated = bool(self._take(r"\^"))
        operands: list[list[Ranges]] = [[]]
        while not (any(operands) and self._skips("]")):
            if self._skips("&&"):
                operands.append([])
            else:
                operands[-1].append(self._class() if self._skips("[") else self._member())
        self._depth -= 1
        ranges = functools.reduce(characters.intersection, [characters.union(*each) for each in operands if each])
        return characters.complement(ranges) if is_negated else ranges

    def _member(self) -> Ranges:
        start = self._at
        if self._skips("\\") and (ranges := self._escaped_class()) is not None:
            return ranges
        self._at = start
        low = high = self._class_character()
        if self._peek() == "-" and self._take(r"-(?![\[\]])"):
            high = self._class_character()
            if high < low:
                raise self._error("a range of characters runs backwards")
        return self._span(low, high)

    def _class_character(self) -> int:
        if not (sign := self._next()):
            raise self._error("a class of characters is not closed")
        return self._escaped_character() if sign == "\\" else ord(sign)


@functools.lru_cache(maxsize=256)
def parse(pattern: str) -> Parsed:
    return _Parser(pattern).parse()
