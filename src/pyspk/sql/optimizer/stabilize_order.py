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

import enum
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.logical import SMALL_BYTES, Plan, ids, project
from pyspk.sql.logical.expressions import Aggregation, Expr, attribute, attribute_for, call, literal, sort_key
from pyspk.sql.logical.traversal import with_parts
from pyspk.sql.optimizer.push_filters import conjuncts

BROADCASTABLE_SIDES = {"left": [1], "semi": [1], "anti": [1], "right": [0], "full": [], "inner": [0, 1]}


class Seen(enum.IntEnum):
    """What can be seen of where a node's rows are."""

    NOTHING = 0
    ORDER = 1
    PARTITIONS = 2  # the order, and where each partition ends


class Rows(NamedTuple):
    """A plan on its way to a stable order.

    With `keys`, its rows come in any order, and it has more columns, which tell each row from the others. So a run of
    joins is sorted once, at its top. Without `keys` its rows are in order already.
    """

    plan: Plan
    keys: Sequence[Expr] | None = None
    is_shuffled: bool = False  # its partitions depend on the planner


def stabilize_order(plan: Plan, seen: Seen, partitions: int) -> Plan:
    """`partitions` is the default parallelism: how many a large frame is given after a shuffle."""
    return _Stabilizer(partitions).stable(plan, seen)


class _Stabilizer:
    def __init__(self, partitions: int) -> None:
        self._partitions = partitions

    def stable(self, plan: Plan, seen: Seen, most_rows: int | None = None) -> Plan:
        """The same columns, in a stable order. `most_rows` is how many of the first rows are used."""
        rows = self._rows(plan, seen, most_rows)
        result = _sorted(rows)
        if len(result.output) > len(plan.output):
            result = project(result, plan.output)
        if seen == Seen.PARTITIONS and (rows.keys or rows.is_shuffled):
            partitions = 1 if plan.size <= SMALL_BYTES else self._partitions
            return logical.Repartition(children=(result,), how="slice", partitions=partitions)
        return result

    def _rows(self, plan: Plan, seen: Seen, most_rows: int | None = None, is_resized: bool = False) -> Rows:
        """`is_resized` is whether a filter or a generator lies between it and what sees its rows."""
        if not plan.moves_rows and not plan.reads_files:
            return Rows(plan)
        plan = with_parts(plan, lambda subquery: self.stable(subquery, Seen.NOTHING), plan.children)
        if seen:
            match plan:
                case logical.FileRelation():
                    return Rows(plan.replace(seen_on_slots=self._partitions))
                case logical.Join():
                    return self._join(plan, most_rows)
                case logical.Aggregate():
                    return self._aggregate(plan)
                case logical.Window():
                    return self._window(plan)
                case logical.Sort(is_global=True):
                    return self._sort(plan)
                case logical.Project():
                    return self._row_by_row(plan, self._rows(plan.child, seen, most_rows, is_resized))
                case logical.Filter() | logical.Generate():
                    return self._row_by_row(plan, self._rows(plan.child, seen, is_resized=True))
                case logical.Evaluate() if is_resized and seen == Seen.PARTITIONS and not _is_positional(plan):
                    # A query may leave a UDF out, which must not move the place where the rows are counted.
                    return self._row_by_row(plan, self._rows(plan.child, seen, is_resized=True))
                case logical.Repartition(how="deal"):
                    plan = plan.replace(is_seen=plan.partitions > 1)
        most_rows = plan.count + plan.offset if isinstance(plan, logical.Limit) and plan.count is not None else None
        below = _seen_below(plan, seen)
        return Rows(plan.replace(children=tuple([self.stable(child, below, most_rows) for child in plan.children])))

    def _row_by_row(self, plan: Plan, child: Rows) -> Rows:
        subqueries = [part for each in plan.defined.values() for part in _subqueries(each)]
        if any(each.detail.plan.outer_references for each in subqueries):  # a cluster may shuffle for these
            child = _keyed(child)
        plan = plan.replace(children=(child.plan,))
        if child.keys is None:
            return Rows(plan, is_shuffled=child.is_shuffled or bool(subqueries))
        if isinstance(plan, logical.Project):
            return Rows(plan.replace(made=(*plan.made, *(key.args[0] for key in child.keys))), child.keys)
        if not isinstance(plan, logical.Generate):
            return Rows(plan, child.keys)
        if not plan.generator.detail.with_position:
            generator = plan.generator.replace(detail=plan.generator.detail._replace(with_position=True))
            plan = plan.replace(made=(attribute("position", t.INT), *plan.made), defined={0: generator})
        position = _with_keys(plan, [sort_key(plan.made[0])])
        return Rows(position.plan, [*child.keys, *(position.keys or ())])

    def _sort(self, plan: logical.Sort) -> Rows:
        child = self._rows(plan.child, Seen.ORDER)
        if child.keys is None:  # every sort is stable
            return Rows(plan.replace(children=(child.plan,)), is_shuffled=True)
        return _with_keys(child.plan, [*plan.defined.values()], child.keys)

    def _window(self, plan: logical.Window) -> Rows:
        child = _keyed(self._rows(plan.child, Seen.ORDER))
        below = _sorted(child) if _seen_below(plan, Seen.NOTHING) else child.plan
        window = next(iter(plan.defined.values()))
        keys = window.args[1 : 1 + window.detail.partitions + window.detail.orders]
        leading = [key if key.kind == "sort" else sort_key(key) for key in keys]
        return _with_keys(plan.replace(children=(below,)), leading, child.keys or ())

    def _aggregate(self, plan: logical.Aggregate) -> Rows:
        groups = plan.made[: plan.groups]
        by_first_row = bool(groups) and plan.size <= SMALL_BYTES
        child = self.stable(plan.child, Seen.ORDER if by_first_row else _seen_below(plan, Seen.NOTHING))
        plan, order = plan.replace(children=(child,)), []
        if by_first_row:
            numbered = _numbered(child)
            plan = with_measure(plan.replace(children=(numbered,)), "min", numbered.made)
            order.append(sort_key(plan.made[-1]))
        if plan.sets is not None or not by_first_row:
            order += [sort_key(key, nulls_first=plan.sets is None) for key in groups]
        if plan.sets is not None and groups:  # a key that is null, and one that is left out
            plan = with_measure(plan, "grouping", groups)
            order.append(sort_key(plan.made[-1]))
        return _with_keys(plan, order)

    def _join(self, plan: logical.Join, most_rows: int | None) -> Rows:
        is_small, (left, right) = plan.size <= SMALL_BYTES, plan.children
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
        joined = plan.replace(children=(first.plan, second.plan))
        return _with_keys(joined, leading, [key for side in sides for key in side.keys or ()])


def _seen_below(plan: Plan, seen: Seen) -> Seen:
    """What a node shows of its children's rows, where it adds no order of its own."""
    match plan:
        case logical.MapBatches():
            return Seen.PARTITIONS
        case logical.Evaluate():  # with partitions, a UDF runs on all the slots
            return Seen.PARTITIONS if seen or _is_positional(plan) else Seen.NOTHING
        case logical.Limit():
            return Seen.ORDER if plan.output else Seen.NOTHING
        case logical.Window():
            return Seen.ORDER if any(map(logical.breaks_ties, plan.defined.values())) else Seen.NOTHING
        case logical.Aggregate():
            return Seen.ORDER if _follows_order(plan) else Seen.NOTHING
        case logical.Observe():
            return max(seen, Seen.ORDER) if _follows_order(plan) else seen
        case logical.Sort(is_global=False):
            return Seen.PARTITIONS if seen else Seen.NOTHING
        case logical.Repartition(how="deal") if seen and plan.partitions > 1:
            return Seen.PARTITIONS
        case logical.Repartition(how="coalesce") if plan.partitions > 1:
            return seen
        case logical.Repartition() | logical.Recursion():
            return min(seen, Seen.ORDER)
    return seen


def _is_positional(plan: Plan) -> bool:
    return any("positional" in each.kinds for each in plan.defined.values())


def _follows_order(plan: Plan) -> bool:
    parts = (part for each in plan.defined.values() for part in each.walk())
    return any(part.kind == "aggregate" and part.detail.follows_order for part in parts)


def _subqueries(expression: Expr) -> list[Expr]:
    return [part for part in expression.walk() if part.kind == "subquery"] if "subquery" in expression.kinds else []


def _sorted(rows: Rows) -> Plan:
    if not rows.keys:
        return rows.plan
    return logical.Sort(children=(rows.plan,), defined=dict(enumerate(rows.keys)), is_total=True)


def _numbered(plan: Plan) -> logical.Ordinal:
    return logical.Ordinal(children=(plan,), made=(attribute("ordinal", t.LONG, False),))


def _keyed(rows: Rows) -> Rows:
    if rows.keys is not None:
        return rows
    numbered = _numbered(rows.plan)
    return Rows(numbered, [sort_key(numbered.made[0])])


def _with_keys(plan: Plan, leading: Sequence[Expr], known: Sequence[Expr] = ()) -> Rows:
    """Each leading key becomes a column of its own, which no projection above has a use for or can drop."""
    columns = [attribute_for(key.args[0]) for key in leading]
    if columns:
        defined = {column.id: key.args[0] for column, key in zip(columns, leading)}
        plan = project(plan, [*plan.output, *columns], defined)
    return Rows(plan, [*(key.replace(args=(column,)) for column, key in zip(columns, leading)), *known])


def with_measure(
    plan: logical.Aggregate, function: str, args: Sequence[Expr], gives: t.DataType = t.LONG
) -> logical.Aggregate:
    measure = Expr("aggregate", gives, True, tuple(args), Aggregation(function, len(args)), function)
    column = attribute_for(measure)
    return plan.replace(made=(*plan.made, column), defined={**plan.defined, column.id: measure})


def _limited_sides(join: logical.Join, count: int) -> tuple[Plan, Plan]:
    """Where each row of a side gives at least one, the first rows of the join come from the first rows of that side."""
    left, right = join.children
    is_cross = join.how == "inner" and join.defined[0].kind == "literal" and not right.outer_references
    if is_cross or join.how == "left":
        left = logical.Limit(children=(left,), count=count)
    if is_cross or join.how == "right":
        right = logical.Limit(children=(right,), count=count)
    return left, right


def _is_merged(join: logical.Join) -> bool:
    """Spark sorts both sides by the keys, unless it knows one to be small enough to broadcast."""
    return not any(_is_sized(join.children[side]) for side in BROADCASTABLE_SIDES[join.how])


def _is_sized(plan: Plan) -> bool:
    if isinstance(plan, logical.Limit) or (isinstance(plan, logical.Aggregate) and not plan.groups):
        return True
    if isinstance(plan, logical.LocalRelation):
        return plan.is_sized
    return all(map(_is_sized, plan.children)) and plan.size < logical.UNKNOWN_SIZE


def _merge_keys(join: logical.Join) -> Iterator[Expr]:
    left_columns = ids(join.children[0].output)
    for test in conjuncts(join.defined[0]):
        if test.detail != "({0} = {1})" or not all(arg.references for arg in test.args):
            continue
        left, right = test.args if test.args[0].references <= left_columns else reversed(test.args)
        if left.references <= left_columns and right.references.isdisjoint(left_columns):
            either = call("coalesce({0}, {1})", left.type, left, right)
            yield sort_key({"right": right, "full": either}.get(join.how, left))
