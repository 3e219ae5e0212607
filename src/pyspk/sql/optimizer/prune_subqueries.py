"""Keeps what is sent for a subquery small: only the rows and the columns that can matter."""

from pyspk.sql import logical
from pyspk.sql.logical import Plan, ids
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.logical.traversal import bottom_up
from pyspk.sql.optimizer.push_filters import conjuncts
from pyspk.sql.optimizer.reorder_joins import filtered


def lightened(plan: Plan) -> Plan:
    return bottom_up(bottom_up(plan, _without_unread_columns), _with_plain_tests_first)


def _without_unread_columns(plan: Plan) -> Plan:
    def in_exists(part: Expr) -> Expr | None:
        if part.kind == "subquery" and part.detail.kind == "exists":
            return part.replace(detail=part.detail._replace(plan=logical.project(part.detail.plan, ())))
        return None if "subquery" in part.kinds else part

    if not any("subquery" in each.kinds for each in plan.defined.values()):
        return plan
    return plan.replace(defined={key: each.rewrite(in_exists) for key, each in plan.defined.items()})


def _with_plain_tests_first(plan: Plan) -> Plan:
    """Those that need neither a subquery nor an outer row go into a filter of their own, below any exchange."""
    if not isinstance(plan, logical.Filter) or "positional" in plan.condition.kinds:
        return plan
    own, plain, others = ids(plan.child.output), list[Expr](), list[Expr]()
    for test in conjuncts(plan.condition):
        (plain if "subquery" not in test.kinds and test.references <= own else others).append(test)
    return filtered(filtered(plan.child, plain), others) if plain and others else plan
