"""The schema that Spark infers for JSON."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from pyspk._native.json.shapes import Kind, Shape, Surveyor
from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.codecs.json.options import Spelling
from pyspk.sql.types.coercion import MAX_PRECISION, as_decimal

MAX_DEPTH = 60  # Arrow passes no deeper type between libraries
PLAIN_KINDS = {Kind.BOOLEAN: t.BOOLEAN, Kind.LONG: t.LONG, Kind.DOUBLE: t.DOUBLE}


class Inference:
    def __init__(self, spelling: Spelling) -> None:
        options, self._spelling = spelling.options, spelling
        self._drops_nulls = options.flag("dropFieldIfAllNull")
        wishes = [options.flag(name) for name in ("primitivesAsString", "prefersDecimal", "inferTimestamp")]
        self._surveyor = Surveyor(spelling.tokens(), *wishes)

    def type_of_text(self, text: str) -> t.DataType | None:
        """None if it is malformed."""
        shape = self._surveyor.shape_of(text.encode(errors="replace"))
        return None if shape is None else self._type_of(shape, 0)

    def with_records(self, known: t.DataType, texts: Any, for_malformed: Callable[[], t.DataType]) -> t.DataType:
        """A struct, or the null type, widened to hold these records too."""
        at_once = self.widest(self._record_types(texts, for_malformed), known)
        if not self._has_twins(at_once):
            return at_once
        for index in range(len(texts)):  # whether names that differ in case are merged depends on the records' order
            known = self.widest(self._record_types(texts.slice(index, 1), for_malformed), known)
            if self._has_twins(known):
                return at_once
        return known

    def _has_twins(self, found: t.DataType) -> bool:
        return repeated_name(found, self._spelling.conf.case_sensitive) is not None

    def _record_types(self, texts: Any, for_malformed: Callable[[], t.DataType]) -> Iterator[t.DataType]:
        has_malformed = False
        for shape in self._surveyor.survey(texts):
            found = None if shape is None else self._type_of(shape, 0)
            while isinstance(found, t.ArrayType):
                found = found.elementType
            if isinstance(found, t.StructType | t.NullType):
                yield found
            elif not has_malformed:
                has_malformed = True
                yield for_malformed()

    def _type_of(self, shape: Shape, depth: int) -> t.DataType:
        if depth > MAX_DEPTH:
            raise NotSupportedError(f"inferring a schema nested over {MAX_DEPTH} deep", "Give a schema.")
        if shape.kinds & Kind.NEGATIVE_SCALE:
            raise AnalysisException.of(
                "NEGATIVE_SCALE_DISALLOWED", "prefersDecimal has no type for a number such as 1e2."
            )
        found: list[t.DataType] = [plain for kind, plain in PLAIN_KINDS.items() if shape.kinds & kind]
        if shape.kinds & Kind.DECIMAL:
            found.append(_decimal(shape.whole_digits, shape.scale))
        if shape.kinds & Kind.TEXT:
            found.append(self._type_of_texts(shape.texts))
        if shape.kinds & Kind.ARRAY:
            found.append(t.ArrayType(self._type_of(shape.items, depth + 1)))
        if shape.kinds & Kind.OBJECT:
            fields = [t.StructField(name, self._type_of(member, depth + 1)) for name, member in shape.fields()]
            found.append(sorted_struct(fields))
        return self.widest(found)

    def _type_of_texts(self, texts: set[bytes] | None) -> t.DataType:
        found = self._spelling.timestamp_type_of(pa.array(texts, pa.string())) if texts else None
        return found or t.STRING

    def widest(self, types: Iterable[t.DataType], start: t.DataType = t.NULL) -> t.DataType:
        return functools.reduce(self.widened, types, start)

    def widened(self, first: t.DataType, second: t.DataType) -> t.DataType:
        """A type that holds both. Strings hold anything."""
        if isinstance(first, t.StructType) and isinstance(second, t.StructType):
            return self._merged(first, second)
        if isinstance(first, t.ArrayType) and isinstance(second, t.ArrayType):
            return t.ArrayType(self.widened(first.elementType, second.elementType))
        if first == second or t.NULL in (first, second):
            return first if second == t.NULL else second
        if {first, second} == {t.TIMESTAMP, t.TIMESTAMP_NTZ}:
            return t.TIMESTAMP
        are_numbers = isinstance(first, t.NumericType) and isinstance(second, t.NumericType)
        return widened_number(first, second) if are_numbers else t.STRING

    def _merged(self, first: t.StructType, second: t.StructType) -> t.StructType:
        """A name that one struct has twice stays two fields."""
        is_renamed = not self._spelling.conf.case_sensitive and _differ_in_case_only(first, second)
        found: dict[tuple[str, int], t.DataType] = {}
        for names, struct in ((first.names, first), (first.names if is_renamed else second.names, second)):
            counts = collections.Counter[str]()
            for name, field in zip(names, struct):
                counts[name] += 1
                found[name, counts[name]] = self.widened(found.get((name, counts[name]), t.NULL), field.dataType)
        return sorted_struct(t.StructField(name, data_type) for (name, _), data_type in found.items())

    def settled(self, found: t.DataType) -> t.DataType | None:
        return settled(found, None if self._drops_nulls else t.STRING)


def settled(found: t.DataType, for_nulls: t.DataType | None = t.STRING) -> t.DataType | None:
    """With a type for what was always null, and without empty structs. None if nothing is left."""
    if isinstance(found, t.ArrayType):
        element = settled(found.elementType, for_nulls)
        return None if element is None else t.ArrayType(element)
    if isinstance(found, t.StructType):
        fields = [(field.name, settled(field.dataType, for_nulls)) for field in found if field.name]
        kept = [t.StructField(name, data_type) for name, data_type in fields if data_type is not None]
        return t.StructType(kept) if kept else None
    return for_nulls if found == t.NULL else found


def _decimal(whole_digits: int, scale: int) -> t.DataType:
    return t.DOUBLE if whole_digits + scale > MAX_PRECISION else t.DecimalType(whole_digits + scale, scale)


def sorted_struct(fields: Iterable[t.StructField]) -> t.StructType:
    return t.StructType(sorted(fields, key=lambda field: field.name.encode("utf-16-be")))


def widened_number(first: t.DataType, second: t.DataType) -> t.DataType:
    if t.DOUBLE in (first, second):
        return t.DOUBLE
    both = as_decimal(first), as_decimal(second)
    return _decimal(max(each.precision - each.scale for each in both), max(each.scale for each in both))


def _differ_in_case_only(first: t.DataType, second: t.DataType) -> bool:
    """Or else in ways that need no value to become a string."""
    if first == second or t.NULL in (first, second):
        return True
    if isinstance(first, t.StructType) and isinstance(second, t.StructType):
        if [name.lower() for name in first.names] != [name.lower() for name in second.names]:
            return False
    elif not (isinstance(first, t.ArrayType) and isinstance(second, t.ArrayType)):
        return first in (t.LONG, t.DOUBLE) and second in (t.LONG, t.DOUBLE)
    return all(map(_differ_in_case_only, t.parts_of(first), t.parts_of(second)))


def repeated_name(of: t.DataType, case_sensitive: bool) -> str | None:
    """One that a struct has twice, at any depth."""
    names = of.names if isinstance(of, t.StructType) else []
    counts = collections.Counter(names if case_sensitive else map(str.lower, names))
    repeated = (name for name, count in counts.items() if count > 1)
    deeper = (name for part in t.parts_of(of) if (name := repeated_name(part, case_sensitive)) is not None)
    return next(itertools.chain(repeated, deeper), None)
