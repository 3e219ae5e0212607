"""Builds stages from the leaves up, and cuts them where rows have to meet.

A stage stays open as long as it can, so that a scan, its broadcast joins and a partial aggregate run as one query.

A join streams one side through its stage: the right for a right join, and otherwise the left. The other side is
planned first and measured. If it is small, each task gets all of it. If not, both sides are shuffled by their keys.
Only the streamed side's unmatched rows can be told apart by a task that sees all of the other, so a full join is
always shuffled. With no equality to shuffle by, the other side is broadcast whatever its size.
"""

from collections.abc import Sequence

from pyspk.errors import NotSupportedError
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.execution import partial_aggregates
from pyspk.sql.execution.cluster import ranges
from pyspk.sql.execution.cluster.exchanges import Exchanges
from pyspk.sql.execution.cluster.stages import ExchangeInput, Stage, input_stage, scan_stage
from pyspk.sql.execution.duckdb.lowering import PYTHON_IN_SUBQUERY, ROW_BY_ROW
from pyspk.sql.execution.physical import PhysicalPlan
from pyspk.sql.execution.planner import Planner, below_narrow, is_read_by_duckdb, stops_early
from pyspk.sql.logical import Plan, ids
from pyspk.sql.logical.builders import conjuncts, sort_key
from pyspk.sql.logical.expressions import Expr, Subquery
from pyspk.sql.logical.joins import key_pairs
from pyspk.sql.logical.traversal import P, map_inputs, map_subqueries
from pyspk.sql.optimizer.statistics import estimate

STAGED = ROW_BY_ROW | logical.Sort | logical.Limit | logical.Window | logical.Aggregate | logical.Join


class Cluster:
    """The `CutPolicy` that gives each operator many tasks."""

    keeps_plans_whole = False

    def __init__(self, exchanges: Exchanges) -> None:
        self._exchanges = exchanges

    def cut(self, plan: Plan, planner: Planner) -> PhysicalPlan | None:
        bottom = below_narrow(plan)
        if is_read_by_duckdb(bottom) or (isinstance(bottom, STAGED) and not stops_early(bottom)):
            return self._exchanges.build(_StageBuilder(planner, self._exchanges).stage(plan, ordered=True))
        return None

    def slices(self, source: PhysicalPlan, partitions: int) -> PhysicalPlan:
        return self._exchanges.slices(source, partitions)


class _StageBuilder:
    def __init__(self, planner: Planner, exchanges: Exchanges) -> None:
        self._planner, self._exchanges = planner, exchanges

    def stage(self, plan: Plan, ordered: bool, most_rows: int | None = None) -> Stage:
        """`ordered` is whether the rows' order shows above, and `most_rows` how many of them are used."""
        match plan:
            case logical.Relation() if is_read_by_duckdb(plan):
                return scan_stage(plan)
            case logical.Ordinal() if _keeps_scan_positions(plan.child):  # so no task needs another's count
                return self.stage(plan.child, ordered=True).under(plan)
            case logical.Join():
                return self._join(plan)
            case logical.Aggregate():
                return self._aggregate(plan)
            case logical.Window():
                return self._window(plan)
            case logical.Limit() if not stops_early(plan):
                return self._limit(plan)
            case logical.Sort(is_global=True):
                return self._sort(plan, most_rows) if ordered else self.stage(plan.child, ordered)
            case logical.Project() | logical.Filter() | logical.Generate() | logical.Sort():
                child = self.stage(plan.child, ordered, most_rows if isinstance(plan, logical.Project) else None)
                child, plan = self._with_subqueries(child, plan)
                return child.under(plan)
        return input_stage(plan, self._planner.plan_node(plan))

    def _by_keys(self, stage: Stage, keys: Sequence[Expr]) -> Stage:
        if stage.partitions == 1:
            return stage
        return self._exchanges.by_hash(stage, keys, self._exchanges.partitions_for(stage.plan))

    def _window(self, plan: logical.Window) -> Stage:
        if plan.partition_keys and (sort := _total_sort_below(plan)):
            return self._sort_after_shuffle(plan, sort, plan.partition_keys)
        child, plan = self._with_subqueries(self.stage(plan.child, ordered=True), plan)
        return self._by_keys(child, plan.partition_keys).under(plan)

    def _sort_after_shuffle(self, plan: logical.UnaryNode, sort: logical.Sort, keys: Sequence[Expr]) -> Stage:
        """A sort that only orders each key's rows needs no shuffle of its own."""
        stage = self._by_keys(self.stage(sort.child, ordered=False), keys).under(sort)
        return stage.with_plan(logical.project(stage.plan, plan.child.output)).under(plan)

    def _limit(self, plan: logical.Limit) -> Stage:
        child = self.stage(plan.child, True, plan.rows_read)
        if plan.rows_read is not None and child.partitions > 1:
            child = child.with_plan(logical.Limit(child.plan, plan.rows_read))
        return self._exchanges.gather(child).under(plan)

    def _sort(self, plan: logical.Sort, most_rows: int | None) -> Stage:
        child, plan = self._with_subqueries(self.stage(plan.child, ordered=not plan.is_total), plan)
        if most_rows is None:
            return self._exchanges.by_range(child, plan.keys).under(plan)
        if child.partitions > 1:
            child = child.with_plan(logical.Limit(child.under(plan).plan, most_rows))
        return self._exchanges.gather(child).under(plan)

    # Aggregates

    def _aggregate(self, plan: logical.Aggregate) -> Stage:
        is_keyed = bool(plan.keys) and plan.sets is None
        if not is_keyed and (distinct := partial_aggregates.without_repeats(plan)):
            plan = plan.with_children(distinct)
        in_order = [measure for measure in plan.aggregates if measure.follows_order]
        if is_keyed and in_order and (sort := _total_sort_below(plan)):
            if (halves := partial_aggregates.split(plan)) is None:
                return self._sort_after_shuffle(plan, sort, plan.grouping)
            if all(each.function == "first" and not each.ignore_nulls and not each.is_filtered for each in in_order):
                return self._first_rows(plan, halves, sort)
        child, plan = self._with_subqueries(self.stage(plan.child, ordered=bool(in_order)), plan)
        if child.partitions == 1:
            return child.under(plan)
        partitions = self._exchanges.partitions_for(child.plan) if is_keyed else 1
        if (halves := partial_aggregates.split(plan)) is None:
            return self._exchanges.by_hash(child, plan.grouping, partitions).under(plan)
        partials = self._exchanges.by_hash(child.under(halves.partial), halves.partial.keys, partitions)
        return partials.with_plan(halves.finish(partials.plan))

    def _first_rows(
        self, plan: logical.Aggregate, halves: partial_aggregates.SplitAggregate, sort: logical.Sort
    ) -> Stage:
        """Each task keeps a group's first row with its position, which then orders the tasks' rows."""
        stage = self.stage(sort.child, ordered=False).under(sort)
        if stage.partitions == 1:
            return stage.under(plan)
        partial = halves.partial.with_measure("min", [ranges.as_bytes(sort.keys)], t.BINARY)
        rows = self._exchanges.by_hash(stage.under(partial), partial.keys, self._exchanges.partitions_for(stage.plan))
        return rows.with_plan(halves.finish(sort.replace(child=rows.plan, keys=[sort_key(partial.measures[-1])])))

    # Joins and subqueries

    def _join(self, plan: logical.Join) -> Stage:
        if plan.right.outer_references:  # a lateral join's right side is a subquery
            stream, plan = self._with_subqueries(self.stage(plan.left, ordered=False), plan)
            return stream.with_plan(plan.replace(left=stream.plan))
        is_mirrored = plan.how == "right"
        streamed, held = (plan.right, plan.left) if is_mirrored else (plan.left, plan.right)
        pairs = list(key_pairs(conjuncts(plan.condition), ids(streamed.output), ids(held.output)))
        stream, plan = self._with_subqueries(self.stage(streamed, ordered=False), plan)
        other = self.stage(held, ordered=False) if plan.how == "full" else self._broadcast(held, stream, must=not pairs)
        if isinstance(other, Stage):
            partitions = self._exchanges.partitions_for(stream.plan, other.plan)
            stream = self._exchanges.by_hash(stream, [key for key, _ in pairs], partitions)
            other = self._as_input(self._exchanges.by_hash(other, [key for _, key in pairs], partitions))
        sides = (other, stream.plan) if is_mirrored else (stream.plan, other)
        return stream.with_plan(plan.with_children(*sides))

    def _broadcast(self, plan: Plan, beside: Stage, must: bool) -> Plan | Stage:
        """What gives each task of a stage all of a plan's rows. If they are too many, the plan's own stage instead."""
        limit = self._exchanges.broadcast_limit(beside)
        if _is_readable_anywhere(plan) and (must or estimate(plan) <= limit):
            return plan
        stage = self.stage(plan, ordered=False)
        if limit < 0 and not must:
            return stage
        rows = self._exchanges.materialize(stage)
        return rows.replace(is_broadcast=True) if must or rows.size <= limit else stage.with_plan(rows)

    def _as_input(self, stage: Stage) -> Plan:
        """A stage that no exchange has closed may hold a scan, and the one that it joins has its own."""
        if isinstance(stage.plan, ExchangeInput):
            return stage.plan
        return input_stage(stage.plan, self._exchanges.build(stage)).plan

    def _with_subqueries(self, stage: Stage, node: P) -> tuple[Stage, P]:
        """Gives each task what a node's subqueries read, so that DuckDB can run them within the stage.

        Each highest part of a subquery that needs no outer row is broadcast. If one is too large, and a filter right
        above matches it to the outer row by an equality, it and the stage are shuffled by that instead. The stage can
        be shuffled by only one key, so later subqueries have to use the same.
        """
        shuffled_by: Expr | None = None

        def within_reach(part: Plan) -> Plan:
            nonlocal stage, shuffled_by
            if not part.outer_references:
                everywhere = self._broadcast(part, stage, must=True)
                assert isinstance(everywhere, Plan)
                return everywhere
            if not isinstance(part, STAGED | logical.Union | logical.Repartition | logical.Ordinal):
                raise NotSupportedError(PYTHON_IN_SUBQUERY)
            if not isinstance(part, logical.Filter) or part.child.outer_references:
                return map_inputs(part, within_reach)
            pairs = key_pairs(conjuncts(part.condition), ids(stage.plan.output), ids(part.child.output))
            usable = [(outer, inner) for outer, inner in pairs if shuffled_by is None or shuffled_by.key == outer.key]
            rows = self._broadcast(part.child, stage, must=not usable)
            if isinstance(rows, Stage):
                outer, inner = usable[0]
                if shuffled_by is None:
                    shuffled_by = outer
                    stage = self._exchanges.by_hash(
                        stage, [outer], self._exchanges.partitions_for(stage.plan, rows.plan)
                    )
                rows = self._as_input(self._exchanges.by_hash(rows, [inner], stage.partitions))
            return map_subqueries(part.with_children(rows), within_reach)

        if isinstance(node, logical.Join) and node.right.outer_references:
            node = node.replace(right=within_reach(node.right))
        node = map_subqueries(node, within_reach)
        return stage, node


def _is_readable_anywhere(plan: Plan) -> bool:
    """Whether each task can make all its rows by itself."""
    leaf = below_narrow(plan)
    if isinstance(leaf, logical.Ordinal):
        return _keeps_scan_positions(leaf.child)
    return is_read_by_duckdb(leaf) or isinstance(leaf, logical.LocalRelation | logical.Range)


def _keeps_scan_positions(plan: Plan) -> bool:
    while isinstance(plan, logical.Project | logical.Filter) and not plan.computes(Subquery):
        plan = plan.child
    return is_read_by_duckdb(plan)


def _total_sort_below(plan: logical.UnaryNode) -> logical.Sort | None:
    """One that `stabilize_order` put there."""
    below = plan.child
    while isinstance(below, logical.Project) and not below.definitions:
        below = below.child
    if not isinstance(below, logical.Sort) or plan.computes(Subquery) or below.computes(Subquery):
        return None
    return below if below.is_total else None
