"""OPTIMIZE: the same rows in fewer files, perhaps along a Z-order curve."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence

from pyspk import settings
from pyspk.errors import AnalysisException
from pyspk.files.paths import qualified
from pyspk.sql import logical
from pyspk.sql.analysis import reshape, selection
from pyspk.sql.analysis.resolver import Item, Resolver
from pyspk.sql.commands.delta import checked_rows, properties, tables
from pyspk.sql.commands.delta.row_changes import DeltaTarget
from pyspk.sql.commands.delta.tables import Located
from pyspk.sql.commands.runners.dispatch import result
from pyspk.sql.datasources.delta import metadata as m
from pyspk.sql.datasources.delta import statistics
from pyspk.sql.datasources.delta.actions import Action
from pyspk.sql.datasources.delta.skipping import partition_values
from pyspk.sql.datasources.delta.transaction import Transaction
from pyspk.sql.datasources.file.scan import rows_meeting
from pyspk.sql.logical import Plan, ids, syntax
from pyspk.sql.session.state import SessionState

RANK_BITS, CURVE_BITS, CLUSTERED = 10, 62, "liquid"
SIZES = "struct<min: long, max: long, avg: double, totalFiles: long, totalSize: long>"
RESULT = f"""path string, metrics struct<numFilesAdded: long, numFilesRemoved: long, filesAdded: {SIZES},
    filesRemoved: {SIZES}, partitionsOptimized: long, totalConsideredFiles: long, totalFilesSkipped: long>"""


def optimize(
    state: SessionState,
    table: Located,
    where: syntax.Node | None,
    z_order: Sequence[Sequence[str]],
    is_full: bool = False,
) -> Plan:
    with tables.transaction(state, table) as change:
        target, clustered_by = (
            DeltaTarget(state, change),
            properties.clustering_columns(change.metadata, change.snapshot.clustered_by),
        )
        _require_valid(change.metadata, z_order, bool(clustered_by), where is not None)
        considered = _considered(state, change, target, where)
        is_current = (
            clustered_by and not is_full and all(each.get("clusteringProvider") for each in considered.values())
        )
        groups = [] if is_current else _groups(state, considered, bool(z_order or clustered_by))
        if chosen := [number for group in groups for number in group]:
            removed = [considered[number] for number in chosen]
            change.remove(removed, changes_data=False)
            _rewrite(state, change, target.rows(chosen).plan, removed, z_order or clustered_by)
            for file in change.files("add"):
                file |= {"dataChange": False} | ({"clusteringProvider": CLUSTERED} if clustered_by else {})
            metrics = {"numAddedFiles": len(change.files("add")), "numRemovedFiles": len(removed)}
            metrics |= {
                f"num{verb}Bytes": _sizes(change.files(kind))[-1]
                for verb, kind in (("Added", "add"), ("Removed", "remove"))
            }
            change.commit(
                "OPTIMIZE",
                {"zOrderBy": [*map(".".join, z_order)], "clusterBy": [*map(".".join, clustered_by)]},
                metrics,
            )
    added, removed = change.files("add"), change.files("remove")
    summary = (
        len(added),
        len(removed),
        _sizes(added),
        _sizes(removed),
        len(groups),
        len(considered),
        len(considered) - len(chosen),
    )
    return result(RESULT, [(qualified(table.log.url), summary)])


def _sizes(files: Sequence[Action]) -> tuple[int | None, int | None, float, int, int]:
    sizes = [file["size"] for file in files]
    return min(sizes, default=None), max(sizes, default=None), sum(sizes) / max(1, len(sizes)), len(sizes), sum(sizes)


def _require_valid(metadata: m.Metadata, z_order: Sequence[Sequence[str]], is_clustered: bool, has_where: bool) -> None:
    if is_clustered and (z_order or has_where):
        condition = "DELTA_CLUSTERING_WITH_ZORDER_BY" if z_order else "DELTA_CLUSTERING_WITH_PARTITION_PREDICATE"
        raise AnalysisException.of(condition, "A clustered table is optimized whole, by its own columns.")
    for path in z_order:
        if (fields := m.fields_along(metadata.schema, path)) is None:
            raise AnalysisException.of(
                "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST", f"There is no column `{'.'.join(path)}`."
            )
        if fields[0] in metadata.keys:
            raise AnalysisException.of("DELTA_ZORDERING_ON_PARTITION_COLUMN", f"`{path[0]}` is a partition column.")


def _considered(
    state: SessionState, change: Transaction, target: DeltaTarget, where: syntax.Node | None
) -> dict[int, Action]:
    """By their numbers."""
    metadata, files, rows = change.metadata, change.snapshot.files, target.rows([])
    numbers: Sequence[int] = range(len(files))
    if where is not None:
        test = selection.condition_of(Resolver(state.context(), rows.plan), where)
        keys = {a: f for a, f in zip(rows.columns, metadata.schema) if f in metadata.keys}
        if not test.references <= ids(keys):
            raise AnalysisException.of(
                "DELTA_NON_PARTITION_COLUMN_REFERENCE", f"{test.text} may use only partition columns."
            )
        numbers = rows_meeting(
            [test], {a: partition_values(metadata, f, files, state.sql_conf) for a, f in keys.items()}, len(files)
        )
    return dict(zip(numbers, target.actions_of(numbers)))


def _groups(state: SessionState, files: dict[int, Action], reorders: bool) -> list[list[int]]:
    """For each partition, the files that are worth writing again."""
    least, found = state.setting(settings.DELTA_LEAST_FILE_BYTES), defaultdict(list)
    for number, file in files.items():
        if reorders or file["size"] < least or "deletionVector" in file:
            found[tuple(sorted(file["partitionValues"].items()))].append(number)
    return [group for group in found.values() if reorders or group[1:] or "deletionVector" in files[group[0]]]


def _rewrite(
    state: SessionState, change: Transaction, rows: Plan, files: Sequence[Action], order: Sequence[Sequence[str]]
) -> None:
    """Each partition's rows go to one task, which begins a new file whenever one has about the wanted size."""
    context, keys = state.context(), [syntax.Name([key.name]) for key in change.metadata.keys]
    rows = logical.project(rows, rows.output[:-1])
    columns = rows.output
    if order:
        rows = _with_curve(state, rows, order)
    rows = reshape.repartition(context, rows, "hash" if keys else "coalesce", state.parallelism if keys else 1, keys)
    if order:
        rows = selection.sort(context, rows, [*keys, syntax.Resolved(rows.output[-1])], is_global=False)
    counts, size = [*map(statistics.live_rows, files)], sum(file["size"] for file in files)
    most = (
        math.ceil(sum(filter(None, counts)) * state.setting(settings.DELTA_MOST_FILE_BYTES) / size)
        if all(counts)
        else 0
    )
    checked_rows.write_rows(
        state,
        change,
        logical.project(rows, columns),
        {"maxrecordsperfile": str(most)},
        may_insert=False,
        keeps_order=True,
    )


def _with_curve(state: SessionState, rows: Plan, order: Sequence[Sequence[str]]) -> Plan:
    """A last column, in which the bits of the columns' ranks take turns."""
    context, call, bits = state.context(), state.binder("ZORDER").call, min(RANK_BITS, CURVE_BITS // len(order))
    resolver = Resolver(context, rows)
    if not order[1:]:
        return selection.build(
            context, rows, [*map(Item, rows.output), Item(resolver.resolve(syntax.Name(order[0])), ["\0z"])]
        )
    shares = (
        syntax.Over(syntax.Call("percent_rank"), [], [syntax.Ordered(syntax.Name(path), True, True)], None)
        for path in order
    )
    ranks = [call("floor", call("*", resolver.resolve(share), (1 << bits) - 1)) for share in shares]
    ranked = selection.build(
        context, rows, [*map(Item, rows.output), *(Item(rank, [f"\0{at}"]) for at, rank in enumerate(ranks))]
    )
    parts = [
        call("shiftleft", call("&", call("shiftright", rank, bit), 1), bit * len(order) + at)
        for at, rank in enumerate(ranked.output[len(rows.output) :])
        for bit in range(bits)
    ]
    return selection.build(
        context, ranked, [*map(Item, rows.output), Item(functools.reduce(functools.partial(call, "|"), parts), ["\0z"])]
    )
