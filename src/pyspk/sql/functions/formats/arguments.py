"""What the functions share that parse a format held in a string, such as from_json and from_xml."""

import contextlib
import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pyspk.errors import AnalysisException, SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.codecs.options import Options
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.types import values
from pyspk.sql.types.ddl import parse_type


def text_of(b: Binder, value: Expr) -> Expr:
    """No other type is converted."""
    if value.type not in (t.STRING, t.NULL):
        raise b.wrong_type(value, "STRING")
    return b.cast(value, t.STRING)


def sample_of(b: Binder, value: Expr) -> str:
    """The constant that a schema is inferred from."""
    if (text := b.constant(text_of(b, value))) is None:
        raise b.mismatch("the text cannot be null", "UNEXPECTED_NULL")
    return str(text)


def options_of(b: Binder, given: Expr | None) -> Options:
    if given is None:
        return Options({})
    if not isinstance(given.type, t.MapType):
        raise AnalysisException.of(
            "INVALID_OPTIONS.NON_MAP_FUNCTION", f"options are given with map(), not as {given.text}"
        )
    if not {given.type.keyType, given.type.valueType} <= {t.STRING, t.NULL}:
        raise AnalysisException.of("INVALID_OPTIONS.NON_STRING_TYPE", f"the options {given.text} have to be strings")
    return Options({name: value for name, value in b.constant(given) or () if value is not None})


def type_in(text: str, timestamp: t.DataType = t.TIMESTAMP) -> t.DataType:
    """From JSON or from DDL."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return t._parse_datatype_json_value(json.loads(text))
    return parse_type(text, timestamp)


def schema_of(b: Binder, given: Expr) -> t.DataType:
    if given.type != t.STRING or given.references or (text := b.constant(given)) is None:
        raise AnalysisException.of(
            "INVALID_SCHEMA.NON_STRING_LITERAL", f"a schema is a constant string, not {given.text}"
        )
    return type_in(text, t.timestamp_type(b.conf)).toNullable()


class Faults:
    """What becomes of malformed texts, by the options mode and columnNameOfCorruptRecord."""

    def __init__(self, b: Binder, to: t.DataType, options: Options) -> None:
        if (mode := options.text("mode", "PERMISSIVE").upper()) == "DROPMALFORMED":
            raise AnalysisException.of("PARSE_MODE_UNSUPPORTED", f"{b.where} takes the modes PERMISSIVE and FAILFAST.")
        self.fails, self._to = mode == "FAILFAST", to
        self.corrupt_column = name = options.text("columnNameOfCorruptRecord", b.conf.corrupt_column)
        self._place: int | None = None
        self.parsed_type: Any = to  # what the parser has to give
        if isinstance(to, t.StructType) and name in to.names:
            if to[name].dataType != t.STRING:
                raise AnalysisException.of("INVALID_CORRUPT_RECORD_TYPE", f"the field `{name}` has to be a string")
            self._place = to.names.index(name)
            self.parsed_type = t.StructType([field for place, field in enumerate(to) if place != self._place])

    def check(self, texts: Any, are_malformed: Any) -> None:
        if self.fails and are_malformed.true_count:
            raise SparkRuntimeException.of(
                "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                f"{texts.filter(are_malformed)[0].as_py()[:200]!r} does not fit the schema, and the mode is FAILFAST.",
            )

    def structs(self, fields: list[Any], texts: Any, are_malformed: Any, are_null: Any) -> Any:
        if self._place is not None:
            fields.insert(self._place, pc.if_else(are_malformed, texts, None))
        return pa.StructArray.from_arrays(fields, fields=list(values.arrow_type(self._to)), mask=are_null)
