"""Under a limit a UDF gets only the first rows of each partition, so a later row can neither fail it nor cost time."""

from pyspk.sql.logical import EvalPython, Limit, Plan, Project
from pyspk.sql.logical.traversal import transform_up
from pyspk.sql.optimizer.goal import Goal


def limit_python(plan: Plan, goal: Goal) -> Plan:
    return transform_up(plan, _limit_below, EvalPython)


def _limit_below(plan: Plan) -> Plan:
    if not isinstance(plan, Limit) or plan.rows_read is None:
        return plan
    return plan.with_children(_limited(plan.child, plan.rows_read))


def _limited(plan: Plan, rows: int) -> Plan:
    if not isinstance(plan, Project | EvalPython) or (isinstance(plan, EvalPython) and plan.is_by_group):
        return plan
    child = _limited(plan.child, rows)
    if isinstance(plan, EvalPython):
        return plan.replace(child=child, most_rows=rows)
    return plan if child is plan.child else plan.with_children(child)
