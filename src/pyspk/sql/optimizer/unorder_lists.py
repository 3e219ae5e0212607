"""A collected list that is only counted or sorted need not follow the order of its rows, which costs a sort."""

from pyspk.sql import logical
from pyspk.sql.logical import Plan, ids
from pyspk.sql.logical.expressions import AggregateCall, Attribute, Expr, Operation, Operator, OrderBlindCall, Subquery
from pyspk.sql.logical.traversal import nodes_of, transform_up
from pyspk.sql.optimizer.goal import Goal

# These read a column only through their expressions.
READ_BY_EXPRESSIONS = (
    logical.Project | logical.Filter | logical.Aggregate | logical.Window | logical.Generate | logical.Join
) | (logical.Sort | logical.Limit)


def unorder_lists(plan: Plan, goal: Goal) -> Plan:
    if not plan.contains(OrderBlindCall) or not plan.contains(logical.Aggregate) or plan.contains(Subquery):
        return plan
    seen = _seen_in_order(plan)

    def unordered(node: Plan) -> Plan:
        if not isinstance(node, logical.Aggregate):
            return node
        changed = {
            key: each.replace(follows_order=False)
            for key, each in node.definitions.items()
            if isinstance(each, AggregateCall) and each.function == "list" and each.follows_order and key not in seen
        }
        return node.replace(definitions={**node.definitions, **changed}) if changed else node

    return transform_up(plan, unordered, logical.Aggregate)


def _seen_in_order(plan: Plan) -> set[int]:
    """The columns in which the order of an array's items may show."""
    seen, copies = {*ids(plan.output)}, dict[int, set[int]]()
    visited = set[Expr]()

    def read(part: Expr) -> None:
        if part in visited:
            return
        visited.add(part)
        if isinstance(part, Attribute):
            seen.add(part.id)
        elif not isinstance(part, OrderBlindCall) or _copied(part.args[0]) is None:
            for arg in part.args:
                read(arg)

    for node in nodes_of(plan):
        if not isinstance(node, READ_BY_EXPRESSIONS):
            seen.update(*(ids(child.output) for child in node.children))
        if not isinstance(node, logical.Project):
            for each in node.expressions:
                read(each)
            continue
        for key, each in node.definitions.items():
            if (source := _copied(each)) is None:
                read(each)
            else:
                copies.setdefault(key, set()).add(source)
    pending = [*seen]
    while pending:
        sources = copies.pop(pending.pop(), set())
        seen |= sources
        pending += sources
    return seen


def _copied(part: Expr) -> int | None:
    """The column whose values these are, perhaps with a constant for null."""
    while isinstance(part, Operation) and part.operator in (Operator.IDENTITY, Operator.COALESCE):
        if any(arg.references for arg in part.args[1:]):
            return None
        part = part.args[0]
    return part.id if isinstance(part, Attribute) else None
