"""A statement's result as spark-sql prints it, which is in Hive's notation."""

import datetime as dt
import re
from collections.abc import Iterator
from typing import Any

from pyspk import settings
from pyspk.sql import types as t
from pyspk.sql.api.dataframe import DataFrame
from pyspk.sql.types import values

DESCRIPTION_COLUMNS, DESCRIPTION_WIDTH = ["col_name", "data_type", "comment"], 20
ROWS_AT_ONCE = 10_000


def lines(statement: str, frame: DataFrame) -> Iterator[str]:
    if re.match(r"(?i)show\s+(tables|views)\b", statement):
        frame = frame.select(frame.columns[1])
    is_description = frame.columns == DESCRIPTION_COLUMNS and statement.lower().startswith("desc")
    zone, types = values.time_zone(frame._state.zone), [field.dataType for field in frame.schema]
    batch = frame._batch()
    if frame.columns and frame._state.setting(settings.PRINT_HEADER):
        yield "\t".join(frame.columns)
    for start in range(0, batch.num_rows, ROWS_AT_ONCE):
        for row in zip(*(column.to_pylist() for column in batch.slice(start, ROWS_AT_ONCE).columns)):
            if is_description:
                yield "\t".join((cell or "").ljust(DESCRIPTION_WIDTH) for cell in row)
            else:
                yield "\t".join(_text(value, data_type, zone) for value, data_type in zip(row, types))


def _text(value: Any, data_type: t.DataType, zone: dt.tzinfo) -> str:
    def inner(item: Any, item_type: t.DataType) -> str:
        if item is None:
            return "null"
        return f'"{item}"' if isinstance(item, str) else _text(item, item_type, zone)

    if value is None:
        return "NULL"
    match data_type:
        case t.ArrayType(elementType=element):
            return f"[{','.join(inner(item, element) for item in value)}]"
        case t.MapType(keyType=key_type, valueType=value_type):
            entries = sorted(f"{inner(key, key_type)}:{inner(item, value_type)}" for key, item in value)
            return "{" + ",".join(entries) + "}"
        case t.StructType():
            fields = (f'"{field.name}":{inner(item, field.dataType)}' for item, field in zip(value.values(), data_type))
            return "{" + ",".join(fields) + "}"
        case t.YearMonthIntervalType():
            return values.as_text(value, t.YearMonthIntervalType(), zone).split("'")[1]
        case t.DayTimeIntervalType():
            whole, _, fraction = values.as_text(value, t.DayTimeIntervalType(), zone).split("'")[1].partition(".")
            return f"{whole}.{fraction:0<9}"
    return values.as_text(value, data_type, zone)
