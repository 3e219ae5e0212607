"""Wherever a program can see the position of a row, a frame gives the same rows in the same places each time.

DuckDB gives the rows of a join or an aggregate in another order on each run, and a cluster places them by sizes that
depend on the query around them. This rule finds where that would show, and only there adds a sort.

The order depends on the frame alone, not on which of its columns a query uses or on how the query is cut:

| Rows of | Go by |
|---|---|
| a join | the left row's position and then the right's; for a right join the other way round |
| an aggregate | its keys |
| a window | its partition, its order, and then the position below |
| a sort | its keys, and then the position below |

Spark runs a small join or aggregate in one partition, and tests rely on the order that it gives. So a small aggregate
goes by each group's first row, and a small join that Spark would merge goes by its keys first.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.logical import SMALL_BYTES, Plan, ids, project
from pyspk.sql.logical.builders import conjuncts, literal, operation, sort_key
from pyspk.sql.logical.expressions import (
    AggregateCall,
    Literal,
    Nondeterministic,
    Operator,
    SortKey,
    Subquery,
    attribute,
    attribute_for,
    is_operation,
)
from pyspk.sql.logical.providers import UNKNOWN_SIZE
from pyspk.sql.logical.traversal import map_subqueries
from pyspk.sql.optimizer.goal import Goal, Seen

# A plan with none of these gives its rows in one order anyway.
UNSETTLED = (
    logical.Join,
    logical.Aggregate,
    logical.Window,
    logical.Sort,
    logical.Repartition,
    logical.Relation,
    Subquery,
)
BROADCASTABLE_SIDES = {"left": [1], "semi": [1], "anti": [1], "right": [0], "full": [], "inner": [0, 1]}


class Rows(NamedTuple):
    """A plan on its way to a stable order.

    With `keys`, its rows come in any order, and it has more columns, which tell each row from the others. So a run of
    joins is sorted once, at its top. Without `keys` its rows are in order already.
    """

    plan: Plan
    keys: Sequence[SortKey] | None = None
    is_shuffled: bool = False  # its partitions depend on the planner


def stabilize_order(plan: Plan, goal: Goal) -> Plan:
    return _Stabilizer(goal.parallelism).stable(plan, goal.seen)


class _Stabilizer:
    def __init__(self, partitions: int) -> None:
        self._partitions = partitions  # that a large frame is given after a shuffle

    def stable(self, plan: Plan, seen: Seen, most_rows: int | None = None) -> Plan:
        """The same columns, in a stable order. `most_rows` is how many of the first rows are used."""
        rows = self._rows(plan, seen, most_rows)
        result = _sort(rows)
        if len(result.output) > len(plan.output):
            result = project(result, plan.output)
        if seen == Seen.PARTITIONS and (rows.keys or rows.is_shuffled):
            return logical.Repartition(result, "slices", 1 if plan.size <= SMALL_BYTES else self._partitions)
        return result

    def _rows(self, plan: Plan, seen: Seen, most_rows: int | None = None, is_resized: bool = False) -> Rows:
        """`is_resized` is whether a filter or a generator lies between it and what sees its rows."""
        if not plan.contains(*UNSETTLED):
            return Rows(plan)
        plan = map_subqueries(plan, lambda subquery: self.stable(subquery, Seen.NOTHING))
        if seen:
            match plan:
                case logical.Relation():
                    return Rows(plan.replace(is_order_seen=True))
                case logical.Join():
                    return self._join(plan, most_rows)
                case logical.Aggregate():
                    return self._aggregate(plan)
                case logical.Window():
                    return self._window(plan)
                case logical.Sort(is_global=True):
                    return self._global_sort(plan)
                case logical.Project():
                    return self._row_by_row(plan, self._rows(plan.child, seen, most_rows, is_resized))
                case logical.Filter() | logical.Generate():
                    return self._row_by_row(plan, self._rows(plan.child, seen, is_resized=True))
                case logical.EvalPython() if (
                    is_resized and seen == Seen.PARTITIONS and not plan.computes(Nondeterministic)
                ):
                    # A query may leave a UDF out, which must not move the place where the rows are counted.
                    return self._row_by_row(plan, self._rows(plan.child, seen, is_resized=True))
                case logical.Repartition(how="round_robin"):
                    plan = plan.replace(is_order_seen=plan.partitions > 1)
        most_rows, below = plan.rows_read if isinstance(plan, logical.Limit) else None, _seen_below(plan, seen)
        return Rows(plan.with_children(*[self.stable(child, below, most_rows) for child in plan.children]))

    def _row_by_row(self, plan: Plan, child: Rows) -> Rows:
        subqueries = plan.subqueries
        if any(each.plan.outer_references for each in subqueries):  # a cluster may shuffle for these
            child = _keyed(child)
        plan = plan.with_children(child.plan)
        if child.keys is None:
            return Rows(plan, is_shuffled=child.is_shuffled or bool(subqueries))
        if isinstance(plan, logical.Project):
            return Rows(plan.replace(output=(*plan.output, *(key.args[0] for key in child.keys))), child.keys)
        if not isinstance(plan, logical.Generate):
            return Rows(plan, child.keys)
        if not plan.generator.with_position:
            generator = plan.generator.replace(with_position=True)
            plan = plan.replace(added=(attribute("position", t.INT), *plan.added), generator=generator)
        position = _with_keys(plan, [sort_key(plan.added[0])])
        return Rows(position.plan, [*child.keys, *(position.keys or ())])

    def _global_sort(self, plan: logical.Sort) -> Rows:
        child = self._rows(plan.child, Seen.ORDER)
        if child.keys is None:  # every sort is stable
            return Rows(plan.with_children(child.plan), is_shuffled=True)
        return _with_keys(child.plan, plan.keys, child.keys)

    def _window(self, plan: logical.Window) -> Rows:
        child = _keyed(self._rows(plan.child, Seen.ORDER))
        below = _sort(child) if plan.breaks_ties else child.plan
        leading = [*map(sort_key, plan.partition_keys), *plan.order_keys]
        return _with_keys(plan.with_children(below), leading, child.keys or ())

    def _aggregate(self, plan: logical.Aggregate) -> Rows:
        by_first_row = bool(plan.keys) and plan.size <= SMALL_BYTES
        child = self.stable(plan.child, Seen.ORDER if by_first_row else _seen_below(plan, Seen.NOTHING))
        plan, order = plan.with_children(child), []
        if by_first_row:
            numbered = _number_rows(child)
            plan = plan.with_children(numbered).with_measure("min", numbered.added)
            order.append(sort_key(plan.measures[-1]))
        if plan.sets is not None or not by_first_row:
            order += [sort_key(key, nulls_first=plan.sets is None) for key in plan.keys]
        if plan.sets is not None and plan.keys:  # this tells a key that is null from one that is left out
            plan = plan.with_measure("grouping", plan.keys)
            order.append(sort_key(plan.measures[-1]))
        return _with_keys(plan, order)

    def _join(self, plan: logical.Join, most_rows: int | None) -> Rows:
        is_small, left, right = plan.size <= SMALL_BYTES, plan.left, plan.right
        leading = list(_merge_keys(plan)) if is_small and _is_merged(plan) else []
        if most_rows is not None and not is_small:
            left, right = _limited_sides(plan, most_rows)
        first = _keyed(self._rows(left, Seen.ORDER))
        if plan.how == "full":  # the rows that only the right side has come last
            first = _with_keys(first.plan, [sort_key(literal(True), nulls_first=False)], first.keys or ())
        if plan.how in ("semi", "anti"):
            second = Rows(self.stable(right, Seen.NOTHING), ())
        elif right.outer_references:  # it has no positions apart from the left row, so its values stand in
            second = _with_keys(self.stable(right, Seen.NOTHING), [sort_key(column) for column in right.output])
        else:
            second = _keyed(self._rows(right, Seen.ORDER))
        sides = (second, first) if plan.how == "right" else (first, second)
        joined = plan.with_children(first.plan, second.plan)
        return _with_keys(joined, leading, [key for side in sides for key in side.keys or ()])


def _seen_below(plan: Plan, seen: Seen) -> Seen:
    """What a node shows of its children's rows, where it adds no order of its own."""
    match plan:
        case logical.MapBatches():
            return Seen.PARTITIONS
        case logical.EvalPython():  # with partitions, a UDF runs on all the slots
            return Seen.PARTITIONS if seen or plan.is_by_group or plan.computes(Nondeterministic) else Seen.NOTHING
        case logical.Limit():
            return Seen.ORDER if plan.output else Seen.NOTHING
        case logical.Window():
            return Seen.ORDER if plan.breaks_ties else Seen.NOTHING
        case logical.Aggregate():
            return Seen.ORDER if _follows_order(plan) else Seen.NOTHING
        case logical.Observe():
            return max(seen, Seen.ORDER) if _follows_order(plan) else seen
        case logical.Sort(is_global=False):
            return Seen.PARTITIONS if seen else Seen.NOTHING
        case logical.Repartition(how="round_robin") if seen and plan.partitions > 1:
            return Seen.PARTITIONS
        case logical.Repartition(how="coalesce") if plan.partitions > 1:
            return seen
        case logical.Repartition() | logical.Recursion():
            return min(seen, Seen.ORDER)
    return seen


def _follows_order(plan: Plan) -> bool:
    return any(measure.follows_order for each in plan.expressions for measure in each.find_all(AggregateCall))


def _sort(rows: Rows) -> Plan:
    return logical.Sort(rows.plan, rows.keys, is_total=True) if rows.keys else rows.plan


def _number_rows(plan: Plan) -> logical.Ordinal:
    return logical.Ordinal(plan, (attribute("ordinal", t.LONG, False),))


def _keyed(rows: Rows) -> Rows:
    if rows.keys is not None:
        return rows
    numbered = _number_rows(rows.plan)
    return Rows(numbered, [sort_key(numbered.added[0])])


def _with_keys(plan: Plan, leading: Sequence[SortKey], known: Sequence[SortKey] = ()) -> Rows:
    """Each leading key becomes a column of its own, which no projection above has a use for or can drop."""
    columns = [attribute_for(key.args[0]) for key in leading]
    if columns:
        definitions = {column.id: key.args[0] for column, key in zip(columns, leading)}
        plan = project(plan, [*plan.output, *columns], definitions)
    return Rows(plan, [*(key.replace(args=(column,)) for column, key in zip(columns, leading)), *known])


def _limited_sides(join: logical.Join, count: int) -> tuple[Plan, Plan]:
    """Where each row of a side gives at least one, the first rows of the join come from the first rows of that side."""
    left, right = join.left, join.right
    is_cross = join.how == "inner" and isinstance(join.condition, Literal) and not right.outer_references
    if is_cross or join.how == "left":
        left = logical.Limit(left, count)
    if is_cross or join.how == "right":
        right = logical.Limit(right, count)
    return left, right


def _is_merged(join: logical.Join) -> bool:
    """Spark sorts both sides by the keys, unless it knows one to be small enough to broadcast."""
    return not any(_is_sized(join.children[side]) for side in BROADCASTABLE_SIDES[join.how])


def _is_sized(plan: Plan) -> bool:
    if isinstance(plan, logical.Limit) or (isinstance(plan, logical.Aggregate) and not plan.keys):
        return True
    if isinstance(plan, logical.LocalRelation):
        return plan.is_sized
    return all(map(_is_sized, plan.children)) and plan.size < UNKNOWN_SIZE


def _merge_keys(join: logical.Join) -> Iterator[SortKey]:
    left_columns = ids(join.left.output)
    for test in conjuncts(join.condition):
        if not is_operation(test, Operator.EQUAL) or not all(arg.references for arg in test.args):
            continue
        left, right = test.args if test.args[0].references <= left_columns else reversed(test.args)
        if left.references <= left_columns and right.references.isdisjoint(left_columns):
            either = operation(Operator.COALESCE, left.type, left, right)
            yield sort_key({"right": right, "full": either}.get(join.how, left))
