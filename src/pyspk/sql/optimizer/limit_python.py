"""Under a limit a UDF gets only the first rows of each partition, so a later row can neither fail it nor cost time."""

from pyspk.sql.logical import Evaluate, Limit, Plan, Project


def limit_python(plan: Plan) -> Plan:
    if not isinstance(plan, Limit) or plan.count is None:
        return plan
    return plan.replace(children=(_limited(plan.child, plan.count + plan.offset),))


def _limited(plan: Plan, rows: int) -> Plan:
    if not isinstance(plan, Project | Evaluate):
        return plan
    child = _limited(plan.child, rows)
    if isinstance(plan, Evaluate):
        return plan.replace(children=(child,), most_rows=rows)
    return plan if child is plan.child else plan.replace(children=(child,))
