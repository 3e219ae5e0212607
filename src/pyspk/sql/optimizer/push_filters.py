"""A filter moves below the projections that it does not depend on, so that Python functions see fewer rows."""

from pyspk.sql.logical import Filter, Plan, Project
from pyspk.sql.logical.builders import conjuncts
from pyspk.sql.logical.expressions import Expr, Nondeterministic, UserCall
from pyspk.sql.logical.traversal import transform_up
from pyspk.sql.optimizer.goal import Goal


def push_filters(plan: Plan, goal: Goal) -> Plan:
    return transform_up(plan, _push_tests, UserCall)


def _push_tests(plan: Plan) -> Plan:
    if not isinstance(plan, Filter):
        return plan
    if not plan.computes(UserCall) and not (isinstance(plan.child, Project) and _calls_python(plan.child)):
        return plan
    result = plan.child
    for test in sorted(conjuncts(plan.condition), key=lambda test: test.contains(UserCall)):
        result = _push(result, test)
    return result


def _calls_python(plan: Plan) -> bool:
    while isinstance(plan, Project | Filter):
        if plan.computes(UserCall):
            return True
        plan = plan.child
    return False


def _push(plan: Plan, test: Expr) -> Plan:
    if not isinstance(plan, Project | Filter) or not _calls_python(plan):
        return Filter(plan, test)
    needs_its_columns = isinstance(plan, Project) and not test.references.isdisjoint(plan.definitions)
    if needs_its_columns or plan.computes(Nondeterministic) or test.contains(UserCall, Nondeterministic):
        return Filter(plan, test)
    return plan.with_children(_push(plan.child, test))
