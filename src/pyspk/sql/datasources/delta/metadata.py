"""A table's schema, partition columns and properties, and the names that its files have for its columns."""

import functools
import itertools
import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pyspk.errors import IllegalArgumentException
from pyspk.sql import types as t
from pyspk.sql.datasources.delta.actions import Action, now
from pyspk.sql.datasources.file.parquet.footers import FIELD_ID_KEY

# In a column's metadata
COLUMN_ID, PHYSICAL_NAME = "delta.columnMapping.id", "delta.columnMapping.physicalName"
GENERATION, INVARIANT, TYPE_CHANGES = "delta.generationExpression", "delta.invariants", "delta.typeChanges"
IDENTITY_START, IDENTITY_STEP = "delta.identity.start", "delta.identity.step"
IDENTITY_MARK, IDENTITY_IS_OPEN = "delta.identity.highWaterMark", "delta.identity.allowExplicitInsert"
# Among the properties
MAPPING, LAST_COLUMN_ID, CONSTRAINT = (
    "delta.columnMapping.mode",
    "delta.columnMapping.maxColumnId",
    "delta.constraints.",
)
CHANGE_FEED, ROW_TRACKING = "delta.enableChangeDataFeed", "delta.enableRowTracking"
COMMIT_TIMES, TYPE_WIDENING = "delta.enableInCommitTimestamps", "delta.enableTypeWidening"
ROW_COLUMNS = [f"delta.rowTracking.materializedRow{kind}ColumnName" for kind in ("Id", "CommitVersion")]
MILLISECONDS = {"week": 604_800_000, "day": 86_400_000, "hour": 3_600_000, "minute": 60_000, "second": 1000}
MILLISECONDS |= {"millisecond": 1, "microsecond": 0, "nanosecond": 0}


def map_fields(data_type: Any, change: Callable[[t.StructField], t.StructField]) -> Any:
    """At every depth. A field comes before those within it."""
    if isinstance(data_type, t.ArrayType):
        return t.ArrayType(map_fields(data_type.elementType, change), data_type.containsNull)
    if isinstance(data_type, t.MapType):
        key, value = (map_fields(each, change) for each in (data_type.keyType, data_type.valueType))
        return t.MapType(key, value, data_type.valueContainsNull)
    if isinstance(data_type, t.StructType):
        changed = map(change, data_type)
        return t.StructType([with_type(field, map_fields(field.dataType, change)) for field in changed])
    return data_type


def with_type(field: t.StructField, data_type: t.DataType) -> t.StructField:
    return t.StructField(field.name, data_type, field.nullable, field.metadata)


def with_marks(field: t.StructField, marks: Mapping[str, Any]) -> t.StructField:
    return t.StructField(field.name, field.dataType, field.nullable, {**field.metadata, **marks})


def without_marks(field: t.StructField) -> t.StructField:
    """As frames show it."""
    kept = {key: value for key, value in field.metadata.items() if not key.startswith("delta.")}
    return t.StructField(field.name, field.dataType, field.nullable, kept)


def all_fields(data_type: t.DataType) -> Iterator[t.StructField]:
    return (field for each in t.walk(data_type) if isinstance(each, t.StructType) for field in each)


def field_named(fields: t.StructType, name: str) -> t.StructField | None:
    """Delta never minds case."""
    return next((field for field in fields if field.name.lower() == name.lower()), None)


def fields_along(schema: t.StructType, names: Sequence[str]) -> list[t.StructField] | None:
    """A column, and the fields within it that the further names lead to."""
    found, within = list[t.StructField](), schema
    for name in names:
        if not isinstance(within, t.StructType) or (field := field_named(within, name)) is None:
            return None
        found.append(field)
        within = field.dataType  # type: ignore[assignment]
    return found


class Metadata:
    """It is never changed."""

    def __init__(self, action: Action) -> None:
        self.action = action
        self.properties: Mapping[str, str] = action.get("configuration") or {}
        self.partitioned_by: Sequence[str] = action.get("partitionColumns") or []

    @classmethod
    def new(cls) -> "Metadata":
        fixed = {"id": str(uuid.uuid4()), "format": {"provider": "parquet", "options": {}}, "createdTime": now()}
        return cls(fixed | {"partitionColumns": [], "configuration": {}}).with_schema(t.StructType())

    def replace(self, **fields: Any) -> "Metadata":
        return Metadata(self.action | fields)

    def with_schema(self, schema: t.StructType) -> "Metadata":
        return self.replace(schemaString=json.dumps(schema.jsonValue(), separators=(",", ":")))

    def with_properties(self, changes: Mapping[str, str | None]) -> "Metadata":
        merged = {**self.properties, **changes}
        return self.replace(configuration={key: value for key, value in merged.items() if value is not None})

    @functools.cached_property
    def schema(self) -> t.StructType:
        """As in Spark, a column of the type void is left out."""
        stored = t.StructType.fromJson(json.loads(self.action["schemaString"]))
        return t.StructType([field for field in stored if field.dataType != t.NULL])

    @functools.cached_property
    def visible_schema(self) -> t.StructType:
        visible: t.StructType = map_fields(self.schema, without_marks)
        return visible

    @property
    def keys(self) -> list[t.StructField]:
        return [field for name in self.partitioned_by if (field := field_named(self.schema, name))]

    @property
    def stored_fields(self) -> list[t.StructField]:
        keys = {field.name for field in self.keys}
        return [field for field in self.schema if field.name not in keys]

    # Properties

    def is_on(self, key: str) -> bool:
        return self.properties.get(key, "").lower() == "true"

    def milliseconds(self, key: str, default_days: int) -> int:
        text = self.properties.get(key, f"{default_days} days").lower()
        if not re.fullmatch(rf"\s*(interval)?(\s*\d+\s+({'|'.join(MILLISECONDS)})s?)+\s*", text):
            raise IllegalArgumentException(f"The property {key} is {text!r}: expected a time such as '7 days'.")
        return sum(int(count) * MILLISECONDS[unit] for count, unit in re.findall(r"(\d+)\s+([a-z]+?)s?\b", text))

    @property
    def tombstone_milliseconds(self) -> int:
        return self.milliseconds("delta.deletedFileRetentionDuration", 7)

    @property
    def log_milliseconds(self) -> int:
        return self.milliseconds("delta.logRetentionDuration", 30)

    @property
    def constraints(self) -> dict[str, str]:
        return {
            key.removeprefix(CONSTRAINT): text for key, text in self.properties.items() if key.startswith(CONSTRAINT)
        }

    @property
    def row_columns(self) -> list[str]:
        """In which rewritten rows keep their ids and the versions of their last changes."""
        return [self.properties[key] for key in ROW_COLUMNS] if self.is_on(ROW_TRACKING) else []

    # Column mapping

    @property
    def mapping(self) -> str:
        return self.properties.get(MAPPING, "none").lower()

    def physical_name(self, field: t.StructField) -> str:
        return str(field.name if self.mapping == "none" else field.metadata[PHYSICAL_NAME])

    def physical(self, fields: Sequence[t.StructField]) -> t.StructType:
        def stored(field: t.StructField) -> t.StructField:
            marks = {} if self.mapping == "none" else {FIELD_ID_KEY: field.metadata[COLUMN_ID]}
            return t.StructField(self.physical_name(field), field.dataType, True, marks)

        found: t.StructType = map_fields(t.StructType([*fields]), stored).toNullable()
        return found

    def with_columns_mapped(self, keeps_names: bool) -> "Metadata":
        """Columns that have no id yet get one. `keeps_names` is for those that files already hold."""
        if self.mapping == "none":
            return self
        taken = [int(self.properties.get(LAST_COLUMN_ID, 0))]
        taken += [field.metadata.get(COLUMN_ID, 0) for field in all_fields(self.schema)]
        numbers = itertools.count(max(taken) + 1)

        def mapped(field: t.StructField) -> t.StructField:
            if COLUMN_ID in field.metadata:
                return field
            name = field.name if keeps_names else f"col-{uuid.uuid4()}"
            return with_marks(field, {COLUMN_ID: next(numbers), PHYSICAL_NAME: name})

        schema = map_fields(self.schema, mapped)
        return self.with_schema(schema).with_properties({LAST_COLUMN_ID: str(next(numbers) - 1)})
