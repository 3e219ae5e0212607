"""A snapshot in Parquet, so that the commits before it need not be read."""

import dataclasses
import io
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pyspk.errors import MissingFileError
from pyspk.files.paths import File, open_file
from pyspk.files.splits import naming_errors
from pyspk.files.stores import store_of
from pyspk.sql.datasources.delta import actions, protocol
from pyspk.sql.datasources.delta.actions import KINDS, Entry
from pyspk.sql.datasources.delta.snapshot import Snapshot


def _conformed(array: Any, to: Any) -> Any:
    """Writers differ in which fields they have."""
    if not pa.types.is_struct(to):
        return array.cast(to)
    given = dict(zip(array.type.names, array.flatten()))
    parts = [
        _conformed(given[each.name], each.type) if each.name in given else pa.nulls(len(array), each.type)
        for each in to
    ]
    return pa.StructArray.from_arrays(parts, fields=list(to), mask=array.is_null())


def _tables_in(file: File) -> dict[str, Any]:
    """By the kind of action."""
    found = {}
    with naming_errors(file.url), open_file(file) as opened:
        stored = pq.ParquetFile(opened)
        for kind in KINDS.keys() & {each.name for each in stored.schema_arrow if pa.types.is_struct(each.type)}:
            names = set(stored.schema_arrow.field(kind).type.names) & set(KINDS[kind].names)
            batches = stored.iter_batches(columns=[f"{kind}.{name}" for name in names], use_threads=False)
            chunks = [_conformed(batch[0].drop_null(), KINDS[kind]) for batch in batches]
            found[kind] = pa.Table.from_struct_array(pa.chunked_array(chunks or [pa.array([], KINDS[kind])]))
    return found


def read(empty: Snapshot, version: int, parts: Sequence[File], entries_of: Callable[[File], list[Entry]]) -> Snapshot:
    entries: list[Entry] = []
    large = {"add": [empty.files], "remove": [empty.tombstones]}

    def take(file: File) -> None:
        for kind, table in _tables_in(file).items():
            if kind in large:
                large[kind].append(table)
            else:
                entries.extend((kind, each) for each in actions.as_actions(table))

    for file in parts:
        entries.extend(entries_of(file)) if file.name.endswith(".json") else take(file)
    for path in [action["path"] for kind, action in entries if kind == "sidecar"]:
        url, options = actions.url_of(f"{parts[0].folder}/_sidecars", path), parts[0].options
        if (found := store_of(url, options).status(url)) is None:
            raise MissingFileError(f"{url} is missing, and the checkpoint {parts[0].url} needs it")
        take(found.file._replace(options=options))
    files, tombstones = map(pa.concat_tables, large.values())
    return dataclasses.replace(empty, files=files, tombstones=tombstones).after(version, entries)


def written(snapshot: Snapshot) -> tuple[bytes, int]:
    """One file with the classic name suits every table. It comes with its number of actions."""
    oldest = actions.now() - snapshot.metadata.tombstone_milliseconds
    tombstones = snapshot.tombstones.filter(pc.greater(snapshot.tombstones["deletionTimestamp"], oldest))
    small = {
        "protocol": [snapshot.protocol],
        "metaData": [snapshot.metadata.action],
        "txn": [*snapshot.transactions.values()],
        "domainMetadata": [*snapshot.domains.values()],
    }
    if "v2Checkpoint" in protocol.features_of(snapshot.protocol):
        small["checkpointMetadata"] = [{"version": snapshot.version}]
    tables = {kind: actions.as_table(kind, own) for kind, own in small.items()}
    for kind, table in (("add", snapshot.files), ("remove", tombstones)):
        place = table.schema.get_field_index("dataChange")
        tables[kind] = table.set_column(place, "dataChange", pa.repeat(False, len(table)))
    schema, sink = pa.schema({kind: KINDS[kind] for kind in tables}), io.BytesIO()
    with pq.ParquetWriter(sink, schema, store_schema=False) as writer:
        for kind, table in tables.items():
            if rows := len(table):
                own = table.to_struct_array()
                writer.write_table(
                    pa.table([own if f.name == kind else pa.nulls(rows, f.type) for f in schema], schema=schema)
                )
    return sink.getvalue(), sum(map(len, tables.values()))
