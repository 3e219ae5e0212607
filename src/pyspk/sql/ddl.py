"""Types written as text, such as `id bigint not null, tags array<string>`."""

import re

from pyspk.errors import NotSupportedError, ParseException
from pyspk.sql import types as t

MAX_DEPTH = 100
TOKEN = re.compile(r"`(?:[^`]|``)*`|'(?:[^'\\]|\\.)*'|\w+|\S")
SIMPLE: dict[str, t.DataType] = {
    **dict.fromkeys(("tinyint", "byte"), t.BYTE),
    **dict.fromkeys(("smallint", "short"), t.SHORT),
    **dict.fromkeys(("int", "integer"), t.INT),
    **dict.fromkeys(("bigint", "long"), t.LONG),
    **dict.fromkeys(("float", "real"), t.FLOAT),
    **dict.fromkeys(("timestamp", "timestamp_ltz"), t.TIMESTAMP),
    **{each.typeName(): each for each in (t.DOUBLE, t.STRING, t.BINARY, t.BOOLEAN, t.DATE, t.TIMESTAMP_NTZ, t.NULL)},
}


def parse_type(text: str) -> t.DataType:
    reader = _Reader(text)
    first, second = [*(token.lower() for token in reader.tokens[:2]), "", ""][:2]
    is_fields = (second[:1].isalpha() or second == ":") and not (first == "interval" and second not in SIMPLE)
    parsed = reader.fields(0) if is_fields else reader.data_type(0)
    reader.expect("")
    return parsed


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self.tokens, self._at = text, TOKEN.findall(text), 0

    def _next(self) -> str:
        self._at += 1
        return self.tokens[self._at - 1] if self._at <= len(self.tokens) else ""

    def _accept(self, word: str) -> bool:
        found = self._next().lower() == word
        self._at -= not found
        return found

    def _error(self, problem: str) -> ParseException:
        return ParseException(f"[PARSE_SYNTAX_ERROR] {problem} in the type {self._text!r}")

    def expect(self, word: str) -> None:
        if not self._accept(word):
            raise self._error(f"expected {word or 'the end'} at {self._next() or 'the end'!r}")

    def fields(self, depth: int) -> t.StructType:
        struct = t.StructType()
        while not struct.fields or self._accept(","):
            name = self._next()
            self._accept(":")
            data_type = self.data_type(depth + 1)
            if required := self._accept("not"):
                self.expect("null")
            metadata = {"comment": self._next()[1:-1]} if self._accept("comment") else {}
            struct.add(name[1:-1].replace("``", "`") if name[:1] == "`" else name, data_type, not required, metadata)
        return struct

    def data_type(self, depth: int) -> t.DataType:
        word = self._next().lower()
        if depth > MAX_DEPTH:
            raise self._error(f"types are nested over {MAX_DEPTH} deep")
        if word in SIMPLE:
            return SIMPLE[word]
        if word in ("array", "map", "struct"):
            self.expect("<")
            if word == "struct" and self._accept(">"):
                return t.StructType()
            nested = self.fields(depth) if word == "struct" else self.data_type(depth + 1)
            if word == "map":
                self.expect(",")
                nested = t.MapType(nested, self.data_type(depth + 1))
            self.expect(">")
            return t.ArrayType(nested) if word == "array" else nested
        sizes = self._sizes()
        if word in ("decimal", "dec", "numeric") and len(sizes) <= 2 and sizes[1:] <= sizes[:1] <= [38]:
            return t.DecimalType(*sizes)
        if word in ("char", "varchar") and len(sizes) == 1:
            return (t.CharType if word == "char" else t.VarcharType)(sizes[0])
        if word in ("variant", "time", "geometry", "geography"):
            raise NotSupportedError(f"the {word} type")
        if word == "interval":
            return self._interval()
        raise ParseException(f"[UNSUPPORTED_DATATYPE] there is no type {word or 'named'} in {self._text!r}")

    def _sizes(self) -> list[int]:
        sizes: list[int] = []
        while self._accept("," if sizes else "("):
            if not (size := self._next()).isdecimal():
                raise self._error(f"expected a number at {size!r}")
            sizes.append(int(size))
        if sizes:
            self.expect(")")
        return sizes

    def _interval(self) -> t.DataType:
        for cls in (t.DayTimeIntervalType, t.YearMonthIntervalType):
            for start, unit in enumerate(cls._units):
                if self._accept(unit):
                    end = self._next().lower() if self._accept("to") else unit
                    if end not in cls._units[start:]:
                        raise self._error(f"no interval goes from {unit} to {end}")
                    return cls(start, cls._units.index(end))
        return t.CalendarIntervalType()
