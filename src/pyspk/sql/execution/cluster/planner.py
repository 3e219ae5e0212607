"""Builds stages from the leaves up, and cuts them where rows have to meet.

A shuffle keeps the order of each key's rows, so `first`, `collect_list` and ties come out as on one machine.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pyspk import settings
from pyspk.api.application import call_site
from pyspk.api.context import SparkContext
from pyspk.api.rdd import RDD
from pyspk.errors import NotSupportedError
from pyspk.plan.node import LineageNode
from pyspk.plan.pipeline import piped
from pyspk.plan.steps import MapPartitions
from pyspk.runtime.storage_level import StorageLevel
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.datasources.file import duckdb_scan
from pyspk.sql.execution import batches, slicing
from pyspk.sql.execution.cluster import ranges
from pyspk.sql.execution.cluster.stages import Deferred, Feed, Share, Stage, sealed
from pyspk.sql.execution.errors import unwrapping_errors
from pyspk.sql.execution.planner import PYTHON_IN_SUBQUERY, Physical, Planner, below_narrow, stops_early
from pyspk.sql.logical import SMALL_BYTES, Plan, ids
from pyspk.sql.logical.expressions import Expr, attribute_for, call, joined, sort_key
from pyspk.sql.logical.recursion_limit import deep_recursion
from pyspk.sql.logical.traversal import with_parts
from pyspk.sql.optimizer import prune_subqueries, reorder_joins, split_aggregates
from pyspk.sql.optimizer.prune_columns import prune_columns
from pyspk.sql.optimizer.push_filters import conjuncts
from pyspk.sql.optimizer.stabilize_order import Seen, with_measure
from pyspk.sql.optimizer.statistics import estimate

MAX_BROADCAST_BYTES = 128 << 20  # unless the threshold is set higher
PARTITIONS_OF_UNKNOWN_SIZE = 2  # for each slot
SLICE_ROWS = 1 << 21  # in a partition whose bounds can be seen, and so cannot go by the bytes that a query reads
ROW_BY_ROW = (logical.Project, logical.Filter, logical.Generate)
STAGED = (*ROW_BY_ROW, logical.Sort, logical.Limit, logical.Window, logical.Aggregate, logical.Join)


def _is_native(plan: Plan) -> bool:
    return isinstance(plan, logical.FileRelation) and duckdb_scan.native_names(plan) is not None


def _is_readable_anywhere(plan: Plan) -> bool:
    leaf = below_narrow(plan)
    if isinstance(leaf, logical.Ordinal):
        return _keeps_file_positions(leaf.child)
    return _is_native(leaf) or isinstance(leaf, logical.LocalRelation | logical.Range)


def _keeps_file_positions(plan: Plan) -> bool:
    while isinstance(plan, logical.Project | logical.Filter):
        if any("subquery" in each.kinds for each in plan.defined.values()):
            return False
        plan = plan.child
    return _is_native(plan)


def _partition_keys(plan: Plan) -> Sequence[Expr]:
    window = next(iter(plan.defined.values()))
    return window.args[1 : 1 + window.detail.partitions]


def _total_sort_below(plan: Plan) -> logical.Sort | None:
    below = plan.child
    while isinstance(below, logical.Project) and not below.defined:
        below = below.child
    has_subquery = any("subquery" in each.kinds for node in (plan, below) for each in node.defined.values())
    return below if isinstance(below, logical.Sort) and below.is_total and not has_subquery else None


class _Size(NamedTuple):
    bytes: int
    rows: int


def _size_of(partition: Iterable[Any]) -> list[_Size]:
    sizes = [_Size(batch.nbytes, batch.num_rows) for batch in partition]
    return [_Size(sum(each.bytes for each in sizes), sum(each.rows for each in sizes))]


class DistributedPlanner(Planner):
    """Unless it is forced to, it leaves a small query to the driver."""

    def __init__(
        self, context: SparkContext, conf: SQLConf, cached: Mapping[Plan, Plan], texts: Mapping[str, str]
    ) -> None:
        super().__init__(context, conf, cached)
        self._texts, self._is_forced = dict(texts), bool(settings.DISTRIBUTED.of(texts))
        self._is_small, self._measures = True, True
        self._stored: list[RDD[Any]] = []

    @property
    def _spreads(self) -> bool:
        return self._is_forced or not self._is_small

    def _optimized(self, plan: Plan, seen: Seen = Seen.ORDER) -> Plan:
        plan = super()._optimized(plan, seen)
        self._is_small = plan.size <= SMALL_BYTES
        return plan if self._is_small else prune_columns(prune_subqueries.lightened(reorder_joins.in_join_order(plan)))

    def collect(self, plan: Plan) -> list[Any]:
        try:
            return super().collect(plan)
        finally:
            for rdd in self._stored:
                rdd.unpersist()

    def batches(self, plan: Plan, seen: Seen = Seen.PARTITIONS, at_least_one: bool = False) -> RDD[Any]:
        with deep_recursion():
            plan = self._optimized(plan, seen)
        return RDD(
            LineageNode(Deferred(functools.partial(self._node_of, plan, at_least_one)), site=call_site()), self._context
        )

    def explain(self, plan: Plan, mode: str) -> str:
        """By estimates, since it runs nothing."""
        self._measures = False
        return super().explain(plan, mode)

    def _for_results(self, plan: Plan) -> Physical | None:
        return self._partitioned(plan) if self._spreads else super()._for_results(plan)

    def _partitioned(self, plan: Plan) -> Physical:
        bottom = below_narrow(plan)
        if self._spreads and (_is_native(bottom) or (isinstance(bottom, STAGED) and not stops_early(bottom))):
            return self._sealed(self._staged(plan, ordered=True))
        return super()._partitioned(plan)

    def _sealed(self, stage: Stage) -> Physical:
        return sealed(stage, self._now)

    # Between stages

    def _fed(self, plan: Plan, source: Physical) -> Stage:
        if not source.node.num_partitions:
            source = source._replace(node=self._empty_partition())
        size = estimate(plan)
        return Stage(Feed(made=plan.output, source=source, known_size=size), source.node.num_partitions)

    def _partitions_for(self, size: int) -> int:
        slots, advised = self._context.defaultParallelism, settings.ADVISED_PARTITION_BYTES.of(self._texts)
        if size <= min(SMALL_BYTES, advised):
            return 1
        wanted = PARTITIONS_OF_UNKNOWN_SIZE * slots if size >= logical.UNKNOWN_SIZE else -(-size // advised)
        return min(-(-wanted // slots) * slots, max(slots, settings.SHUFFLE_PARTITIONS.of(self._texts)))

    def _together(self, stage: Stage) -> Stage:
        return (
            stage if stage.partitions == 1 else self._fed(stage.plan, self._gathered(self._sealed(stage), lazily=False))
        )

    def _routed(self, stage: Stage, rows: Plan, target: Expr, partitions: int, how: str) -> Stage:
        """`rows` is the stage's plan, with what more the target needs."""
        column, width = attribute_for(target), len(stage.plan.output)
        source = self._sealed(
            stage._replace(plan=logical.project(rows, [*stage.plan.output, column], {column.id: target}))
        )
        route = MapPartitions(functools.partial(batches.routed, width, width=width))
        return self._fed(stage.plan, self._exchanged(source, route, partitions, how))

    def _hashed(self, stage: Stage, keys: Sequence[Expr], partitions: int) -> Stage:
        if partitions == 1 or not keys:
            return self._together(stage)
        target = call(f"CAST(hash({{0}}) % {partitions:d} AS INTEGER)", t.INT, joined(", ", keys), nullable=False)
        return self._routed(
            stage,
            stage.plan,
            target,
            partitions,
            f"hashpartitioning({', '.join(key.text for key in keys)}, {partitions})",
        )

    def _kept(self, source: Physical) -> tuple[Physical, list[_Size]]:
        """Compute and store each partition."""
        stored: RDD[Any] = RDD(piped(source.node, MapPartitions(iter), site=call_site()), self._context)
        self._stored.append(stored.persist(StorageLevel.MEMORY_AND_DISK))
        with unwrapping_errors():
            sizes = stored.mapPartitions(_size_of).collect()
        return source._replace(node=stored._node, is_stored=True), sizes

    def _sliced(self, source: Physical, partitions: int) -> Physical:
        if partitions == 1 or source.node.num_partitions <= 1:
            return super()._sliced(source, partitions)
        source, sizes = self._kept(source) if self._measures else (source, [])
        counts = [each.rows for each in sizes]
        partitions = max(partitions, min(sum(counts) // SLICE_ROWS, settings.SHUFFLE_PARTITIONS.of(self._texts)))
        route = functools.partial(slicing.sliced, partitions, counts)
        return self._exchanged(source, MapPartitions(route, with_index=True), partitions, f"Slices({partitions})")

    def _measured(self, stage: Stage) -> Feed:
        """Run a stage, and keep its rows."""
        source, size, rows = self._sealed(stage), estimate(stage.plan), 0
        if self._measures:
            source, sizes = self._kept(source)
            size, rows = sum(each.bytes for each in sizes), sum(each.rows for each in sizes)
        return Feed(made=stage.plan.output, source=source, known_size=size, rows=rows)

    def _broadcast_limit(self, beside: Stage) -> int:
        """Unless it is set, it grows while copies for all the tasks cost less than shuffling both sides."""
        threshold = settings.BROADCAST_THRESHOLD.of(self._texts)
        if settings.BROADCAST_THRESHOLD.key in self._texts:
            return threshold
        break_even = (
            2 * estimate(beside.plan) // (beside.partitions - 3) if beside.partitions > 3 else MAX_BROADCAST_BYTES
        )
        return max(threshold, min(break_even, MAX_BROADCAST_BYTES))

    def _broadcast(self, plan: Plan, beside: Stage, must: bool) -> Plan | Stage:
        """What gives each task of a stage all of a plan's rows, or else the plan's own stage."""
        limit = self._broadcast_limit(beside)
        if _is_readable_anywhere(plan) and (must or estimate(plan) <= limit):
            return plan
        stage = self._staged(plan, ordered=False)
        if limit < 0 and not must:
            return stage
        feed = self._measured(stage)
        return feed.replace(is_broadcast=True) if must or feed.size <= limit else stage._replace(plan=feed)

    # The kinds of node

    def _staged(self, plan: Plan, ordered: bool, most_rows: int | None = None) -> Stage:
        """`ordered` is whether the rows' order shows above, and `most_rows` how many of them are used."""
        if isinstance(plan, logical.FileRelation) and _is_native(plan):
            partitions = self._pieces(plan)
            return Stage(
                Share(made=plan.output, relation=plan, partitions=partitions, known_size=estimate(plan)),
                len(partitions),
            )
        if isinstance(plan, logical.Ordinal) and _keeps_file_positions(plan.child):  # so no task needs another's count
            return self._staged(plan.child, ordered=True).under(plan)
        if not isinstance(plan, STAGED) or stops_early(plan):
            return self._fed(plan, super()._partitioned(plan))
        if isinstance(plan, logical.Join):
            return self._join(plan)
        if isinstance(plan, logical.Aggregate):
            return self._aggregate(plan)
        if isinstance(plan, logical.Limit):
            return self._limit(plan)
        if isinstance(plan, logical.Sort) and plan.is_global:
            return self._sort(plan, most_rows) if ordered else self._staged(plan.child, ordered)
        is_window, keeps_count = isinstance(plan, logical.Window), isinstance(plan, logical.Project)
        if is_window and _partition_keys(plan) and (sort := _total_sort_below(plan)):
            return self._sorted_after_shuffle(plan, sort, _partition_keys(plan))
        child, plan = self._with_subqueries(
            self._staged(plan.child, ordered or is_window, most_rows if keeps_count else None), plan
        )
        if is_window and child.partitions > 1:
            child = self._hashed(child, _partition_keys(plan), self._partitions_for(estimate(child.plan)))
        return child.under(plan)

    def _sorted_after_shuffle(self, plan: Plan, sort: logical.Sort, keys: Sequence[Expr]) -> Stage:
        """A sort that only orders each key's rows needs no shuffle of its own."""
        stage = self._staged(sort.child, ordered=False)
        if stage.partitions > 1:
            stage = self._hashed(stage, keys, self._partitions_for(estimate(stage.plan)))
        return stage._replace(plan=logical.project(stage.under(sort).plan, plan.child.output)).under(plan)

    def _first_rows(self, plan: logical.Aggregate, sort: logical.Sort) -> Stage:
        """Each task keeps a group's first row with its position, which then orders the tasks' rows."""
        stage = self._staged(sort.child, ordered=False).under(sort)
        halves = split_aggregates.split(plan, stage.plan)
        assert halves is not None
        if stage.partitions == 1:
            return stage.under(plan)
        partial, finished = halves
        partial = with_measure(partial, "min", [ranges.as_bytes(sort.defined.values())], t.BINARY)
        partitions = self._partitions_for(estimate(stage.plan))
        rows = self._hashed(stage._replace(plan=partial), partial.made[: partial.groups], partitions)
        return rows._replace(plan=finished(rows.under(sort.replace(defined={0: sort_key(partial.made[-1])})).plan))

    def _limit(self, plan: logical.Limit) -> Stage:
        most = None if plan.count is None else plan.count + plan.offset
        child = self._staged(plan.child, True, most)
        if most is not None and child.partitions > 1:
            child = child.under(plan.replace(count=most, offset=0))
        return self._together(child).under(plan)

    def _sort(self, sort: logical.Sort, most_rows: int | None) -> Stage:
        child, plan = self._with_subqueries(self._staged(sort.child, ordered=not sort.is_total), sort)
        if most_rows is not None and child.partitions > 1:
            child = child.under(plan).under(logical.Limit(children=(plan,), count=most_rows))
        if most_rows is not None or self._partitions_for(estimate(child.plan)) == 1:
            return self._together(child).under(plan)
        child = child._replace(plan=(feed := self._measured(child)))
        if (partitions := self._partitions_for(feed.size)) == 1:
            return self._together(child).under(plan)
        column = attribute_for(key := ranges.as_bytes(plan.defined.values()))
        keyed, bounds = logical.project(feed, [*feed.output, column], {column.id: key}), []
        if self._measures:
            step = max(1, feed.rows // (ranges.SAMPLES_FOR_EACH_RANGE * partitions))
            keys: RDD[Any] = RDD(self._sealed(child._replace(plan=keyed.replace(made=(column,)))).node, self._context)
            with unwrapping_errors():
                bounds = ranges.bounds_of(
                    keys.mapPartitions(functools.partial(ranges.every, step)).collect(), partitions
                )
        how = f"rangepartitioning({', '.join(key.text for key in plan.defined.values())}, {partitions})"
        return self._routed(child, keyed, ranges.range_of(column, bounds), partitions, how).under(plan)

    def _aggregate(self, plan: Any) -> Stage:
        is_keyed = plan.groups and plan.sets is None
        if not is_keyed and (distinct := split_aggregates.without_repeats(plan)):
            plan = plan.replace(children=(distinct,))
        ordered = [how for a in plan.made[plan.groups :] if (how := plan.defined[a.id].detail).follows_order]
        if is_keyed and ordered and (sort := _total_sort_below(plan)):
            if split_aggregates.split(plan, plan.child) is None:
                return self._sorted_after_shuffle(plan, sort, [plan.defined[a.id] for a in plan.made[: plan.groups]])
            if all(how.function == "first" and not how.ignore_nulls and not how.is_filtered for how in ordered):
                return self._first_rows(plan, sort)
        child, plan = self._with_subqueries(self._staged(plan.child, bool(ordered)), plan)
        if child.partitions == 1:
            return child.under(plan)
        partitions = self._partitions_for(estimate(child.plan)) if is_keyed else 1
        if (halves := split_aggregates.split(plan, child.plan)) is None:
            return self._hashed(child, [plan.defined[a.id] for a in plan.made[: plan.groups]], partitions).under(plan)
        partial, finished = halves
        partials = self._hashed(child._replace(plan=partial), partial.made[: partial.groups], partitions)
        return partials._replace(plan=finished(partials.plan))

    def _join(self, plan: Any) -> Stage:
        left, right = plan.children
        if right.outer_references:
            stream, plan = self._with_subqueries(self._staged(left, ordered=False), plan)
            return stream._replace(plan=plan.replace(children=(stream.plan, plan.children[1])))
        pairs = list(reorder_joins.key_pairs(list(conjuncts(plan.defined[0])), ids(left.output), ids(right.output)))
        streams = int(plan.how == "right")
        stream, plan = self._with_subqueries(self._staged(plan.children[streams], ordered=False), plan)
        other: Plan | Stage = plan.children[1 - streams]
        if plan.how == "full":
            other = self._staged(plan.children[1 - streams], ordered=False)
        else:
            other = self._broadcast(plan.children[1 - streams], stream, must=not pairs)
        if isinstance(other, Stage):
            partitions = self._partitions_for(estimate(stream.plan) + estimate(other.plan))
            stream = self._hashed(stream, [pair[streams] for pair in pairs], partitions)
            other = self._hashed(other, [pair[1 - streams] for pair in pairs], partitions).plan
            other = self._as_feed(other)
        return stream._replace(plan=plan.replace(children=(other, stream.plan) if streams else (stream.plan, other)))

    def _as_feed(self, plan: Plan) -> Plan:
        """A stage of one partition as an input, since a fragment has only one share of files."""
        return plan if isinstance(plan, Feed) else self._fed(plan, self._sealed(Stage(plan, 1))).plan

    def _with_subqueries(self, stage: Stage, node: Plan) -> tuple[Stage, Plan]:
        """Give each task what a node's subqueries read.

        One that is too large to broadcast, and is matched to the outer row by an equality, is shuffled by that.
        """
        shuffled_by: Expr | None = None

        def is_usable(outer: Expr) -> bool:
            return shuffled_by is None or shuffled_by.key == outer.key

        def within_reach(part: Plan) -> Plan:
            nonlocal stage, shuffled_by
            if not part.outer_references:
                found: Any = self._broadcast(part, stage, must=True)
                return found  # type: ignore[no-any-return]
            if not isinstance(part, (*STAGED, logical.Union, logical.Repartition, logical.Ordinal)):
                raise NotSupportedError(PYTHON_IN_SUBQUERY)
            if not isinstance(part, logical.Filter) or part.child.outer_references:
                return with_parts(part, within_reach)
            pairs = reorder_joins.key_pairs(
                list(conjuncts(part.condition)), ids(stage.plan.output), ids(part.child.output)
            )
            pair = next((pair for pair in pairs if is_usable(pair[0])), None)
            rows = self._broadcast(part.child, stage, must=pair is None)
            if isinstance(rows, Stage) and pair is not None:
                if shuffled_by is None:
                    shuffled_by = pair[0]
                    stage = self._hashed(
                        stage, pair[:1], self._partitions_for(estimate(stage.plan) + estimate(rows.plan))
                    )
                rows = self._as_feed(self._hashed(rows, pair[1:], stage.partitions).plan)
            assert isinstance(rows, Plan)
            return with_parts(part, within_reach, (rows,))

        is_lateral = isinstance(node, logical.Join) and node.children[1].outer_references
        node = with_parts(
            node, within_reach, (node.child, within_reach(node.children[1])) if is_lateral else node.children
        )
        return stage, node
