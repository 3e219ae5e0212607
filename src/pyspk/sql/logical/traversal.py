"""Applies a function to the nodes of a plan, those of its subqueries too."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from pyspk.sql.logical.expressions import Expr, Subquery
from pyspk.sql.logical.plans import Plan

P = TypeVar("P", bound=Plan)
Rewrite = Callable[[Plan], Plan]


def map_subqueries(plan: P, change: Rewrite) -> P:
    def in_subquery(part: Expr) -> Expr | None:
        if not isinstance(part, Subquery):
            return None if part.contains(Subquery) else part
        return part.replace(args=tuple([arg.rewrite(in_subquery) for arg in part.args]), plan=change(part.plan))

    return plan.map_expressions(lambda each: each.rewrite(in_subquery)) if plan.computes(Subquery) else plan


def map_inputs(plan: P, change: Rewrite) -> P:
    """The node, with its children and its subqueries changed."""
    children = tuple([change(child) for child in plan.children])
    return map_subqueries(plan if children == plan.children else plan.with_children(*children), change)


def transform_up(plan: Plan, change: Rewrite, *wanted: type) -> Plan:
    """Change each node after those below it. It leaves out the parts that contain nothing of the wanted classes."""
    done: dict[Plan, Plan] = {}

    def visit(node: Plan) -> Plan:
        if not node.contains(*wanted):
            return node
        if node not in done:
            done[node] = change(map_inputs(node, visit))
        return done[node]

    return visit(plan)


def replace_highest(plan: Plan, replacement: Callable[[Plan], Plan | None]) -> Plan:
    """Replace the highest nodes that have a replacement."""
    done: dict[Plan, Plan] = {}

    def visit(node: Plan) -> Plan:
        if node not in done:
            done[node] = replacement(node) or map_inputs(node, visit)
        return done[node]

    return visit(plan)


def nodes_of(plan: Plan, stops_at: Callable[[Plan], bool] = lambda _: False) -> Iterator[Plan]:
    """Each once, before those below it."""
    stack, seen = [plan], set()
    while stack:
        if (node := stack.pop()) not in seen and not stops_at(node):
            seen.add(node)
            yield node
            stack += reversed([*node.children, *(each.plan for each in node.subqueries)])


def find_all(plan: Plan, kind: type[P]) -> list[P]:
    return [node for node in nodes_of(plan, lambda node: not node.contains(kind)) if isinstance(node, kind)]
