"""A part of a plan that is equal to a cached one reads the cache."""

from pyspk.sql.analysis.equality import find_equal
from pyspk.sql.logical import Plan
from pyspk.sql.logical.traversal import replace_highest
from pyspk.sql.optimizer.goal import Goal


def use_cache(plan: Plan, goal: Goal) -> Plan:
    def stored(node: Plan) -> Plan | None:
        equal = find_equal(node, goal.cached)
        return None if equal is None else goal.cached[equal].replace(output=node.output)

    return replace_highest(plan, stored) if goal.cached else plan
