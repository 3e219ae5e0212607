"""Moves values between Python, Arrow and text.

Inside the engine a timestamp is UTC with no zone, an interval is a count of microseconds or months, a time of day one
of nanoseconds, a column of nulls is one of ints, and struct fields that DuckDB could not tell apart are numbered.
*Stored* values are the Python forms of these.
"""

import base64
import datetime as dt
import decimal
import functools
import re
import zoneinfo
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyarrow as pa

from pyspk._native import records
from pyspk._native.column import Column
from pyspk._native.float_text import java_text, java_texts
from pyspk._native.sql import columns as native_columns
from pyspk._native.text import decode_text
from pyspk._native.variant import building, printing
from pyspk._native.variant.decoding import Kind
from pyspk.errors import DateTimeException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.types import local_time
from pyspk.sql.types.row import fields_of

Converter = Callable[[Any], Any]

MICROSECOND, EPOCH = local_time.MICROSECOND, local_time.EPOCH
CYCLE_MICROS = local_time.CYCLE // MICROSECOND
EXACT = decimal.Context(prec=700, rounding=decimal.ROUND_HALF_UP)
SCALARS: dict[type, tuple[Any, str]] = {  # in Arrow, and in DuckDB
    t.NullType: (pa.int32(), "INTEGER"),
    t.BooleanType: (pa.bool_(), "BOOLEAN"),
    t.ByteType: (pa.int8(), "TINYINT"),
    t.ShortType: (pa.int16(), "SMALLINT"),
    t.IntegerType: (pa.int32(), "INTEGER"),
    t.LongType: (pa.int64(), "BIGINT"),
    t.FloatType: (pa.float32(), "FLOAT"),
    t.DoubleType: (pa.float64(), "DOUBLE"),
    t.StringType: (pa.string(), "VARCHAR"),
    t.BinaryType: (pa.binary(), "BLOB"),
    t.DateType: (pa.date32(), "DATE"),
    t.TimestampType: (pa.timestamp("us"), "TIMESTAMP"),
    t.TimestampNTZType: (pa.timestamp("us"), "TIMESTAMP"),
    t.TimeType: (pa.int64(), "BIGINT"),
    t.DayTimeIntervalType: (pa.int64(), "BIGINT"),
    t.YearMonthIntervalType: (pa.int32(), "INTEGER"),
    t.CalendarIntervalType: (pa.month_day_nano_interval(), "INTERVAL"),
    t.VariantType: (building.TYPE, "STRUCT(value BLOB, metadata BLOB)"),
}
NATIVE_TYPES = t.BooleanType | t.IntegralType | t.FloatType | t.DoubleType | t.StringType | t.BinaryType
MIN_NATIVE_ROWS = 32
PUBLIC_SCALARS = {
    t.NullType: pa.null(),
    t.TimestampType: pa.timestamp("us", "UTC"),
    t.TimeType: pa.time64("ns"),
    t.DayTimeIntervalType: pa.duration("us"),
    t.VariantType: pa.struct(
        [pa.field("value", pa.binary(), False), pa.field("metadata", pa.binary(), False, {"variant": "true"})]
    ),
}


def _scalar(data_type: t.DataType) -> tuple[Any, str]:
    if isinstance(data_type, t.DecimalType):
        return pa.decimal128(
            data_type.precision, data_type.scale
        ), f"DECIMAL({data_type.precision:d},{data_type.scale:d})"
    if type(data_type) not in SCALARS:
        raise NotSupportedError(f"columns of the type {data_type.simpleString()}")
    return SCALARS[type(data_type)]


def stored_names(struct_type: t.StructType) -> list[str]:
    names = struct_type.names
    are_usable = len({name.lower() for name in names}) == len(names) and all(
        name and "\0" not in name for name in names
    )
    return names if are_usable else [f"f{index}" for index in range(len(names))]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def duck_type(data_type: t.DataType) -> str:
    if isinstance(data_type, t.UserDefinedType):
        return duck_type(data_type.sqlType())
    if isinstance(data_type, t.ArrayType):
        return f"{duck_type(data_type.elementType)}[]"
    if isinstance(data_type, t.MapType):
        return f"MAP({duck_type(data_type.keyType)}, {duck_type(data_type.valueType)})"
    if isinstance(data_type, t.StructType):
        names = map(identifier, stored_names(data_type))
        fields = ", ".join(f"{name} {duck_type(field.dataType)}" for name, field in zip(names, data_type))
        return f"STRUCT({fields})" if fields else "STRUCT"
    return _scalar(data_type)[1]


def arrow_type(data_type: t.DataType, public: bool = False) -> Any:
    """Its form inside the engine, or the one that users get."""
    if isinstance(data_type, t.UserDefinedType):
        return arrow_type(data_type.sqlType(), public)
    if isinstance(data_type, t.ArrayType):
        return pa.list_(pa.field("element", arrow_type(data_type.elementType, public)))
    if isinstance(data_type, t.MapType):
        return pa.map_(arrow_type(data_type.keyType, public), arrow_type(data_type.valueType, public))
    if isinstance(data_type, t.StructType):
        names = data_type.names if public else stored_names(data_type)
        return pa.struct([(name, arrow_type(field.dataType, public)) for name, field in zip(names, data_type)])
    return (public and PUBLIC_SCALARS.get(type(data_type))) or _scalar(data_type)[0]


def is_variant(arrow: Any) -> bool:
    """By the mark that PySpark gives it."""
    if not pa.types.is_struct(arrow) or sorted(arrow.names) != ["metadata", "value"]:
        return False
    return bool((arrow.field("metadata").metadata or {}).get(b"variant") == b"true")


def spark_type(arrow: Any) -> t.DataType:
    if isinstance(arrow, pa.StructType) and is_variant(arrow):
        return t.VARIANT
    if pa.types.is_dictionary(arrow):
        return spark_type(arrow.value_type)
    if pa.types.is_map(arrow):
        return t.MapType(spark_type(arrow.key_type), spark_type(arrow.item_type))
    if pa.types.is_list(arrow) or pa.types.is_large_list(arrow) or pa.types.is_fixed_size_list(arrow):
        return t.ArrayType(spark_type(arrow.value_type))
    if isinstance(arrow, pa.Schema | pa.StructType):
        return spark_schema(arrow)
    if pa.types.is_decimal(arrow):
        return t.DecimalType(arrow.precision, arrow.scale)
    name = str(arrow).partition("[")[0].removeprefix("large_").removeprefix("fixed_size_").removesuffix("_view")
    known = {"null": t.NULL, "bool": t.BOOLEAN, "int8": t.BYTE, "int16": t.SHORT, "int32": t.INT, "int64": t.LONG}
    known |= {"uint8": t.SHORT, "uint16": t.INT, "uint32": t.LONG, "uint64": t.DecimalType(20, 0), "float": t.FLOAT}
    known |= {"double": t.DOUBLE, "string": t.STRING, "binary": t.BINARY, "date32": t.DATE, "date64": t.DATE}
    known |= {"timestamp": t.TIMESTAMP, "duration": t.DAY_TIME, "time64": t.TIME}
    if name not in known:
        raise NotSupportedError(f"the Arrow type {arrow}")
    return known[name]


def spark_schema(fields: Iterable[Any]) -> t.StructType:
    return t.StructType([t.StructField(field.name, spark_type(field.type), field.nullable) for field in fields])


def _nulls(count: int, target: Any) -> Any:
    """Arrow's own have null parts in a variant, which pyarrow 26 will not write to Parquet."""
    if not pa.types.is_struct(target) or not target.num_fields:
        return pa.nulls(count, target)
    parts = [pa.repeat(b"", count) if is_variant(target) else _nulls(count, field.type) for field in target]
    return pa.StructArray.from_arrays(parts, fields=list(target), mask=pa.repeat(True, count))


def retyped(array: Any, target: Any) -> Any:
    """An array as another Arrow type of the same meaning. Struct fields go by position."""
    if isinstance(array, pa.ChunkedArray):
        return pa.chunked_array([retyped(chunk, target) for chunk in array.chunks], target)
    if array.type == target:
        return array
    if array.null_count == len(array):
        return _nulls(len(array), target)
    if is_variant(array.type) or is_variant(target):
        # Its parts go by name, and where they are declared never null they cannot be so even within a null.
        parts = [array.field(name).cast(pa.binary()).fill_null(b"") for name in target.names]
        return pa.StructArray.from_arrays(parts, fields=list(target), mask=array.is_null())
    if pa.types.is_struct(target):
        children = [retyped(array.field(index), field.type) for index, field in enumerate(target)]
        return pa.StructArray.from_arrays(children, fields=list(target), mask=array.is_null())
    if pa.types.is_nested(target) and hasattr(array, "offsets"):
        array = pa.concat_arrays([array]) if array.offset else array
        offsets, mask = array.offsets.cast(pa.int32()), array.is_null()
        if pa.types.is_list(target):
            return pa.ListArray.from_arrays(offsets, retyped(array.values, target.value_type), target, mask=mask)
        keys, items = retyped(array.keys, target.key_type), retyped(array.items, target.item_type)
        return pa.MapArray.from_arrays(offsets, keys, items, target, mask=mask)
    if pa.types.is_time(array.type) or pa.types.is_time(target):
        return array.cast(pa.time64("ns")).cast(target, safe=False)
    if pa.types.is_duration(array.type):
        array = array.cast(pa.duration("us"), safe=False)
    return array.cast(target, safe=not pa.types.is_timestamp(target))


def batch_of(arrays: Sequence[Any], rows: int) -> Any:
    """A batch as the engine passes them. A frame with no columns has one of nulls, to keep its length."""
    arrays = arrays or [pa.nulls(rows, pa.int32())]
    return pa.RecordBatch.from_arrays(list(arrays), [f"p{index}" for index in range(len(arrays))])


def batch_schema(column_types: Sequence[t.DataType]) -> Any:
    return pa.schema([(f"p{index}", arrow_type(each)) for index, each in enumerate(column_types or [t.NULL])])


def empty_batch(column_types: Sequence[t.DataType]) -> Any:
    return pa.RecordBatch.from_pylist([], batch_schema(column_types))


SHORT_ZONES = {  # Java's own abbreviations
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
    "EST": "-05:00",
    "MST": "-07:00",
    "HST": "-10:00",
}
OFFSET_ZONE = re.compile(r"(?:UTC?|GMT)?([+-])(\d\d?)(?::?([0-5]\d|(?<=:)\d)(?::?([0-5]\d))?)?", re.ASCII)


@functools.lru_cache(maxsize=1024)
def time_zone(name: str) -> dt.tzinfo:
    name = SHORT_ZONES.get(name, name)
    if name in ("UTC", "UT", "GMT", "Z"):
        return dt.UTC
    if match := OFFSET_ZONE.fullmatch(name):
        offset = dt.timedelta(hours=int(match[2]), minutes=int(match[3] or 0), seconds=int(match[4] or 0))
        if offset <= dt.timedelta(hours=18):
            return dt.timezone(-offset if match[1] == "-" else offset)
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise DateTimeException.of("INVALID_TIMEZONE", f"there is no time zone {name!r}") from None


def _nested(data_type: t.DataType, inner: Callable[[t.DataType], Converter | None]) -> list[Converter]:
    return [skipping_none(inner(part)) for part in t.parts_of(data_type)]


def skipping_none(convert: Converter | None) -> Converter:
    return (lambda value: value) if convert is None else lambda value: None if value is None else convert(value)


def _refuse_interval(value: Any) -> Any:
    raise NotSupportedError("intervals with months as Python values, nor does PySpark", "Cast them to text or numbers.")


def loader(data_type: t.DataType) -> Converter | None:
    """From a stored value to what users get, or None if they are the same."""
    if isinstance(data_type, t.TimestampType):
        return local_time.from_utc
    if isinstance(data_type, t.DayTimeIntervalType):
        return lambda value: value * MICROSECOND
    if isinstance(data_type, t.YearMonthIntervalType | t.CalendarIntervalType):
        return _refuse_interval
    if isinstance(data_type, t.TimeType):
        return data_type.fromInternal
    if isinstance(data_type, t.VariantType):
        return lambda parts: t.VariantVal(bytearray(parts["value"]), bytearray(parts["metadata"]))  # type: ignore[arg-type]
    parts = _nested(data_type, loader)
    if isinstance(data_type, t.UserDefinedType):
        return lambda value: data_type.deserialize(parts[0](value))
    if isinstance(data_type, t.ArrayType) and loader(data_type.elementType):
        return lambda items: list(map(parts[0], items))
    if isinstance(data_type, t.MapType):
        return lambda pairs: {parts[0](key): parts[1](value) for key, value in pairs}
    if isinstance(data_type, t.StructType):
        names = data_type.names
        return lambda fields: t._create_row(names, [part(value) for part, value in zip(parts, fields.values())])
    return None


def storer(data_type: t.DataType) -> Converter | None:
    """From a user's value to one that Arrow takes for this type."""
    match data_type:
        case t.StringType():
            return lambda value: (
                value if type(value) is str else str(value).lower() if type(value) is bool else str(value)
            )
        case t.TimestampType():
            return local_time.to_utc
        case t.TimestampNTZType():
            return lambda value: value.replace(tzinfo=None)
        case t.DateType():
            return lambda value: value.date() if isinstance(value, dt.datetime) else value
        case t.DayTimeIntervalType():
            return lambda value: value // MICROSECOND
        case t.TimeType() | t.VariantType():
            return data_type.toInternal
        case t.DecimalType(scale=scale):
            return lambda value: rescaled(decimal.Decimal(value), scale) if value == value else None
    parts = _nested(data_type, storer)
    if isinstance(data_type, t.UserDefinedType):
        return lambda value: parts[0](data_type.serialize(value))
    if isinstance(data_type, t.ArrayType):
        return lambda items: list(map(parts[0], items))
    if isinstance(data_type, t.MapType):
        return lambda table: [(parts[0](key), parts[1](value)) for key, value in dict(table).items()]
    if isinstance(data_type, t.StructType):
        names = data_type.names
        return lambda row: tuple(part(value) for part, value in zip(parts, fields_of(row, names)))
    return None


def rescaled(number: decimal.Decimal, scale: int) -> decimal.Decimal:
    return number.quantize(decimal.Decimal(1).scaleb(-scale), context=EXACT)


def array_of(values: Iterable[Any], data_type: t.DataType) -> Any:
    convert = storer(data_type)
    return pa.array(
        values if convert is None else [None if v is None else convert(v) for v in values], arrow_type(data_type)
    )


def stored_values(array: Any) -> list[Any]:
    """A date or timestamp of a year that Python lacks stays a count of days or microseconds."""
    try:
        return list(array.to_pylist())
    except OverflowError:
        return list(map(_stored_value, array))


def _stored_value(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except OverflowError:
        if pa.types.is_struct(scalar.type):
            return {name: _stored_value(scalar[name]) for name in scalar}
        if pa.types.is_map(scalar.type):
            return [tuple(_stored_value(entry).values()) for entry in scalar.values]
        return stored_values(scalar.values) if pa.types.is_nested(scalar.type) else scalar.value


def is_native(data_type: t.DataType) -> bool:
    """Whether a `Column` holds its values in typed form."""
    while isinstance(data_type, t.ArrayType):
        data_type = data_type.elementType
    return isinstance(data_type, NATIVE_TYPES)


def column_of(array: Any, data_type: t.DataType) -> Column:
    return native_columns.column_of(array) if is_native(data_type) else Column(python_values(array, data_type))


def native_array(column: Column, data_type: t.DataType) -> Any:
    """None if some value needs a check or a conversion."""
    return native_columns.array_of(column, arrow_type(data_type)) if is_native(data_type) else None


def python_values(array: Any, data_type: t.DataType) -> list[Any]:
    if len(array) >= MIN_NATIVE_ROWS and isinstance(array, pa.Array) and is_native(data_type):
        return native_columns.column_of(array).tolist()
    may_be_counts = t.holds(data_type, t.TimestampType) and not t.holds(data_type, t.DateType | t.TimestampNTZType)
    convert, stored = loader(data_type), stored_values(array) if may_be_counts else array.to_pylist()
    return list(stored) if convert is None else [None if value is None else convert(value) for value in stored]


def rows_of(batch: Any, schema: t.StructType) -> list[t.Row]:
    columns = [python_values(batch.column(index), field.dataType) for index, field in enumerate(schema)]
    if not columns:
        return [t._create_row([], ()) for _ in range(batch.num_rows)]
    return records.rows_of(schema.names, columns)


def buffers_of(texts: Any) -> tuple[Any, Any]:
    """The offsets of an array's strings, and the bytes that they point into."""
    _, offsets, data = (memoryview(each or b"") for each in texts.buffers())
    return offsets[4 * texts.offset : 4 * (texts.offset + len(texts) + 1)].cast("i"), data.cast("B")


def strings_like(array: Any, offsets: bytearray, data: bytearray) -> Any:
    """Null where the array is."""
    validity = pa.concat_arrays([array.is_valid()]).buffers()[1] if array.null_count else None
    return pa.StringArray.from_buffers(len(array), pa.py_buffer(offsets), pa.py_buffer(data), validity)


def float_texts(numbers: Any) -> Any:
    """An array of doubles or floats as a cast to string gives it."""
    return strings_like(numbers, *java_texts(numbers.to_numpy(zero_copy_only=False)))


def binary_texts(data: Any) -> Any:
    """An array of bytes as a cast to string gives it."""
    try:
        return data.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([each and each.decode(errors="replace") for each in data.to_pylist()], pa.string())


def binary_text(data: bytes, style: str) -> str:
    """Bytes in one of the styles of spark.sql.binaryOutputStyle."""
    match style:
        case "UTF-8":
            return str(data, "utf-8", "replace")
        case "BASIC":
            return str(memoryview(data).cast("b").tolist())
        case "BASE64":
            return base64.b64encode(data).decode().rstrip("=")
        case "HEX":
            return data.hex().upper()
    return f"[{data.hex(' ').upper()}]"


def as_text(
    value: Any,
    data_type: t.DataType,
    zone: dt.tzinfo,
    pretty: bool = False,
    binary_style: str = "HEX_DISCRETE",
    in_brackets: bool = False,
) -> str:
    """A stored value as a cast to string gives it, or with `pretty` as `show` does.

    `in_brackets` is Spark 2's way: square brackets around all that is nested, and nothing for a null inside.
    """

    def inner(item: Any, item_type: t.DataType, blank: str = "") -> str:
        if item is None and in_brackets:
            return ""
        return blank + as_text(item, item_type, zone, pretty, binary_style, in_brackets)

    def listed(items: Iterable[tuple[Any, t.DataType]]) -> str:
        return ",".join(inner(*item, " " if place else "") for place, item in enumerate(items))

    around = "[{}]" if in_brackets else "{{{}}}"

    if value is None:
        return "NULL" if pretty else "null"
    match data_type:
        case t.BooleanType():
            return "true" if value else "false"
        case t.DoubleType() | t.FloatType():
            return java_text(value, data_type == t.FLOAT)
        case t.DecimalType():
            return f"{value:f}"
        case t.BinaryType():
            return binary_text(value, binary_style if pretty else "UTF-8")
        case t.TimestampType() | t.TimestampNTZType():
            return _timestamp_text(value, zone if data_type == t.TIMESTAMP else dt.UTC)
        case t.DateType() if isinstance(value, int):
            return _timestamp_text(value * UNIT_SIZES["day"], dt.UTC).partition(" ")[0]
        case t.TimeType():
            return f"{data_type.fromInternal(value):%H:%M:%S}" + f".{value % 10**9:09}".rstrip("0").rstrip(".")
        case t.CalendarIntervalType():
            return _calendar_interval_text(*value)
        case t.AnsiIntervalType():
            return f"INTERVAL '{_interval_text(value, data_type)}' {t.sql_name(data_type).removeprefix('INTERVAL ')}"
        case t.VariantType():
            in_utc = functools.partial(moment_in_variant, dt.UTC)  # whatever the session's zone, as in Spark
            return printing.json_text(value["value"], value["metadata"], in_utc)
        case t.UserDefinedType():
            if data_type._jvm_text is None:
                return inner(value, data_type.sqlType())
            return data_type._jvm_text(skipping_none(loader(data_type))(value))
        case t.ArrayType(elementType=element):
            return f"[{listed((item, element) for item in value)}]"
        case t.MapType(keyType=key_type, valueType=value_type):
            entries = (f"{inner(key, key_type)} ->{inner(item, value_type, ' ')}" for key, item in value)
            return around.format(", ".join(entries))
        case t.StructType():
            return around.format(listed(zip(value.values(), t.parts_of(data_type))))
    return str(value)


def _timestamp_text(moment: dt.datetime | int, zone: dt.tzinfo) -> str:
    """Near or past the ends of Python's years, it is written from a like day some calendar cycles nearer."""
    cycles = 0
    if isinstance(moment, int) or moment.year in (dt.MINYEAR, dt.MAXYEAR):
        micros = moment if isinstance(moment, int) else (moment - EPOCH) // MICROSECOND
        # Those of the far future lie after every zone's last change of rules, and of the far past before its first.
        cycles = micros // CYCLE_MICROS + (-1 if micros > 0 else 2)
        moment = EPOCH + (micros - cycles * CYCLE_MICROS) * MICROSECOND
    local = moment.replace(tzinfo=dt.UTC).astimezone(zone).replace(tzinfo=None)
    year = local.year + cycles * local_time.CYCLE_YEARS
    head = f"{year:04}" if 0 <= year <= dt.MAXYEAR else f"{year:+05}"
    return head + local.isoformat(" ", "microseconds")[4:].rstrip("0").rstrip(".")


def moment_in_variant(zone: dt.tzinfo, kind: int, count: int, is_json: bool) -> str:
    """The text of a date or a timestamp. In JSON an instant has its zone's offset."""
    if kind == Kind.DATE:
        return as_text(count, t.DATE, zone)
    # The offset of a year that Python lacks is that of a like day in one that it has.
    near = min(max(count, -4 * CYCLE_MICROS), 19 * CYCLE_MICROS + count % CYCLE_MICROS)
    moment = EPOCH + near * MICROSECOND
    text = _timestamp_text(moment if near == count else count, zone if kind == Kind.TIMESTAMP else dt.UTC)
    if kind != Kind.TIMESTAMP or not is_json:
        return text
    offset = f"{moment.replace(tzinfo=dt.UTC).astimezone(zone):%z}"
    return f"{text}{offset[:3]}:{offset[3:5]}"


UNIT_SIZES = {
    "year": 12,
    "month": 1,
    "day": 86_400_000_000,
    "hour": 3_600_000_000,
    "minute": 60_000_000,
    "second": 10**6,
}


def _interval_text(value: int, data_type: t.AnsiIntervalType) -> str:
    text, rest = "-" if value < 0 else "", abs(value)
    for position, unit in enumerate(data_type._units[data_type.startField : data_type.endField + 1]):
        count, rest = divmod(rest, UNIT_SIZES[unit])
        text += {"month": "-", "hour": " "}.get(unit, ":") * (position > 0)
        text += str(count) if unit in ("year", "month", "day") else f"{count:02}"
    return text + f".{rest:06}".rstrip("0").rstrip(".") * (unit == "second")


def _calendar_interval_text(months: int, days: int, nanos: int) -> str:
    counts: dict[str, Any] = {}
    counts["years"], counts["months"] = divmod(decimal.Decimal(months), 12)  # decimals divide towards zero
    counts["days"] = decimal.Decimal(days)
    counts["hours"], rest = divmod(decimal.Decimal(nanos).scaleb(-9), 3600)
    counts["minutes"], counts["seconds"] = divmod(rest, 60)
    return " ".join(f"{count.normalize():f} {unit}" for unit, count in counts.items() if count) or "0 seconds"


def valid_text(array: Any) -> Any:
    """Strings or bytes as strings, with U+FFFD for what is not UTF-8."""
    data = array.cast(pa.binary())
    try:
        return data.cast(pa.string())
    except pa.ArrowInvalid:
        texts = [None if each is None else decode_text(each, lambda: None) for each in data.to_pylist()]
        return pa.array(texts, pa.string())
