"""What has to be known of joins before they are cut apart. Within one fragment DuckDB finds it out by itself."""

import functools
from collections.abc import Iterator, Sequence

from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.logical import EQUALITIES, Filter, Join, Plan, ids
from pyspk.sql.logical.expressions import Expr, call, literal
from pyspk.sql.logical.traversal import with_parts
from pyspk.sql.optimizer.push_filters import conjuncts
from pyspk.sql.optimizer.statistics import estimate
from pyspk.sql.types import values


def key_pairs(tests: Sequence[Expr], left: frozenset[int], right: frozenset[int]) -> Iterator[tuple[Expr, Expr]]:
    """The equalities between the two sides' columns, whose equal values hash alike."""
    for test in (each for each in tests if each.kind == "call" and each.detail in EQUALITIES):
        for first, second in (test.args, test.args[::-1]):
            are_apart = frozenset() < first.references <= left and frozenset() < second.references <= right
            if (
                are_apart
                and "subquery" not in test.kinds
                and values.duck_type(first.type) == values.duck_type(second.type)
            ):
                yield first, second


def _all_of(tests: Sequence[Expr]) -> Expr:
    return functools.reduce(functools.partial(call, "({0} AND {1})", t.BOOLEAN), tests or [literal(True)])


def filtered(plan: Plan, tests: Sequence[Expr]) -> Plan:
    if isinstance(plan, logical.Ordinal) and tests:  # fewer rows to number, which keep their order
        return plan.replace(children=(filtered(plan.child, tests),))
    return Filter(children=(plan,), defined={0: _all_of(tests)}) if tests else plan


def _is_inner(plan: Plan) -> bool:
    return isinstance(plan, Join) and plan.how == "inner" and not plan.children[1].outer_references


def _flattened(plan: Plan, tests: list[Expr]) -> list[Plan]:
    """The inputs of a run of inner joins and filters. Their conditions are added to `tests`."""
    if not (isinstance(plan, Filter) or _is_inner(plan)):
        return [in_join_order(plan)]
    inputs = [each for child in plan.children for each in _flattened(child, tests)]
    tests += conjuncts(with_parts(plan, in_join_order, plan.children).defined[0])
    return inputs


def _taken(tests: list[Expr], *plans: Plan) -> list[Expr]:
    """Remove the tests that need no more than these plans' columns."""
    visible = ids(a for plan in plans for a in plan.output)
    taken = [test for test in tests if test.references <= visible and "subquery" not in test.kinds]
    tests[:] = [test for test in tests if test not in taken]
    return taken


def in_join_order(plan: Plan) -> Plan:
    """Each condition goes as low as it can. The largest input comes first, and each next one has a key to join by."""
    below = plan
    while isinstance(below, Filter):
        below = below.child
    if not _is_inner(below):
        return with_parts(plan, in_join_order)
    tests: list[Expr] = []
    inputs = sorted(_flattened(plan, tests), key=estimate)
    inputs = [filtered(each, _taken(tests, each)) for each in inputs]
    joined = inputs.pop()
    while inputs:
        keyed = (each for each in inputs if any(key_pairs(tests, ids(joined.output), ids(each.output))))
        inputs.remove(added := next(keyed, inputs[0]))
        joined = Join(children=(joined, added), defined={0: _all_of(_taken(tests, joined, added))}, how="inner")
    return logical.project(filtered(joined, tests), plan.output)
