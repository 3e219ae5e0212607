"""Makes the plan that reads some paths, or an RDD of text."""

import functools
import importlib
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from pyspk import settings
from pyspk.api.application import call_site
from pyspk.api.rdd import RDD
from pyspk.errors import AnalysisException, NotSupportedError, PySparkTypeError
from pyspk.files import paths as file_paths
from pyspk.files.paths import File
from pyspk.files.splits import Split
from pyspk.plan.node import LineageNode
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.analysis import local_relations
from pyspk.sql.codecs.options import Options
from pyspk.sql.codecs.parse_warnings import ParseWarnings
from pyspk.sql.datasources.file import listing, partitions
from pyspk.sql.datasources.file.format import Format
from pyspk.sql.datasources.file.sampling import Sample
from pyspk.sql.datasources.file.scan import (
    METADATA,
    METADATA_WITH_ROW_INDEX,
    Files,
    FileSource,
    Index,
    Scan,
    splits_of,
    surveying,
)
from pyspk.sql.execution.batches import chunks
from pyspk.sql.execution.errors import unwrapping_errors
from pyspk.sql.execution.planner import evaluate_small
from pyspk.sql.functions.casts import cast
from pyspk.sql.logical import SMALL_BYTES, Plan
from pyspk.sql.logical.expressions import attribute, attribute_for, attributes_of

if TYPE_CHECKING:
    from pyspk.sql.session.state import SessionState

FORMATS = {
    "binaryfile": "pyspk.sql.datasources.file.text.BinaryFile",
    "csv": "pyspk.sql.datasources.file.csv.Csv",
    "json": "pyspk.sql.datasources.file.json.Json",
    "libsvm": "pyspk.ml.data.libsvm.LibSvm",
    "orc": "pyspk.sql.datasources.file.orc.Orc",
    "parquet": "pyspk.sql.datasources.file.parquet.Parquet",
    "text": "pyspk.sql.datasources.file.text.Text",
    "xml": "pyspk.sql.datasources.file.xml.Xml",
}
OLD_PACKAGES = ("com.databricks.spark.", "org.apache.spark.sql.")


def format_name(source: str) -> str:
    """Formats also go by the names of their Java packages and classes."""
    name = source.lower()
    words = name.split(".") if name.startswith(OLD_PACKAGES) else [name]
    if (known := next((word for word in words if word in FORMATS), None)) is None:
        raise NotSupportedError(f"the data source {source}", f"It has {', '.join(FORMATS)}.")
    return known


def format_for(state: "SessionState", source: str, options: Mapping[str, str]) -> Format:
    module, _, name = FORMATS[format_name(source)].rpartition(".")
    cls: type[Format] = getattr(importlib.import_module(module), name)
    given = Options(options)
    if base := given.get("basePath"):
        given.given["basepath"] = file_paths.absolute(base, state.spark._application.folder)
    sql_settings = {key: value for key, value in state.conf._values.items() if key.startswith("spark.sql.")}
    return cls(given, state.context().conf, sql_settings)


def load(
    state: "SessionState",
    source: str,
    paths: Sequence[str],
    options: Mapping[str, str],
    schema: t.StructType | None = None,
    partitioned_by: Sequence[str] | None = None,
    registered: Callable[[], Collection[str] | None] = lambda: None,
) -> Plan:
    """With `partitioned_by` it reads a table, whose folder may be missing and is listed afresh for each query.

    `registered` gives the folders under it that are its partitions, or None if all are.
    """
    reader, folder = format_for(state, source, options), file_paths.as_pattern(state.spark._application.folder)
    is_table = partitioned_by is not None
    patterns = [
        file_paths.absolute(file_paths.as_pattern(path) if is_table and not _is_pattern(path) else path, folder)
        for path in paths
    ]
    roots = listing.roots_of(patterns, must_exist=not is_table)
    found = listing.list_data(roots, reader, registered())
    columns = _partition_columns(reader, found, schema, partitioned_by)
    if schema is not None:
        stored = t.StructType([field for field in schema if not _find(columns, field.name)])
    elif (inferred := reader.infer(found.files, _FileSampler(state, reader, found.files))) is not None:
        stored = inferred
    else:
        raise AnalysisException(
            f"[UNABLE_TO_INFER_SCHEMA] There is no {reader.name} data in {', '.join(paths)} to take a schema from."
        )
    stored = stored.toNullable()
    reader.check(stored)
    require_distinct(reader, stored.names)
    reader.warnings = ParseWarnings()
    reader.defaults = {f.name: state.existence_default(f) for f in stored if t.EXISTS_DEFAULT in f.metadata}
    files = _typed(reader, found, columns)

    def list_again() -> Files:
        return _typed(
            reader, listing.list_data(listing.roots_of(patterns, must_exist=False), reader, registered()), columns
        )

    urls = [root.file.url for root in roots] + [file_paths.unescaped(pattern) for pattern in patterns]
    return _relation(FileSource(reader, urls, stored, columns, Index(files, list_again, is_table)), files)


def _is_pattern(path: str) -> bool:
    return "*" in path or "{" in path


def _find(schema: t.StructType | None, name: str) -> t.StructField | None:
    return next((field for field in schema or () if field.name.lower() == name.lower()), None)


def require_distinct(source: Format, names: Sequence[str]) -> None:
    seen: set[str] = set()
    for name in names if source.conf.case_sensitive else map(str.lower, names):
        if name in seen:
            raise AnalysisException(
                f"[COLUMN_ALREADY_EXISTS] There are two columns named `{name}`. Rename or drop one."
            )
        seen.add(name)


def _partition_columns(
    reader: Format, found: listing.Listing, schema: t.StructType | None, declared: Sequence[str] | None
) -> t.StructType:
    columns = t.StructType()
    names = declared if declared is not None else list(found.specs[0]) if found.specs else []
    for position, name in enumerate(names):
        if given := _find(schema, name):
            columns.add(given.name, given.dataType, True, given.metadata)
        elif settings.INFER_PARTITION_TYPES.of(reader.settings):
            columns.add(
                name,
                partitions.infer_type(
                    ([*spec.values()][position] for spec in found.specs), t.timestamp_type(reader.conf)
                ),
            )
        else:
            columns.add(name, t.STRING)
    return columns


def _typed(reader: Format, found: listing.Listing, columns: t.StructType) -> Files:
    def convert(texts: Sequence[Any], types: Sequence[t.DataType]) -> list[Any]:
        plan = local_relations.text_rows({str(position): text for position, text in enumerate(texts)})
        casts = [
            a if to == t.NULL else cast(a, to, reader.conf._replace(ansi=False)) for a, to in zip(plan.output, types)
        ]
        made = [attribute_for(each) for each in casts]
        return list(evaluate_small(logical.project(plan, made, {a.id: each for a, each in zip(made, casts)})).columns)

    validates = settings.VALIDATE_PARTITIONS.of(reader.settings)
    return Files(found.files, partitions.typed_values(found.specs, columns, convert, validates))


def _relation(source: FileSource, files: Files) -> Plan:
    """A partition column that the files hold too keeps their place, and has the folders' values."""
    positions = {field.name.lower(): len(source.stored) + at for at, field in enumerate(source.partitioned_by)}
    order = [positions.pop(field.name.lower(), at) for at, field in enumerate(source.stored)]
    order += [*positions.values(), source.metadata_position]
    everything = (
        *attributes_of(source.stored),
        *attributes_of(source.partitioned_by),
        attribute("_metadata", METADATA_WITH_ROW_INDEX if source.format.has_row_index else METADATA, False),
    )
    made = tuple(everything[position] for position in order)
    relation = logical.FileRelation(
        made=made, source=source, files=files, positions={a.id: at for a, at in zip(made, order)}
    )
    return logical.project(relation, made[:-1], hides=made[-1:])


class _FileSampler(NamedTuple):
    state: "SessionState"
    reader: Format
    files: Sequence[File]

    def __call__(self, look: Callable[[IO[bytes], Split], Any]) -> list[Any]:
        return self.sampled(lambda file, split, _: look(file, split))

    def sampled(self, look: Callable[[IO[bytes], Split, Sample], Any]) -> list[Any]:
        parts = list(enumerate(splits_of(self.files, self.reader, self.state.parallelism)))
        read = functools.partial(surveying, self.reader, look)
        if sum(file.size for file in self.files) <= SMALL_BYTES:
            return list(itertools.chain.from_iterable(map(read, parts)))
        with unwrapping_errors():
            return RDD(LineageNode(Scan(parts, read), site=call_site()), self.state.spark).collect()


def load_lines(
    state: "SessionState", source: str, lines: RDD[Any], options: Mapping[str, str], schema: t.StructType | None
) -> Plan:
    """From an RDD of strings, each a record."""
    reader, arrays = format_for(state, source, options), lines.mapPartitions(_arrays)

    def survey(look: Callable[[Iterator[Any], Sample], Any]) -> list[Any]:
        with unwrapping_errors():
            return arrays.mapPartitionsWithIndex(
                lambda index, each: [look(iter(each), reader.sample(index, of_files=False))]
            ).collect()

    reader.prepare_for_lines(survey)
    schema = (reader.infer_from_lines(survey) if schema is None else schema).toNullable()
    reader.check(schema)
    batches = arrays.mapPartitions(functools.partial(reader.read_lines, schema=schema))
    return logical.ExistingRDD(made=attributes_of(schema), batches=batches._node)


def _arrays(records: Iterable[Any]) -> Iterator[Any]:
    for chunk in chunks(records):
        try:
            yield pa.array([str(each) for each in chunk], pa.string())
        except UnicodeEncodeError as error:
            raise PySparkTypeError(f"a record is not text in UTF-8: {error}") from None
