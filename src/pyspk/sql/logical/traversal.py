"""Applies a rule to every node of a plan, those of its subqueries too."""

from collections.abc import Callable

from pyspk.sql.logical import FileRelation, Plan
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.logical.recursion_limit import deep_recursion


def with_parts(plan: Plan, change: Callable[[Plan], Plan], children: tuple[Plan, ...] | None = None) -> Plan:
    """The node, with its subqueries changed, and its children too unless they are given."""

    def in_subquery(part: Expr) -> Expr | None:
        if part.kind != "subquery":
            return None if "subquery" in part.kinds else part
        args = tuple([arg.rewrite(in_subquery) for arg in part.args])
        return part.replace(args=args, detail=part.detail._replace(plan=change(part.detail.plan)))

    children = tuple([change(child) for child in plan.children]) if children is None else children
    if any("subquery" in each.kinds for each in plan.defined.values()):
        return plan.replace(
            children=children, defined={key: each.rewrite(in_subquery) for key, each in plan.defined.items()}
        )
    return plan if children == plan.children else plan.replace(children=children)


def bottom_up(plan: Plan, rule: Callable[[Plan], Plan]) -> Plan:
    done: dict[Plan, Plan] = {}

    def visit(node: Plan) -> Plan:
        if node not in done:
            done[node] = rule(with_parts(node, visit))
        return done[node]

    return visit(plan)


def top_down(plan: Plan, replacement: Callable[[Plan], Plan | None]) -> Plan:
    """Replace the highest nodes that have a replacement."""

    def visit(node: Plan) -> Plan:
        return replacement(node) or with_parts(node, visit)

    return visit(plan)


def scans_of(plan: Plan) -> list[FileRelation]:
    found: dict[FileRelation, None] = {}

    def visit(node: Plan) -> Plan:
        if isinstance(node, FileRelation):
            found[node] = None
        return with_parts(node, visit) if node.reads_files else node

    with deep_recursion():
        visit(plan)
    return list(found)
