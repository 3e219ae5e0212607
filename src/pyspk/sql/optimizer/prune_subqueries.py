"""Keeps what stages send for a subquery small: only the rows and the columns that can matter."""

from pyspk.sql import logical
from pyspk.sql.logical import Plan, ids
from pyspk.sql.logical.builders import conjuncts
from pyspk.sql.logical.expressions import Expr, Nondeterministic, Subquery
from pyspk.sql.logical.traversal import transform_up
from pyspk.sql.optimizer.goal import Goal
from pyspk.sql.optimizer.prune_columns import without_unused_columns
from pyspk.sql.optimizer.reorder_joins import filtered


def prune_subqueries(plan: Plan, goal: Goal) -> Plan:
    if not goal.has_stages(plan):
        return plan
    plan = transform_up(plan, _without_unread_columns, Subquery)
    return without_unused_columns(transform_up(plan, _with_plain_tests_first, logical.Filter))


def _without_unread_columns(plan: Plan) -> Plan:
    def in_exists(part: Expr) -> Expr | None:
        if isinstance(part, Subquery) and part.form == "exists":
            return part.replace(plan=logical.project(part.plan, ()))
        return None if part.contains(Subquery) else part

    return plan.map_expressions(lambda each: each.rewrite(in_exists)) if plan.computes(Subquery) else plan


def _with_plain_tests_first(plan: Plan) -> Plan:
    """Those that need neither a subquery nor an outer row go into a filter of their own, below any exchange."""
    if not isinstance(plan, logical.Filter) or plan.computes(Nondeterministic):
        return plan
    own, plain, others = ids(plan.child.output), list[Expr](), list[Expr]()
    for test in conjuncts(plan.condition):
        (plain if not test.contains(Subquery) and test.references <= own else others).append(test)
    return filtered(filtered(plan.child, plain), others) if plain and others else plan
