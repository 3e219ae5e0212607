"""Dicts and SQL's rows, whose fields are columns as long as the function names them by constants."""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from pyspk._native.column import Column, record_column
from pyspk._native.kernels.state import EvalState
from pyspk._native.records import is_row
from pyspk.compiler.emitter import Constant, Emitter, Value
from pyspk.compiler.program import Operation, Unsupported


def name_in(value: Value) -> str | None:
    return value.value if isinstance(value, Constant) and type(value.value) is str else None


def new_record(emitter: Emitter, cls: type, fields: Mapping[str, Value]) -> Value:
    return emitter.emit("record", *fields.values(), detail=(cls, tuple(fields)))


def new_dict(emitter: Emitter, keys: Sequence[Value], values: Sequence[Value]) -> Value:
    names = [name for key in keys if (name := name_in(key)) is not None]
    if len(names) < len(keys):
        raise Unsupported("makes a dict whose keys are not constant strings")
    return new_record(emitter, dict, dict(zip(names, values)))


def _fields(records: Column, of_rows: bool = True) -> dict[str, Column] | None:
    """A name that a row has twice stands for the first."""
    if records.record is None:
        return None
    cls, names, columns = records.record
    return dict(zip(names[::-1], columns[::-1])) if cls is dict or (of_rows and is_row(cls)) else None


def _field(name: str, frame: EvalState, records: Column) -> Column | None:
    return (_fields(records) or {}).get(name)


def _field_or(name: str, frame: EvalState, records: Column, default: Column) -> Column | None:
    return None if (fields := _fields(records, of_rows=False)) is None else fields.get(name, default)


def _as_dict(frame: EvalState, rows: Column) -> Column | None:
    if rows.record is None or not is_row(rows.record[0]) or len({*rows.record[1]}) < len(rows.record[1]):
        return None
    return record_column(dict, *rows.record[1:], frame.size)


def _merged(frame: EvalState, *dicts: Column) -> Column | None:
    fields: dict[str, Column] = {}
    for each in dicts:
        if each.record is None or each.record[0] is not dict:
            return None
        fields.update(zip(*each.record[1:]))
    return record_column(dict, tuple(fields), [*fields.values()], frame.size)


def _only_by_kernel(*arguments: Any) -> None:
    raise TypeError("only the real function knows")


def field(name: str) -> Operation:
    return Operation("key", operator.itemgetter(name), functools.partial(_field, name), name, picks=True)


def field_or_default(name: str) -> Operation:
    def get(table: Any, default: Any) -> Any:
        return dict.get(table, name, default)

    return Operation("get", get, functools.partial(_field_or, name), name, picks=True)


AS_DICT = Operation("asDict", _only_by_kernel, _as_dict, is_fresh=True)
MERGED = Operation("merged", lambda first, second: {**first, **second}, _merged, is_fresh=True)
