"""A filter moves below the projections that it does not depend on, so that Python functions see fewer rows."""

from collections.abc import Iterator

from pyspk.sql.logical import Filter, Plan, Project
from pyspk.sql.logical.expressions import Expr


def conjuncts(condition: Expr) -> Iterator[Expr]:
    if condition.kind == "call" and condition.detail == "({0} AND {1})":
        for side in condition.args:
            yield from conjuncts(side)
    else:
        yield condition


def push_filters(plan: Plan) -> Plan:
    if not isinstance(plan, Filter):
        return plan
    if "udf" not in plan.condition.kinds and not (isinstance(plan.child, Project) and _calls_python(plan.child)):
        return plan
    result = plan.child
    for condition in sorted(conjuncts(plan.condition), key=lambda condition: "udf" in condition.kinds):
        result = _pushed(result, condition)
    return result


def _calls_python(plan: Plan) -> bool:
    while isinstance(plan, Project | Filter):
        if any("udf" in each.kinds for each in plan.defined.values()):
            return True
        plan = plan.child
    return False


def _pushed(plan: Plan, condition: Expr) -> Plan:
    can_pass = (
        isinstance(plan, Project | Filter)
        and not condition.kinds & {"udf", "positional"}
        and condition.references.isdisjoint(plan.defined)
        and not any("positional" in each.kinds for each in plan.defined.values())
    )
    if can_pass and _calls_python(plan):
        return plan.replace(children=(_pushed(plan.child, condition),))
    return Filter(children=(plan,), defined={0: condition})
