"""The actions of a log. Each is a dict as in a commit's JSON; many of a kind are an Arrow table as in a checkpoint."""

import time
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa

from pyspk.files.paths import absolute

Action = dict[str, Any]
Entry = tuple[str, Action]  # with its kind

TEXT, LONG, INT, FLAG = pa.string(), pa.int64(), pa.int32(), pa.bool_()
TEXTS, PAIRS = pa.list_(pa.field("element", TEXT)), pa.map_(TEXT, TEXT)
VECTOR = pa.struct(
    {"storageType": TEXT, "pathOrInlineDv": TEXT, "offset": INT, "sizeInBytes": INT, "cardinality": LONG}
)
OF_A_FILE = {"path": TEXT, "partitionValues": PAIRS, "size": LONG, "dataChange": FLAG, "tags": PAIRS}
OF_A_FILE |= {"deletionVector": VECTOR, "baseRowId": LONG, "defaultRowCommitVersion": LONG}
KINDS = {
    "add": pa.struct(OF_A_FILE | {"modificationTime": LONG, "stats": TEXT, "clusteringProvider": TEXT}),
    "remove": pa.struct(OF_A_FILE | {"deletionTimestamp": LONG, "extendedFileMetadata": FLAG}),
    "metaData": pa.struct(
        {
            **dict.fromkeys(("id", "name", "description", "schemaString"), TEXT),
            "format": pa.struct({"provider": TEXT, "options": PAIRS}),
            "partitionColumns": TEXTS,
            "configuration": PAIRS,
            "createdTime": LONG,
        }
    ),
    "protocol": pa.struct(
        {"minReaderVersion": INT, "minWriterVersion": INT, "readerFeatures": TEXTS, "writerFeatures": TEXTS}
    ),
    "txn": pa.struct({"appId": TEXT, "version": LONG, "lastUpdated": LONG}),
    "domainMetadata": pa.struct({"domain": TEXT, "configuration": TEXT, "removed": FLAG}),
    "sidecar": pa.struct({"path": TEXT}),
    "checkpointMetadata": pa.struct({"version": LONG}),
}


def now() -> int:
    """In a log's unit, milliseconds."""
    return time.time_ns() // 1_000_000


def as_table(kind: str, actions: Iterable[Action]) -> Any:
    return pa.Table.from_struct_array(pa.array([*actions], KINDS[kind]))


def as_actions(table: Any) -> list[Action]:
    return [without_nulls(each) for each in table.to_pylist(maps_as_pydicts="lossy")]


def without_nulls(action: Mapping[str, Any]) -> Action:
    kept = {key: value for key, value in action.items() if value is not None}
    return kept | ({"deletionVector": without_nulls(kept["deletionVector"])} if "deletionVector" in kept else {})


def key_of(file: Action) -> tuple[Any, ...]:
    """A data file with another deletion vector counts as another file."""
    vector = file.get("deletionVector") or {}
    return file["path"], vector.get("pathOrInlineDv"), vector.get("offset")


def removal_of(file: Action, changes_data: bool = True) -> Action:
    kept = {key: value for key, value in file.items() if key in OF_A_FILE}
    return kept | {"deletionTimestamp": now(), "dataChange": changes_data, "extendedFileMetadata": True}


def url_of(table: str, path: str) -> str:
    """A log's paths are URIs, which are relative unless the file lies elsewhere."""
    is_absolute = path.startswith("/") or ":/" in path.partition("=")[0]
    return absolute(unquote(path), table) if is_absolute else f"{table}/{unquote(path)}"


def as_uri(path: str) -> str:
    return quote(path, safe="/:=@+,")
