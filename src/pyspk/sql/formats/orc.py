"""ORC, through Arrow. A file holds a timestamp as the machine's wall clock, and old dates by the Julian calendar."""

import contextlib
import datetime as dt
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import orc

from pyspk import settings
from pyspk.errors import IllegalArgumentException, NotSupportedError
from pyspk.files.paths import File, open_file
from pyspk.files.splits import Split, naming_errors
from pyspk.sql import types as t
from pyspk.sql import values
from pyspk.sql.ddl import parse_type
from pyspk.sql.formats import columnar
from pyspk.sql.formats.base import Format, Survey, Write

TYPE_KEY = b"spark.sql.catalyst.type"  # names the types that ORC lacks
CODECS = {"none": "", "uncompressed": "", "snappy": ".snappy", "zlib": ".zlib", "zstd": ".zstd", "lz4": ".lz4"}
DAY = values.UNIT_SIZES["day"]
EPOCH = dt.datetime(1970, 1, 1)


def _type_of(field: Any) -> t.DataType:
    if pa.types.is_struct(field.type):
        return t.StructType([t.StructField(each.name, _type_of(each)) for each in field.type])
    if pa.types.is_map(field.type):
        return t.MapType(_type_of(field.type.key_field), _type_of(field.type.item_field))
    if pa.types.is_list(field.type):
        return t.ArrayType(_type_of(field.type.value_field))
    named = (field.metadata or {}).get(TYPE_KEY, b"").decode()
    return parse_type(named) if named.startswith(("timestamp_ntz", "interval")) else values.spark_type(field.type)


def _marked(field: Any, data_type: t.DataType) -> Any:
    match t.storage_type(data_type):
        case t.StructType(fields=fields):
            return field.with_type(
                pa.struct([_marked(each, inner.dataType) for each, inner in zip(field.type, fields)])
            )
        case t.ArrayType(elementType=element):
            return field.with_type(pa.list_(_marked(field.type.value_field, element)))
        case t.MapType(keyType=key, valueType=value):
            return field.with_type(pa.map_(_marked(field.type.key_field, key), _marked(field.type.item_field, value)))
        case other:
            return field.with_metadata({TYPE_KEY: other.simpleString()})


def _machine_offsets(micros: Any, is_clock: bool) -> Any:
    """Offsets from UTC change only between quarters of an hour."""
    import numpy as np
    import tzlocal

    zone, quarter = tzlocal.get_localzone(), DAY // 96
    if zone.utcoffset(None) is not None:
        return zone.utcoffset(None) // values.MICROSECOND  # type: ignore[operator]
    # Java's zones have no history before 1900, nor does datetime reach the ends of its years in a zone.
    quarters, places = np.unique(np.clip(micros, -25_567 * DAY, 2_932_800 * DAY) // quarter, return_inverse=True)
    moments = (EPOCH + int(each) * quarter * values.MICROSECOND for each in quarters)
    zoned = (
        each.replace(tzinfo=zone) if is_clock else each.replace(tzinfo=dt.UTC).astimezone(zone) for each in moments
    )
    return np.array([(each.utcoffset() or dt.timedelta()) // values.MICROSECOND for each in zoned], np.int64)[places]


def _timestamps(micros: Any, like: Any) -> Any:
    return pa.array(micros, pa.timestamp("us"), like.is_null().to_numpy(zero_copy_only=False))


def _read_leaf(array: Any, to: t.DataType) -> Any:
    if pa.types.is_timestamp(array.type):  # Arrow reads nanoseconds, and refuses years outside 1677 to 2262
        micros = array.view(pa.int64()).fill_null(0).to_numpy() // 1000
        is_clock = array.type.tz is None and to == t.TIMESTAMP
        array = _timestamps(micros - _machine_offsets(micros, True) if is_clock else micros, array)
    elif pa.types.is_date(array.type):
        array = columnar.rebased_dates(array, columnar.julian_as_gregorian)
    stored, target = values.spark_type(array.type), values.arrow_type(to)
    are_numbers = all(isinstance(each, t.NumericType) for each in (stored, to))
    is_number_as_text = isinstance(stored, t.IntegralType | t.DateType) and to == t.STRING
    if array.type == target or are_numbers or is_number_as_text or (stored, to) == (t.LONG, t.TIMESTAMP_NTZ):
        return pc.cast(array, options=pc.CastOptions(target, allow_float_truncate=True))
    return None


def _write_leaf(array: Any, to: t.DataType) -> Any:
    if to != t.TIMESTAMP:
        return columnar.rebased_dates(array, columnar.gregorian_as_julian) if to == t.DATE else array
    micros = array.view(pa.int64()).fill_null(0).to_numpy()
    clock = micros + _machine_offsets(micros, False)
    if ((clock < 0) & (clock % 1_000_000 != 0) & array.is_valid().to_numpy(zero_copy_only=False)).any():
        # Arrow would write negative nanoseconds, which Spark cannot read.
        raise NotSupportedError("writing a timestamp before 1970 with a fraction of a second to ORC", "Parquet can.")
    return _timestamps(clock + (columnar.gregorian_as_julian(clock // DAY) - clock // DAY) * DAY, array)


class Orc(Format):
    name = "orc"
    is_text = False

    def holds(self, data_type: t.DataType) -> bool:
        return not any(each == t.NULL for each in t.walk(data_type))

    def infer(self, files: Sequence[File], survey: Survey) -> t.StructType | None:
        schemas = []
        for file in (file for file in files if file.size):
            with naming_errors(file.url), open_file(file.url, "rb") as opened:
                fields = orc.ORCFile(opened).schema
            schemas += [t.StructType([t.StructField(each.name, _type_of(each)) for each in fields])] * bool(len(fields))
            if schemas and not self.flag("mergeSchema", settings.ORC_MERGE_SCHEMA):
                break
        return columnar.merged(schemas) if schemas else None

    def read(self, file: IO[bytes], split: Split, schema: t.StructType, wanted: Sequence[int]) -> Iterator[Any]:
        """Arrow does not tell where stripes lie, so they are shared out as if they were of one size."""
        fields, url, by_case = (
            [schema.fields[position] for position in wanted],
            split.file.url,
            self.mode.case_sensitive,
        )
        with naming_errors(url):
            opened = orc.ORCFile(file)
            names = opened.schema.names
            if all(name == f"_col{position}" for position, name in enumerate(names)):  # Hive's columns go by position
                fields = [t.StructField(f"_col{position}", field.dataType) for position, field in zip(wanted, fields)]
            present = [columnar.stored_name(names, field.name, by_case) for field in fields]
            for index in range(opened.nstripes):
                if split.start <= (2 * index + 1) * split.file.size // (2 * opened.nstripes) < split.stop:
                    stripe = opened.read_stripe(index, [*filter(None, present)] or names[:1])
                    yield columnar.conformed_batch(stripe, fields, _read_leaf, by_case, url)

    @property
    def _compression(self) -> str:
        name = (self.options.get("compression", "orc.compress") or settings.ORC_CODEC.of(self.settings)).lower()
        if name not in CODECS:
            raise IllegalArgumentException(f"[CODEC_NOT_AVAILABLE] ORC's codecs are {', '.join(CODECS)}, not {name}.")
        return name

    @property
    def ending(self) -> str:
        return f"{CODECS[self._compression]}.orc"

    @contextlib.contextmanager
    def writer(self, file: IO[bytes], schema: t.StructType) -> Iterator[Write]:
        plain = columnar.file_type(
            schema, lambda each: pa.int64() if each == t.TIMESTAMP_NTZ else values.arrow_type(each)
        )
        arrow = pa.schema(
            [
                _marked(each, field.dataType).with_metadata({TYPE_KEY: t.storage_type(field.dataType).simpleString()})
                for each, field in zip(plain, schema)
            ]
        )
        named = columnar.file_type(schema, values.arrow_type)
        compression = "uncompressed" if self._compression == "none" else self._compression
        with orc.ORCWriter(file, compression=compression) as opened:
            opened.write(arrow.empty_table())

            def write(batch: Any) -> None:
                arrays = [
                    values.retyped(
                        columnar.conformed(values.retyped(array, own.type), field.dataType, _write_leaf), to.type
                    )
                    for array, own, field, to in zip(batch.columns, named, schema, arrow)
                ]
                opened.write(pa.Table.from_arrays(arrays, schema=arrow))

            yield write
