"""Tasks write files under new names in the table's folder, where they mean nothing until a commit names them."""

import collections
import contextlib
import functools
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pyspk import settings
from pyspk.errors import PathError
from pyspk.files.commit import open_attempt, options_for_attempt
from pyspk.files.stores import store_of
from pyspk.files.stores.base import FolderStore, ObjectStore
from pyspk.runtime.workspace import Workspace
from pyspk.sql import types as t
from pyspk.sql.datasources.delta import actions, statistics
from pyspk.sql.datasources.delta.actions import Entry
from pyspk.sql.datasources.delta.change_feed import CHANGE_TYPE
from pyspk.sql.datasources.delta.data_format import DataFormat
from pyspk.sql.datasources.delta.log import DeltaLog
from pyspk.sql.datasources.delta.metadata import CHANGE_FEED, Metadata
from pyspk.sql.datasources.file import format as file_format
from pyspk.sql.datasources.file.partitions import folder_of, spec_of
from pyspk.sql.datasources.file.task_writer import WriteFiles, Written
from pyspk.sql.datasources.source import Environment
from pyspk.sql.execution.driver import evaluate_constants
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical.builders import call
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.logical.providers import TaskWriter, Write
from pyspk.sql.logical.row_changes import STAYING, RowChange
from pyspk.sql.types import values

CHANGES_FOLDER = "_change_data"
CHANGE_TYPES = {
    RowChange.COPY: None,
    RowChange.UPDATE: "update_postimage",
    RowChange.DELETE: "delete",
    RowChange.INSERT: "insert",
    RowChange.BEFORE_UPDATE: "update_preimage",
}


class Rows(NamedTuple):
    """What is computed for each row."""

    columns: Sequence[Expr]  # the table's, and then any of row tracking
    check: Expr  # raises for a row that the table must not get
    change: Expr | None  # a `RowChange`


class Outcome(NamedTuple):
    entries: list[Entry]
    counts: collections.Counter[int]  # by `RowChange`


class DataWrite(Write):
    keeps_partitions = False

    def __init__(
        self,
        environment: Environment,
        log: DeltaLog,
        metadata: Metadata,
        rows: Rows,
        measured: Sequence[statistics.Path],
        options: Mapping[str, str],
    ) -> None:
        self._log, self._metadata, self._rows, self._measured = log, metadata, rows, measured
        self._format = DataFormat(environment, metadata, {**dict(log.options), **options})

    def columns(self) -> Sequence[Expr]:
        """The stored ones, the partition's as text, the change and the check."""
        metadata, (columns, check, change) = self._metadata, self._rows
        named = dict(zip(metadata.schema.names, columns))
        stored = [*(named[field.name] for field in metadata.stored_fields), *columns[len(named) :]]
        return [*stored, *(self._as_text(named[key.name]) for key in metadata.keys), *filter(None, [change]), check]

    def _as_text(self, key: Expr) -> Expr:
        if key.type == t.TIMESTAMP:
            binder = Binder(self._format.conf._replace(zone="UTC"), evaluate_constants)
            return binder.call("date_format", key, "yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'")
        return call("nullif({0}, '')", t.STRING, Binder(self._format.conf, evaluate_constants).cast(key, t.STRING))

    def task_writer(self) -> TaskWriter:
        metadata, source = self._metadata, self._format
        tracked = metadata.row_columns[: len(self._rows.columns) - len(metadata.schema)]
        schema = t.StructType(
            [*metadata.physical(metadata.stored_fields), *(t.StructField(n, t.LONG) for n in tracked)]
        )
        has_changes = self._rows.change is not None
        records_changes = has_changes and metadata.is_on(CHANGE_FEED)
        keys = [*map(metadata.physical_name, metadata.keys), *[CHANGES_FOLDER] * records_changes]
        most_rows = int(source.options.number("maxRecordsPerFile", settings.MAX_RECORDS_PER_FILE.of(source.settings)))
        return functools.partial(
            _write,
            _WriteData(source, schema, keys, self._log.url, most_rows, self._measured, records_changes),
            has_changes,
        )

    def commit(self, messages: Sequence[Outcome]) -> None:
        """That is the transaction's to do."""

    def abort(self, messages: Sequence[Outcome | None]) -> None:
        discard(self._log, [entry for message in messages if message for entry in message.entries])


def discard(log: DeltaLog, entries: Iterable[Entry]) -> None:
    """Files that surely no commit names. What stays is left to VACUUM."""
    urls = [actions.url_of(log.url, action["path"]) for _, action in entries]
    with contextlib.suppress(PathError):
        delete_files(log, urls)


def delete_files(log: DeltaLog, urls: Iterable[str]) -> None:
    store = log.store
    assert isinstance(store, ObjectStore | FolderStore)
    store.each(store.delete if isinstance(store, ObjectStore) else store.remove, urls)


def _write(step: "_WriteData", has_changes: bool, source: Iterable[Any], index: int, task: Workspace) -> Outcome:
    counts = collections.Counter[int]()

    def sorted_out() -> Iterator[Any]:
        for batch in source:
            *columns, _check = batch.columns
            if not has_changes:
                counts[RowChange.INSERT] += len(batch)
                yield values.batch_of(columns, len(batch))
                continue
            changes = columns.pop()
            counts.update({each["values"]: each["counts"] for each in pc.value_counts(changes).to_pylist()})
            if step.records_changes:
                yield from _with_change_data(columns, changes, len(step.schema))
            else:
                yield _chosen(columns, pc.is_in(changes, pa.array(STAYING, changes.type)))

    return Outcome(step(sorted_out(), index, task), counts)


def _chosen(columns: Sequence[Any], keeps: Any) -> Any:
    batch = values.batch_of(columns, len(keeps))
    return batch if keeps.true_count == len(keeps) else batch.filter(keeps)


def _with_change_data(columns: Sequence[Any], changes: Any, width: int) -> Iterator[Any]:
    """A row may go to both kinds of file. A last partition column tells them apart."""
    kinds, nulls = pa.array([*CHANGE_TYPES.values()], pa.string()).take(changes), pa.nulls(len(changes), pa.string())
    stored, keys = columns[:width], columns[width:]
    yield _chosen([*stored, nulls, *keys, nulls], pc.is_in(changes, pa.array(STAYING, changes.type)))
    yield _chosen([*stored, kinds, *keys, pa.repeat(CHANGES_FOLDER, len(changes))], kinds.is_valid())


@dataclass(frozen=True)
class _WriteData(WriteFiles):
    measured: Sequence[statistics.Path]
    records_changes: bool
    writes_empty_file = False

    @contextlib.contextmanager
    def new_file(self, place: Written, task: Workspace, written: list[Any]) -> Iterator[file_format.Write]:
        spec = spec_of(place.folder.split("/")) if place.folder else {}
        holds_changes = self.records_changes and spec.pop(CHANGES_FOLDER) is not None
        schema = t.StructType([*self.schema, CHANGE_TYPE]) if holds_changes else self.schema
        name = f"{'cdc' if holds_changes else 'part'}-{place.partition:05}-{uuid.uuid4()}.c000{self.format.ending}"
        path = os.path.join(CHANGES_FOLDER * holds_changes, folder_of(spec), name)
        options = options_for_attempt(self.format.store_options, task.attempt_number)
        if isinstance(store := store_of(self.staging, options), FolderStore):
            store.make_folder(f"{self.staging}/{path}".rpartition("/")[0])
        collector = statistics.Collector(schema, () if holds_changes else self.measured)
        with open_attempt(self.staging, path, None, options) as file:
            with self.format.writer(file, schema) as write_batch:

                def write(batch: Any) -> None:
                    collector.add(batch)
                    write_batch(batch.select(range(len(schema))))

                yield write
            size = file.tell()
        action = {"path": actions.as_uri(path), "partitionValues": spec, "size": size, "dataChange": not holds_changes}
        of_data = {"modificationTime": actions.now(), "stats": collector.text()}
        written.append(("cdc", action) if holds_changes else ("add", action | of_data))
