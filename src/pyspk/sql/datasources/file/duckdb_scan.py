"""Prepares a file scan for one query: its files, pruned, and who reads them."""

import contextlib
import datetime as dt
import functools
import glob
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import pyarrow as pa

from pyspk.errors import AnalysisException, JobError, PySparkException
from pyspk.files.paths import File, Version, local_version
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.datasources.file.format import Bound
from pyspk.sql.datasources.file.scan import Files, Reading
from pyspk.sql.execution.duckdb.rendering import quoted
from pyspk.sql.logical import FileRelation, Plan, ids
from pyspk.sql.logical.expressions import Expr, attribute
from pyspk.sql.types import values

COMPARISONS = {f"({{0}} {sign} {{1}})": sign for sign in ("=", "<", "<=", ">", ">=")}
MIRRORED = str.maketrans("<>", "><")
Result = TypeVar("Result")
REALS = (t.FLOAT, t.DOUBLE)

_versions: dict[str, tuple[Version | None, int]] = {}  # of each file that DuckDB was given, and how many came before
_unreadable: dict[str, Version | None] = {}  # by DuckDB


def narrowed(evaluate: Callable[[Plan], Any], relation: FileRelation, conditions: Sequence[Expr]) -> Plan:
    source, files = relation.source, relation.source.index.current()
    keys = {
        a: at - len(source.stored)
        for a in relation.made
        if len(source.stored) <= (at := relation.positions[a.id]) < source.metadata_position
    }
    on_keys = [each for each in conditions if each.references <= ids(keys)]
    if on_keys and files.files:
        row = attribute("row", t.LONG, False)
        batch = values.batch_of(
            [*(files.constants[at] for at in keys.values()), pa.array(range(len(files.files)), pa.int64())], 0
        )
        plan: Plan = logical.LocalRelation(made=(*keys, row), batch=batch, bounds=[0, batch.num_rows])
        for condition in on_keys:
            plan = logical.Filter(children=(plan,), defined={0: condition})
        with contextlib.suppress(PySparkException):  # the query raises it too, if such rows get to the condition
            files = files.take(evaluate(logical.project(plan, [row])).column(0).to_pylist())
    return relation.replace(files=_largest_first(files), bounds=[*_bounds(relation, conditions)])


def _largest_first(files: Files) -> Files:
    """As Spark reads them."""
    rows = [row for row, file in enumerate(files.files) if file.size]
    return files.take(sorted(rows, key=lambda row: -files.files[row].size))


def _bounds(relation: FileRelation, conditions: Sequence[Expr]) -> Iterator[Bound]:
    stored = relation.source.stored
    for test in (each for each in conditions if each.kind == "call" and each.detail in COMPARISONS):
        sign = COMPARISONS[test.detail]
        column, value = test.args if test.args[0].kind == "attribute" else reversed(test.args)
        is_ordered_alike = (
            value.kind == "literal" and type(value.detail) in (int, str, dt.date) and column.type == value.type
        )
        if column.kind == "attribute" and is_ordered_alike and (at := relation.positions[column.detail]) < len(stored):
            yield Bound(
                stored.fields[at].name, sign if column is test.args[0] else sign.translate(MIRRORED), value.detail
            )


@functools.lru_cache(maxsize=16)
def native_names(relation: FileRelation) -> dict[int, str] | None:
    """If DuckDB can read the files itself, its SQL for each stored column."""
    source, files = relation.source, relation.files.files
    positions = [relation.positions[a.id] for a in relation.made]
    if not files or source.metadata_position in positions:
        return None
    if any(file.url in _unreadable and _unreadable[file.url] == local_version(file.url) for file in files):
        return None
    stored = [position for position in positions if position < len(source.stored)]
    columns = source.format.native_columns(files, [source.stored.fields[position] for position in stored])
    return None if columns is None else dict(zip(stored, columns))


def with_fallback(run: Callable[[], Result]) -> Result:
    """Runs a query, and again with Arrow's reader for a file that DuckDB failed on, such as for invalid UTF-8.

    `run` has to plan the query anew each time.
    """
    while True:
        try:
            return run()
        except JobError as error:
            message = str(error)
            named = {path: version for path, (version, _) in list(_versions.items()) if f"{path} " in message}
            if "[FAILED_READ_FILE" not in message or named.items() <= _unreadable.items():
                raise
            _unreadable.update(named)


def native_columns(relation: FileRelation) -> list[str | int]:
    """Each column as DuckDB's SQL over a file, or as its place among the partition's values."""
    columns, stored = native_names(relation) or {}, len(relation.source.stored)

    def column(position: int, data_type: t.DataType) -> str | int:
        if position >= stored:
            return position - stored
        sql = f"CAST({columns[position]} AS {values.duck_type(data_type)})"
        # DuckDB answers min and max of a bare column from statistics, which for floats are only bounds.
        return f"(+{sql})" if data_type in REALS else sql

    return [column(relation.positions[a.id], a.type) for a in relation.made]


def native_source(relation: FileRelation, files: Sequence[File]) -> str:
    """DuckDB's scan of some of a relation's files."""
    paths = ", ".join(quoted(glob.escape(_spelling(file.url))) for file in files)
    # Parquet's statistics leave NaN out, though it is the greatest value.
    scan = f"read_parquet([{paths}], hive_partitioning = false, can_have_nan = true)"
    if not any(_has_real_field(a.type) for a in relation.made):
        return scan
    # A filter keeps min and max of a field from being answered from statistics. Unused fields are still not read.
    return f"(SELECT *, file_index, file_row_number FROM {scan} WHERE +file_row_number >= 0)"


def _has_real_field(data_type: t.DataType) -> bool:
    stored = t.storage_type(data_type)
    return isinstance(stored, t.StructType) and any(each in REALS for each in t.walk(stored))


def _spelling(path: str) -> str:
    """DuckDB caches a footer by its path as it is spelled, and may miss that the file was replaced.

    So each version of a file has a spelling of its own: its number in binary, as steps that lead nowhere.
    """
    version = local_version(path)
    known, number = _versions.get(path, (version, 0))
    if version != known:
        number += 1
    _versions[path] = version, number
    steps = "".join("/." if digit == "1" else "//" for digit in f"{number:b}") if number else ""
    return steps + path


def reading(relation: FileRelation) -> Reading:
    source = relation.source
    positions = [relation.positions[a.id] for a in relation.made]
    names = [source.stored.fields[position].name for position in positions if position < len(source.stored)]
    if source.format.name in ("csv", "json", "xml") and names == [source.format.corrupt_column]:
        advice = "Cache the frame first."
        if len(source.stored) == 1:
            advice = "No record could be parsed. If they span several lines, set the option multiLine."
        raise AnalysisException(
            f"[UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN] Whether a row is corrupt depends on the columns "
            f"that a query parses, and this one reads only {names[0]}. {advice}"
        )
    return Reading(source.format.within(relation.bounds), source.stored, positions)
