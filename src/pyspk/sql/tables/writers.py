"""A frame's ways into a table: `saveAsTable`, `insertInto` and `writeTo`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import syntax
from pyspk.sql.column import column_node, name_parts
from pyspk.sql.conf import setting_text
from pyspk.sql.formats import loading
from pyspk.sql.logical import Plan
from pyspk.sql.tables import definition, inserting
from pyspk.sql.tables.records import Buckets, Table

if TYPE_CHECKING:
    from pyspk.sql.dataframe import DataFrame
    from pyspk.sql.state import State


def buckets_of(bucket_by: tuple[int, Sequence[str]] | None, sort_by: Sequence[str]) -> Buckets | None:
    if sort_by and not bucket_by:
        raise AnalysisException("[SORT_BY_WITHOUT_BUCKETING] sortBy needs bucketBy.")
    return Buckets(*bucket_by, sort_by) if bucket_by else None


def save_as_table(state: "State", plan: Plan, table: Table, mode: str) -> None:
    """`table` is a draft. A temporary view of the same name is no obstacle."""
    if mode != "append" or state.names.find(table.parts) is None:
        with definition.tolerating_existing(mode == "ignore"):
            definition.create_as(state, table, plan, "error" if mode == "ignore" else mode)
    else:
        existing = state.names.table(table.parts, "An append")
        _require_alike(existing, table, plan)
        rows = inserting.conformed(state, existing, plan, [a.name for a in plan.output])
        inserting.insert(state, existing, rows, False, {})


def _require_alike(existing: Table, asked: Table, plan: Plan) -> None:
    def lowered(names: Sequence[str]) -> list[str]:
        return [name.lower() for name in names]

    def format_of(table: Table) -> str:
        return "hive" if table.is_hive else loading.format_name(table.format)

    def layout(buckets: Buckets | None) -> object:
        return buckets and (buckets.number, lowered(buckets.columns), lowered(buckets.sorted_by))

    aspects = {
        "format": (format_of(existing), format_of(asked)),
        "columns": (sorted(lowered(existing.schema.names)), sorted(lowered([a.name for a in plan.output]))),
        "partition columns": (lowered(existing.partitioned_by), lowered(asked.partitioned_by)),
        "buckets": (layout(existing.buckets), layout(asked.buckets)),
    }
    for aspect, (has, wanted) in aspects.items():
        if has != wanted:
            raise AnalysisException(f"Cannot append to {existing}: it has the {aspect} {has}, and the write {wanted}.")


def insert_into(state: "State", plan: Plan, name: str, overwrite: bool) -> None:
    """By position. As in Spark, the writer's options do not apply."""
    table = state.names.table(name_parts(name), "An insert")
    inserting.insert(state, table, inserting.conformed(state, table, plan), overwrite, {})


def no_replacing(name: str) -> AnalysisException:
    return AnalysisException(
        f"[UNSUPPORTED_FEATURE.TABLE_OPERATION] A table of files, such as {name}, cannot be replaced in one step. "
        'Drop it first, or use write.mode("overwrite").saveAsTable.'
    )


class DataFrameWriterV2:
    """Spark's own catalog lets it create a table, and no more."""

    def __init__(self, df: "DataFrame", table: str) -> None:
        self._state, self._plan, self._name = df._state, df._plan, table
        self._source: str | None = None
        self._options: dict[str, str] = {}
        self._properties: dict[str, str] = {}
        self._partitioned_by: list[str] = []

    def using(self, provider: str) -> Self:
        self._source = provider
        return self

    def option(self, key: str, value: Any) -> Self:
        return self.options(**{key: value})

    def options(self, **options: Any) -> Self:
        self._options |= {key: setting_text(value) for key, value in options.items()}
        return self

    def tableProperty(self, property: str, value: str) -> Self:
        self._properties[property] = value
        return self

    def partitionedBy(self, col: Any, *cols: Any) -> Self:
        self._partitioned_by = [
            _column_name(syntax.parsed(column_node(each), self._state.mode)) for each in (col, *cols)
        ]
        return self

    def clusterBy(self, col: str, *cols: str) -> NoReturn:
        raise NotSupportedError("CLUSTER BY for a table")

    def create(self) -> None:
        properties = dict(self._properties)
        path: Mapping[str, str] = {"path": properties.pop("location")} if "location" in properties else {}
        table = definition.draft(self._state, name_parts(self._name), self._source, {**self._options, **path})
        table = table.but(
            partitioned_by=self._partitioned_by, comment=properties.pop("comment", None), properties=properties
        )
        definition.create_as(self._state, table, self._plan)

    def replace(self) -> NoReturn:
        raise no_replacing(self._name)

    createOrReplace = replace

    def append(self) -> NoReturn:
        table = self._state.names.record(name_parts(self._name))
        raise AnalysisException(f"writeTo cannot write into {table}, a table of files. Use write.insertInto.")

    overwritePartitions = append

    def overwrite(self, condition: Any) -> NoReturn:
        self.append()


def _column_name(node: syntax.Node) -> str:
    if isinstance(node, syntax.Name) and len(node.parts) == 1:
        return node.parts[0]
    if isinstance(node, syntax.Resolved) and node.expression.kind == "attribute":
        return str(node.expression.name)
    raise NotSupportedError("partitioning a table by anything but its columns")
