"""The statistics of a file that is being written. A bound that cannot be stated truly is left out."""

import decimal
import itertools
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pyspk.sql import types as t
from pyspk.sql.datasources.delta.metadata import IDENTITY_START, Metadata, fields_along
from pyspk.sql.logical.syntax import name_parts

DEFAULT_COLUMNS, TEXT_LENGTH, LAST_LETTER = 32, 32, "\U0010ffff"
Path = tuple[str, ...]  # of physical names


def _leaves(fields: t.StructType, parents: Path = ()) -> Iterator[Path]:
    for field in fields:
        if isinstance(field.dataType, t.StructType):
            yield from _leaves(field.dataType, (*parents, field.name))
        elif not isinstance(field.dataType, t.UserDefinedType):
            yield *parents, field.name


def measured_columns(metadata: Metadata, clustered_by: Sequence[Sequence[str]]) -> list[Path]:
    stored = t.StructType(metadata.stored_fields)
    leaves = [*_leaves(metadata.physical(stored.fields))]
    wanted = [
        *map(tuple, clustered_by),
        *((metadata.physical_name(f),) for f in stored if IDENTITY_START in f.metadata),
    ]
    if (listed := metadata.properties.get("delta.dataSkippingStatsColumns")) is not None:
        named = (fields_along(stored, name_parts(name.strip())) for name in listed.split(",") if name.strip())
        wanted += [tuple(map(metadata.physical_name, fields)) for fields in named if fields]
    else:
        count = int(metadata.properties.get("delta.dataSkippingNumIndexedCols", DEFAULT_COLUMNS))
        wanted += leaves if count < 0 else leaves[:count]
    chosen = set(wanted)
    return [path for path in leaves if any(path[:length] in chosen for length in range(1, len(path) + 1))]


class Collector:
    def __init__(self, schema: t.StructType, columns: Sequence[Path]) -> None:
        self.rows, self._places = 0, {path: [*_places(schema, path)] for path in columns}
        self._are_instants = {
            path: fields[-1].dataType == t.TIMESTAMP for path in columns if (fields := fields_along(schema, path))
        }
        self._nulls = dict.fromkeys(columns, 0)
        self._bounds: dict[Path, list[Any]] = {path: [] for path in columns}

    def add(self, batch: Any) -> None:
        self.rows += len(batch)
        for path, (first, *inner) in self._places.items():
            array = pc.struct_field(batch.column(first), inner) if inner else batch.column(first)
            self._nulls[path] += array.null_count
            kind = array.type
            if pa.types.is_floating(kind) and pc.any(pc.is_nan(array)).as_py():
                self._bounds.pop(path, None)
            if path in self._bounds and not (pa.types.is_nested(kind) or kind in (pa.bool_(), pa.binary())):
                self._bounds[path] += [each for each in pc.min_max(array).values() if each.is_valid]

    def text(self) -> str:
        found: dict[Path, str] = {("numRecords",): str(self.rows)}
        for kind, choose in (("minValues", pc.min), ("maxValues", pc.max)):
            for path, bounds in self._bounds.items():
                if bounds and (
                    text := _bound_text(choose(pa.array(bounds)), kind == "maxValues", self._are_instants[path])
                ):
                    found[kind, *path] = text
        return _nested(found | {("nullCount", *path): str(count) for path, count in self._nulls.items()})


def _places(within: Any, path: Path) -> Iterator[int]:
    for name in path:
        yield within.names.index(name)
        within = within[name].dataType


def _bound_text(bound: Any, is_upper: bool, is_instant: bool) -> str | None:
    try:
        value = bound.as_py()
    except (OverflowError, ValueError):  # a year that Python lacks
        return None
    if isinstance(value, str):
        if is_upper and len(value) > TEXT_LENGTH:
            return None if value[TEXT_LENGTH] == LAST_LETTER else json.dumps(value[:TEXT_LENGTH] + LAST_LETTER)
        return json.dumps(value[:TEXT_LENGTH])
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    if isinstance(value, int | float):
        return repr(value) if math.isfinite(value) else None
    if pa.types.is_date(bound.type):
        return json.dumps(value.isoformat())
    return json.dumps(value.isoformat(timespec="milliseconds") + "Z" * is_instant)


def _nested(texts: dict[Path, str]) -> str:
    """`json` would round decimals."""
    if () in texts:
        return texts[()]
    groups = itertools.groupby(texts.items(), lambda item: item[0][0])
    members = (f"{json.dumps(name)}:{_nested({path[1:]: text for path, text in items})}" for name, items in groups)
    return f"{{{','.join(members)}}}"


def live_rows(file: dict[str, Any]) -> int | None:
    """Of an action, if its statistics tell."""
    stored = json.loads(file.get("stats") or "{}").get("numRecords")
    return None if stored is None else int(stored - (file.get("deletionVector") or {}).get("cardinality", 0))
