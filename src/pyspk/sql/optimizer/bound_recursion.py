"""Each level of a recursion has a row, so a limit needs no more levels than rows. An endless one ends that way."""

from pyspk.sql.logical import Limit, Plan, Project, Recursion


def bound_recursion(plan: Plan) -> Plan:
    if not isinstance(plan, Limit) or plan.count is None:
        return plan
    above: list[Plan] = [plan]
    while isinstance(above[-1].child, Project):
        above.append(above[-1].child)
    if not isinstance(recursion := above[-1].child, Recursion):
        return plan
    result: Plan = recursion.replace(wanted_rows=plan.count + plan.offset)
    for node in reversed(above):
        result = node.replace(children=(result,))
    return result
