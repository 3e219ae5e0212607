"""DuckDB's own scan of Parquet files, for those that it reads as Spark does.

Spark reads the longest splits first, so the ends of large files come after the other files. Where the order of the rows
can be seen, DuckDB's scan follows that, as the tasks that read partitions do.
"""

import functools
import glob
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyspk.files.paths import File
from pyspk.files.splits import Split
from pyspk.sql import types as t
from pyspk.sql.datasources.file.format import Format
from pyspk.sql.datasources.file.parquet import rows_of_split
from pyspk.sql.datasources.file.reading import Files, pieces_of, splits_of
from pyspk.sql.execution.duckdb import files as duckdb_files
from pyspk.sql.execution.duckdb.sql_text import quoted, sql_literal
from pyspk.sql.logical.providers import ORDINAL, ScanRequest
from pyspk.sql.types import values

MAX_FILE_ROWS = 1 << 40
REALS = (t.FLOAT, t.DOUBLE)


class _Column(NamedTuple):
    source: str | int  # DuckDB's SQL over a file, or a place among the partition's values
    type: t.DataType


class _Run(NamedTuple):
    """What one call of DuckDB's reader gets: whole files, or some rows of one."""

    files: Files
    rows: range | None = None


def scan_in_duckdb(
    source: Format, files: Files, stored: t.StructType, positions: Sequence[int], request: ScanRequest
) -> "ParquetScan | None":
    if not files.files or any(duckdb_files.is_unreadable(file.url) for file in files.files):
        return None
    in_files = [position for position in positions if position < len(stored)]
    if (found := source.native_columns(files.files, [stored.fields[position] for position in in_files])) is None:
        return None
    names = dict(zip(in_files, found))
    columns = [
        _Column(_typed(names[position], a.type) if position in names else position - len(stored), a.type)
        for position, a in zip(positions, request.attributes)
    ]
    return ParquetScan(source, files, columns, request)


def _typed(sql: str, to: t.DataType) -> str:
    cast = f"CAST({sql} AS {values.duck_type(to)})"
    # DuckDB answers min and max of a bare column from statistics, which for floats are only bounds.
    return f"(+{cast})" if to in REALS else cast


class ParquetScan:
    def __init__(self, source: Format, files: Files, columns: Sequence[_Column], request: ScanRequest) -> None:
        self._format, self._files, self._columns, self._request = source, files, columns, request

    def query(self, with_ordinal: bool) -> str:
        selects, files_before = [], 0
        for files, rows in self._runs():
            columns = [_for_files(column, files) for column in self._columns]
            ordinal = _row_ordinal(f"file_index + {files_before:d}") if self._files.files[1:] else "file_row_number"
            selects.append(_select(columns, ordinal if with_ordinal else None, self._reader(files.files), rows))
            files_before += len(files.files)
        return " UNION ALL ".join(selects)

    def partition_queries(self) -> Sequence[Callable[[], str]]:
        numbers, queries = itertools.count(), list[Callable[[], str]]()
        for pieces in pieces_of(self._files, self._format, self._request.parallelism):
            reads = [
                _SplitRead(
                    split,
                    next(numbers),
                    [_for_piece(each, constants) for each in self._columns],
                    self._reader([split.file]),
                )
                for split, constants in pieces
            ]
            queries.append(functools.partial(_partition_query, reads))
        return queries

    def _reader(self, files: Sequence[File]) -> str:
        paths = ", ".join(quoted(glob.escape(duckdb_files.spelling(file.url))) for file in files)
        # Parquet's statistics leave NaN out, though it is the greatest value.
        scan = f"read_parquet([{paths}], hive_partitioning = false, can_have_nan = true)"
        if not any(_has_real_field(column.type) for column in self._columns):
            return scan
        # A filter keeps min and max of a field from being answered from statistics. Unused fields are still not read.
        return f"(SELECT *, file_index, file_row_number FROM {scan} WHERE +file_row_number >= 0)"

    def _runs(self) -> list[_Run]:
        files = self._files
        if not self._request.is_order_seen or len(files.files) == 1:
            return [_Run(files)]
        numbers = {file: number for number, file in enumerate(files.files)}
        groups: list[list[Split]] = []
        for split in self._joined_splits():
            if groups and _is_whole(split) and _is_whole(groups[-1][-1]):
                groups[-1].append(split)
            else:
                groups.append([split])
        if len(groups) == 1 or len(numbers) < len(files.files):  # a file that is named twice is read in turn
            return [_Run(files)]
        return [_Run(files.take([numbers[split.file] for split in group]), _rows_of(group[0])) for group in groups]

    def _joined_splits(self) -> list[Split]:
        """In the order that they are read, with neighbours as one."""
        joined: list[Split] = []
        for split in itertools.chain.from_iterable(
            splits_of(self._files.files, self._format, self._request.parallelism)
        ):
            if joined and (joined[-1].file, joined[-1].stop) == (split.file, split.start):
                joined[-1] = joined[-1]._replace(stop=split.stop)
            else:
                joined.append(split)
        return joined


class _SplitRead(NamedTuple):
    split: Split
    number: int  # among those of all the tasks
    columns: Sequence[str]
    reader: str


def _partition_query(reads: Sequence[_SplitRead]) -> str:
    """In the task, since a split's rows are found in its file's footer."""
    return " UNION ALL ".join(
        _select(read.columns, _row_ordinal(str(read.number)), read.reader, _rows_of(read.split)) for read in reads
    )


def _select(columns: Sequence[str], ordinal: str | None, reader: str, rows: range | None) -> str:
    named = [f"{sql} AS p{index}" for index, sql in enumerate(columns or ["1"])]
    if ordinal is not None:
        named.append(f"{ordinal} AS {ORDINAL}")
    within = "" if rows is None else f" WHERE file_row_number >= {rows.start:d} AND file_row_number < {rows.stop:d}"
    return f"SELECT {', '.join(named)} FROM {reader}{within}"


def _for_files(column: _Column, files: Files) -> str:
    if isinstance(column.source, str):
        return column.source
    constants = [sql_literal(value, column.type) for value in files.constants[column.source].to_pylist()]
    return f"[{', '.join(constants)}][CAST(file_index AS BIGINT) + 1]"


def _for_piece(column: _Column, constants: Sequence[Any]) -> str:
    if isinstance(column.source, str):
        return column.source
    return sql_literal(constants[column.source][0].as_py(), column.type)


def _row_ordinal(piece: str) -> str:
    """A row's position, given the number of its file or of its split."""
    return f"(CAST({piece} AS BIGINT) * {MAX_FILE_ROWS} + file_row_number)"


def _is_whole(split: Split) -> bool:
    return split.stop - split.start == split.file.size


def _rows_of(split: Split) -> range | None:
    return None if _is_whole(split) else rows_of_split(split)


def _has_real_field(data_type: t.DataType) -> bool:
    stored = t.storage_type(data_type)
    return isinstance(stored, t.StructType) and any(each in REALS for each in t.walk(stored))
