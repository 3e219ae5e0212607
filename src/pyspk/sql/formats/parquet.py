"""Parquet. DuckDB reads the files that plainly have the wanted types, and Arrow the others."""

import contextlib
import datetime as dt
import functools
import json
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pyspk import __version__, settings
from pyspk.errors import IllegalArgumentException, NotSupportedError, PathError
from pyspk.files.paths import File, Version, is_local, local_version, open_file
from pyspk.files.splits import Split, naming_errors
from pyspk.sql import types as t
from pyspk.sql import values
from pyspk.sql.formats import columnar
from pyspk.sql.formats.base import Bound, Format, Survey, Write
from pyspk.sql.library.coercion import as_decimal

SCHEMA_KEY, VERSION_KEY = "org.apache.spark.sql.parquet.row.metadata", "org.apache.spark.version"
LEGACY_KEYS = ("org.apache.spark.legacyDateTime", "org.apache.spark.legacyINT96")
CODECS = {"none": "", "uncompressed": "", "snappy": ".snappy", "gzip": ".gz", "zstd": ".zstd", "brotli": ".br"}
CODECS |= {"lz4": ".lz4raw", "lz4_raw": ".lz4raw"}
BATCH_ROWS, SAMPLE_ROWS = 1 << 15, 1 << 12
DUCKDBS_NAMES = {"file_index", "file_row_number"}  # of columns that it adds
IN_32_BITS = (t.ByteType, t.ShortType, t.IntegerType, t.YearMonthIntervalType)
READ_ALIKE = ({t.STRING, t.BINARY}, {t.TIMESTAMP, t.TIMESTAMP_NTZ})


class Footer(NamedTuple):
    arrow: Any
    schema: t.StructType  # by the columns' own types
    declared: str | None  # Spark's schema, as JSON
    is_julian: bool


def _footer_of(metadata: Any) -> Footer:
    pairs = {key.decode(errors="replace"): value for key, value in (metadata.metadata or {}).items()}
    leaves = (metadata.schema.column(index) for index in range(metadata.num_columns))
    arrow, declared = metadata.schema.to_arrow_schema().remove_metadata(), pairs.get(SCHEMA_KEY)
    is_julian = any(key in pairs for key in LEGACY_KEYS) or pairs.get(VERSION_KEY, b"3").startswith((b"1.", b"2."))
    schema = t.StructType([t.StructField(field.name, _type_of(field.type, leaves)) for field in arrow])
    return Footer(arrow, schema, declared and declared.decode(), is_julian)


def _footer(file: File) -> Footer:
    version = local_version(file.url)
    return _read_footer(file.url) if version is None else _cached_footer(file.url, version)


@functools.lru_cache(maxsize=4096)
def _cached_footer(url: str, version: Version) -> Footer:
    return _read_footer(url)


def _read_footer(url: str) -> Footer:
    with naming_errors(url), open_file(url, "rb") as opened:
        return _footer_of(pq.read_metadata(opened))


def _type_of(arrow: Any, leaves: Iterator[Any]) -> t.DataType:
    arrow = getattr(arrow, "storage_type", arrow)
    if pa.types.is_struct(arrow):
        return t.StructType([t.StructField(field.name, _type_of(field.type, leaves)) for field in arrow])
    if pa.types.is_map(arrow):
        return t.MapType(_type_of(arrow.key_type, leaves), _type_of(arrow.item_type, leaves))
    if pa.types.is_nested(arrow):
        return t.ArrayType(_type_of(arrow.value_type, leaves))
    if next(leaves).physical_type != "INT96" and pa.types.is_timestamp(arrow) and arrow.tz is None:
        return t.TIMESTAMP_NTZ
    if pa.types.is_duration(arrow) or pa.types.is_time(arrow):  # to Parquet itself these are numbers
        return t.LONG if arrow.bit_width == 64 else t.INT
    return t.INT if pa.types.is_null(arrow) else values.spark_type(arrow)


def _can_read(stored: t.DataType, wanted: t.DataType) -> bool:
    """A schema may widen a file's column, but not convert it."""
    if stored == wanted or {stored, wanted} in READ_ALIKE:
        return True
    if isinstance(wanted, t.DecimalType) and isinstance(stored, t.IntegralType | t.DecimalType):
        exact = as_decimal(stored)
        return wanted.precision - exact.precision >= wanted.scale - exact.scale >= 0
    if isinstance(stored, IN_32_BITS):
        return isinstance(wanted, IN_32_BITS) or wanted in (t.LONG, t.DOUBLE)
    is_interval = stored == t.LONG and isinstance(wanted, t.DayTimeIntervalType)
    return is_interval or (stored, wanted) in ((t.FLOAT, t.DOUBLE), (t.DATE, t.TIMESTAMP_NTZ))


def _leaf(is_julian: bool, array: Any, to: t.DataType) -> Any:
    if pa.types.is_duration(array.type) or pa.types.is_time(array.type):
        array = array.view(pa.int64() if array.type.bit_width == 64 else pa.int32())
    if not _can_read(values.spark_type(array.type), to):
        return None
    if is_julian and pa.types.is_date(array.type):
        array = columnar.rebased_dates(array, columnar.julian_as_gregorian)
    array = values.retyped(array, values.arrow_type(to))
    if is_julian and to == t.TIMESTAMP and pc.any(pc.less(array, dt.datetime(1900, 1, 1))).as_py():
        raise NotSupportedError("timestamps before 1900 in files with Spark 2's calendar")
    return array


class Parquet(Format):
    name = "parquet"
    is_text = False

    def infer(self, files: Sequence[File], survey: Survey) -> t.StructType | None:
        schemas = []
        for file in sorted((file for file in files if file.size), key=lambda file: file.url):
            try:
                footer = _footer(file)
            except PathError:
                if not self.flag("ignoreCorruptFiles", settings.IGNORE_CORRUPT_FILES):
                    raise
                continue
            schemas.append(t.StructType.fromJson(json.loads(footer.declared)) if footer.declared else footer.schema)
            if not self.flag("mergeSchema", settings.PARQUET_MERGE_SCHEMA):
                break
        return columnar.merged(schemas) if schemas else None

    def native_names(self, files: Sequence[File], fields: Sequence[t.StructField]) -> list[str | None] | None:
        try:
            footers = [_footer(file) for file in files if is_local(file.url)]
        except PathError:  # the other reader knows what the options make of it
            return None
        if len(footers) < len(files) or any(f.is_julian or f.arrow != footers[0].arrow for f in footers):
            return None
        stored = footers[0].schema
        names = [columnar.stored_name(stored.names, field.name, self.mode.case_sensitive) for field in fields]
        are_plain = len({name.lower() for name in stored.names} - DUCKDBS_NAMES) == len(stored) and all(
            name is None or _is_plain(footers[0].arrow.field(name).type, stored[name].dataType, field.dataType)
            for name, field in zip(names, fields)
        )
        return names if are_plain else None

    def read(self, file: IO[bytes], split: Split, schema: t.StructType, wanted: Sequence[int]) -> Iterator[Any]:
        """A split has the row groups whose middle lies in it."""
        fields, url, by_case = (
            [schema.fields[position] for position in wanted],
            split.file.url,
            self.mode.case_sensitive,
        )
        with (
            naming_errors(url),
            pq.ParquetFile(url if is_local(url) else file, coerce_int96_timestamp_unit="us") as opened,
        ):
            footer = _footer_of(opened.metadata)
            present = [columnar.stored_name(footer.arrow.names, field.name, by_case) for field in fields]
            groups = [
                index
                for index in range(opened.num_row_groups)
                if split.start <= _middle(group := opened.metadata.row_group(index)) < split.stop
                and (footer.is_julian or _may_match(group, self.bounds))
            ]
            leaf = functools.partial(_leaf, footer.is_julian)
            for batch in opened.iter_batches(BATCH_ROWS, groups, [*filter(None, present)], False) if groups else ():
                yield columnar.conformed_batch(batch, fields, leaf, by_case, url)

    @property
    def _compression(self) -> str:
        name = (
            self.options.get("compression", "parquet.compression") or settings.PARQUET_CODEC.of(self.settings)
        ).lower()
        if name not in CODECS:
            raise IllegalArgumentException(
                f"[CODEC_NOT_AVAILABLE] Parquet's codecs are {', '.join(CODECS)}, not {name}."
            )
        return name

    @property
    def ending(self) -> str:
        return f"{CODECS[self._compression]}.parquet"

    @contextlib.contextmanager
    def writer(self, file: IO[bytes], schema: t.StructType) -> Iterator[Write]:
        unit = settings.PARQUET_TIMESTAMP_TYPE.of(self.settings)
        zoned = pa.timestamp("ms" if unit == "TIMESTAMP_MILLIS" else "us", "UTC")
        own = {t.TIMESTAMP: zoned, t.NULL: pa.null()}
        arrow = pa.schema(columnar.file_type(schema, lambda each: own.get(each) or values.arrow_type(each)))
        options = {
            "compression": {"uncompressed": "none", "lz4_raw": "lz4"}.get(self._compression, self._compression),
            # Arrow writes all timestamps as INT96 or none, and those without a zone cannot be.
            "use_deprecated_int96_timestamps": unit == "INT96" and t.TIMESTAMP_NTZ not in t.walk(schema),
            "store_decimal_as_integer": True,
            "store_schema": False,
        }
        with contextlib.ExitStack() as stack:
            opened: list[Any] = []

            def write(batch: Any) -> None:
                arrays = [values.retyped(array, field.type) for array, field in zip(batch.columns, arrow)]
                batch = pa.RecordBatch.from_arrays(arrays, schema=arrow)
                if not opened:
                    writer = pq.ParquetWriter(file, arrow, use_dictionary=_repeating(batch), **options)
                    opened.append(stack.enter_context(writer))
                    writer.add_key_value_metadata({SCHEMA_KEY: schema.json(), VERSION_KEY: __version__})
                if batch.num_rows:
                    opened[0].write_batch(batch)

            yield write
            if not opened:
                write(values.empty_batch([field.dataType for field in schema]))


def _repeating(batch: Any) -> list[str] | bool:
    """The columns worth a dictionary, by a sample. For the others it would cost time and room."""
    if any(pa.types.is_nested(each) for each in batch.schema.types):
        return True
    samples = zip(batch.schema.names, batch.slice(0, SAMPLE_ROWS).columns)
    return [name for name, sample in samples if len(pc.unique(sample)) <= 0.9 * (len(sample) - sample.null_count)]


def _is_plain(arrow: Any, stored: t.DataType, wanted: t.DataType) -> bool:
    wanted = t.storage_type(wanted)
    if any(word in str(arrow) for word in ("duration", "time32", "time64", "extension")):
        return False
    if pa.types.is_nested(arrow):
        structs = (each for each in t.walk(wanted) if isinstance(each, t.StructType))
        return stored.simpleString() == wanted.simpleString() and all(
            values.stored_names(s) == s.names for s in structs
        )
    return _can_read(stored, wanted) and (
        stored == wanted or isinstance(wanted, t.DatetimeType) or wanted in (t.LONG, t.DOUBLE)
    )


def rows_of_split(split: Split) -> range:
    """The numbers, within its file, of the rows that `Parquet.read` would give."""
    with naming_errors(split.file.url):
        metadata = pq.read_metadata(split.file.url)
    groups = [(_middle(group), group.num_rows) for group in map(metadata.row_group, range(metadata.num_row_groups))]
    return range(*(sum(rows for middle, rows in groups if middle < bound) for bound in (split.start, split.stop)))


def _middle(group: Any) -> int:
    first = group.column(0)
    size = sum(group.column(index).total_compressed_size for index in range(group.num_columns))
    return int((first.dictionary_page_offset or first.data_page_offset) + size // 2)


def _may_match(group: Any, bounds: Sequence[Bound]) -> bool:
    columns = (
        {column.path_in_schema: column for column in map(group.column, range(group.num_columns))} if bounds else {}
    )
    for bound in bounds:
        known = columns[bound.column].statistics if bound.column in columns else None
        is_comparable = (
            known and known.has_min_max and known.physical_type != "INT96" and type(known.min) is type(bound.value)
        )
        if known and is_comparable and not bound.admits(known.min, known.max):
            return False
    return True
