"""The leaves of plans: rows from the driver, ranges, and files."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pyspk.errors import AnalysisException, IllegalArgumentException, NotSupportedError, PathError
from pyspk.files.codecs import codec_of_file
from pyspk.files.paths import File, is_local, list_files
from pyspk.files.splits import Split, naming_errors
from pyspk.sql import logical, values
from pyspk.sql import types as t
from pyspk.sql.expressions import attribute, attributes_of
from pyspk.sql.library.coercion import wider_type
from pyspk.sql.library.registry import Binder
from pyspk.sql.logical import Plan

if TYPE_CHECKING:
    from pyspk.sql.analysis.resolver import Context, Item

OPEN_COST, MAX_PARTITION_BYTES = 4 << 20, 128 << 20
READ_ALIKE = ({t.STRING, t.BINARY}, {t.TIMESTAMP, t.TIMESTAMP_NTZ})
SPARK_SCHEMA_KEY = b"org.apache.spark.sql.parquet.row.metadata"


def local(schema: t.StructType, batch: Any, bounds: Sequence[int] | None = None, is_sized: bool = True) -> Plan:
    return logical.LocalRelation(
        made=attributes_of(schema), batch=batch, bounds=bounds or [0, batch.num_rows], is_sized=is_sized
    )


def one_row() -> Plan:
    return local(t.StructType(), values.batch_of([], 1))


def text_rows(columns: Mapping[str, Sequence[str | None]]) -> Plan:
    schema = t.StructType([t.StructField(name, t.STRING) for name in columns])
    return local(schema, values.batch_of([pa.array(column, pa.string()) for column in columns.values()], 0))


def number_range(numbers: range, partitions: int) -> Plan:
    if partitions < 1:
        raise IllegalArgumentException(f"the number of partitions must be positive, not {partitions}")
    return logical.Range(made=(attribute("id", t.LONG, False),), numbers=numbers, partitions=partitions)


def inline_table(context: "Context", rows: Sequence[Sequence["Item"]]) -> Plan:
    from pyspk.sql.physical.planner import evaluate_constants

    if len({len(row) for row in rows}) > 1:
        raise AnalysisException("[INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH] the rows of VALUES differ in length")
    binder, schema, arrays = Binder(context.mode, "VALUES"), t.StructType(), []
    for position, items in enumerate(zip(*rows), 1):
        cells = binder.unify([item.expression for item in items], with_strings=False)
        if any(cell.kinds & {"attribute", "udf", "positional", "aggregate"} for cell in cells):
            raise AnalysisException(
                "[INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE] VALUES takes constants"
            )
        schema.add(f"col{position}", cells[0].type, any(cell.nullable for cell in cells))
        if all(cell.kind == "literal" for cell in cells):
            arrays.append(pa.array([cell.detail for cell in cells], values.arrow_type(cells[0].type)))
        else:
            arrays.append(pa.concat_arrays(evaluate_constants(cells).columns))
    return local(schema, values.batch_of(arrays, len(rows)))


def files(
    kind: str, paths: Sequence[str], folder: str, schema: t.StructType | None, options: Mapping[str, str]
) -> Plan:
    is_recursive = options.get("recursivefilelookup", "").lower() == "true"
    try:
        found = [
            file
            for path in paths
            for file in list_files(path if "{" in path else path.replace(",", "\\,"), folder, recursive=is_recursive)
        ]
    except PathError as error:
        if "is a directory" in str(error):
            raise NotSupportedError("folders within a frame's input, as a partitioned table has") from None
        raise AnalysisException(f"[PATH_NOT_FOUND] {str(error).replace('Input path', 'Path')}") from None
    found = [file for file in found if file.size]
    if kind == "text":
        stored = schema = schema or t.StructType().add("value", t.STRING)
        if [field.dataType for field in schema] != [t.STRING]:
            raise AnalysisException("[UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE] text has one column, a string")
    elif not all(is_local(file.url) for file in found):
        raise NotSupportedError("Parquet files that are not on this machine")
    elif found or schema is not None:
        stored = _parquet_schema(found[0]) if found else t.StructType()
    else:
        raise AnalysisException(f"[UNABLE_TO_INFER_SCHEMA] there is no Parquet file in {', '.join(paths)}")
    made = attributes_of((stored if schema is None else schema).toNullable())
    names = {a.id: next((name for name in stored.names if name.lower() == a.name.lower()), None) for a in made}
    for column, name in zip(made, names.values()):
        if name is not None:
            _require_readable(name, stored[name].dataType, column.type)
    found.sort(key=lambda file: -file.size)  # as Spark reads them
    return logical.FileRelation(made=made, format=kind, files=found, names=names, options=options)


def _require_readable(name: str, stored: t.DataType, wanted: t.DataType) -> None:
    """A schema may widen a file's column, but not narrow or convert it."""
    if stored.simpleString().lower() == wanted.simpleString().lower() or {stored, wanted} in READ_ALIKE:
        return
    if "struct<" in stored.simpleString():
        raise NotSupportedError(f"reading the Parquet column {name} with other fields than it has")
    if wider_type(stored, wanted, ansi=True, with_strings=False) != wanted:
        problem = f"the column {name} holds {t.sql_name(stored)}, which cannot be read as {t.sql_name(wanted)}"
        raise PathError(f"[FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH] {problem}")


def _parquet_schema(file: File) -> t.StructType:
    import pyarrow.parquet as pq

    with naming_errors(file.url):
        footer = pq.read_metadata(file.url)
    if SPARK_SCHEMA_KEY in (footer.metadata or {}):
        schema = t.StructType.fromJson(json.loads(footer.metadata[SPARK_SCHEMA_KEY]))
    else:
        arrow = footer.schema.to_arrow_schema()
        schema = values.spark_schema(arrow)
        int96 = {
            footer.schema.column(i).path
            for i in range(footer.num_columns)
            if footer.schema.column(i).physical_type == "INT96"
        }
        for field, stored in zip(schema, arrow):
            if pa.types.is_timestamp(stored.type) and stored.type.tz is None and stored.name not in int96:
                field.dataType = t.TIMESTAMP_NTZ
            elif field.dataType == t.NULL:
                field.dataType = t.INT
    if "interval" in schema.simpleString():
        raise NotSupportedError("intervals in Parquet files")
    return schema


def file_partitions(relation: logical.FileRelation, parallelism: int) -> list[list[Split]]:
    """As Spark's readers cut and pack files: into about equal shares, the largest splits first."""
    share = sum(file.size + OPEN_COST for file in relation.files) // parallelism
    most = min(MAX_PARTITION_BYTES, max(OPEN_COST, share))
    splits = []
    for file in relation.files:
        is_whole = relation.format == "text" and (
            codec_of_file(file.url) or relation.options.get("wholetext", "").lower() == "true"
        )
        step = file.size if is_whole else most
        splits += [Split(file, start, min(start + step, file.size)) for start in range(0, file.size, step)]
    partitions: list[list[Split]] = []
    size = 0
    for split in sorted(splits, key=lambda split: split.start - split.stop):
        if not partitions or size + split.stop - split.start > most:
            partitions.append([])
            size = 0
        partitions[-1].append(split)
        size += split.stop - split.start + OPEN_COST
    return partitions
