"""Each level of a recursion has a row, so a limit needs no more levels than rows. An endless one ends that way."""

from pyspk.sql.logical import Limit, Plan, Project, Recursion
from pyspk.sql.logical.traversal import transform_up
from pyspk.sql.optimizer.goal import Goal


def bound_recursion(plan: Plan, goal: Goal) -> Plan:
    return transform_up(plan, _bound_below_limit, Recursion)


def _bound_below_limit(plan: Plan) -> Plan:
    if not isinstance(plan, Limit) or plan.rows_read is None:
        return plan
    return plan.with_children(_bounded(plan.child, plan.rows_read))


def _bounded(plan: Plan, rows: int) -> Plan:
    if isinstance(plan, Project):
        return plan.with_children(_bounded(plan.child, rows))
    return plan.replace(wanted_rows=rows) if isinstance(plan, Recursion) else plan
