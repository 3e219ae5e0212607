"""Orders inner joins before they are cut into stages. Within one fragment DuckDB chooses the order by itself.

The largest input comes first, since it is the one that streams past the others, which may be broadcast. Each next input
is the smallest that has a key to join by, so no cross product is made while one can be avoided. Each condition goes as
low as it can. This cannot change the order of rows that a program sees: `stabilize_order` has put a sort above by now.
"""

from collections.abc import Sequence
from typing import TypeGuard

from pyspk.sql import logical
from pyspk.sql.logical import Filter, Join, Plan, ids
from pyspk.sql.logical.builders import conjunction, conjuncts
from pyspk.sql.logical.expressions import Expr, Literal, Subquery
from pyspk.sql.logical.joins import key_pairs
from pyspk.sql.logical.traversal import map_inputs, map_subqueries
from pyspk.sql.optimizer.goal import Goal
from pyspk.sql.optimizer.statistics import estimate


def reorder_joins(plan: Plan, goal: Goal) -> Plan:
    return _reorder(plan) if goal.has_stages(plan) else plan


def filtered(plan: Plan, tests: Sequence[Expr]) -> Plan:
    tests = [test for test in tests if not (isinstance(test, Literal) and test.value is True)]
    if isinstance(plan, logical.Ordinal) and tests:  # fewer rows to number, which keep their order
        return plan.with_children(filtered(plan.child, tests))
    return Filter(plan, conjunction(tests)) if tests else plan


def _reorder(plan: Plan) -> Plan:
    below = plan
    while isinstance(below, Filter):
        below = below.child
    if not _is_inner(below):
        return map_inputs(plan, _reorder)
    tests: list[Expr] = []
    inputs = sorted(_flatten(plan, tests), key=estimate)
    inputs = [filtered(each, _take_tests(tests, each)) for each in inputs]
    joined = inputs.pop()
    while inputs:
        keyed = (each for each in inputs if any(key_pairs(tests, ids(joined.output), ids(each.output))))
        inputs.remove(added := next(keyed, inputs[0]))
        joined = Join(joined, added, "inner", conjunction(_take_tests(tests, joined, added)))
    return logical.project(filtered(joined, tests), plan.output)


def _is_inner(plan: Plan) -> TypeGuard[Join]:
    """A lateral join is not, since its right side needs its left."""
    return isinstance(plan, Join) and plan.how == "inner" and not plan.right.outer_references


def _flatten(plan: Plan, tests: list[Expr]) -> list[Plan]:
    """The inputs of a run of inner joins and filters. Their conditions are added to `tests`."""
    if not (isinstance(plan, Filter) or _is_inner(plan)):
        return [_reorder(plan)]
    inputs = [each for child in plan.children for each in _flatten(child, tests)]
    tests += conjuncts(map_subqueries(plan, _reorder).condition)
    return inputs


def _take_tests(tests: list[Expr], *plans: Plan) -> list[Expr]:
    """Remove the tests that need no more than these plans' columns, and give them."""
    visible = ids(a for plan in plans for a in plan.output)
    taken = [test for test in tests if test.references <= visible and not test.contains(Subquery)]
    tests[:] = [test for test in tests if test not in taken]
    return taken
