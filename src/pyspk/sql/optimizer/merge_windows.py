"""Windows in a row that arrange the rows alike share one sort, unless the upper needs what the lower computes."""

from pyspk.sql.logical import Plan, Project, Window, ids, project
from pyspk.sql.logical.expressions import Nondeterministic, Subquery, UserCall, references_of
from pyspk.sql.logical.traversal import transform_up
from pyspk.sql.optimizer.goal import Goal


def merge_windows(plan: Plan, goal: Goal) -> Plan:
    return transform_up(plan, _merge, Window)


def _merge(plan: Plan) -> Plan:
    if not isinstance(plan, Window) or plan.computes(Nondeterministic, Subquery, UserCall):
        return plan
    between, lower = list[Project](), plan.child
    while isinstance(lower, Project) and not lower.computes(Nondeterministic):
        between.append(lower)
        lower = lower.child
    if not isinstance(lower, Window) or lower.calls[0].arrangement != plan.calls[0].arrangement:
        return plan
    unchanged = ids(lower.child.output).difference(*(each.definitions for each in between))
    if not references_of(plan.expressions) <= unchanged:
        return plan
    definitions = {**lower.definitions, **plan.definitions}
    merged: Plan = Window(lower.child, lower.added + plan.added, definitions, lower.is_pinned or plan.is_pinned)
    for each in reversed(between):
        merged = project(merged, each.output + plan.added, each.definitions)
    return merged
