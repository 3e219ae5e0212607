"""A frame's ways into a table: `saveAsTable`, `insertInto` and `writeTo`."""

from collections.abc import Sequence

from pyspk.errors import AnalysisException
from pyspk.sql.catalog.records import Table
from pyspk.sql.commands import definition, inserting
from pyspk.sql.datasources.file.formats import format_name
from pyspk.sql.logical import Plan
from pyspk.sql.logical.layout import Buckets
from pyspk.sql.logical.syntax import name_parts
from pyspk.sql.session.state import SessionState


def buckets_of(bucket_by: tuple[int, Sequence[str]] | None, sort_by: Sequence[str]) -> Buckets | None:
    if sort_by and not bucket_by:
        raise AnalysisException.of("SORT_BY_WITHOUT_BUCKETING", "sortBy needs bucketBy.")
    return Buckets(*bucket_by, sort_by) if bucket_by else None


def save_as_table(state: SessionState, plan: Plan, table: Table, mode: str) -> None:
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
        return "hive" if table.is_hive else format_name(table.format)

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


def insert_into(state: SessionState, plan: Plan, name: str, overwrite: bool) -> None:
    """By position. As in Spark, the writer's options do not apply."""
    table = state.names.table(name_parts(name), "An insert")
    inserting.insert(state, table, inserting.conformed(state, table, plan), overwrite, {})


def no_replacing(name: str) -> AnalysisException:
    return AnalysisException.of(
        "UNSUPPORTED_FEATURE.TABLE_OPERATION",
        f"A table of files, such as {name}, cannot be replaced in one step. "
        'Drop it first, or use write.mode("overwrite").saveAsTable.',
    )
