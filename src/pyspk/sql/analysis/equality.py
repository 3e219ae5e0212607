"""Relates plans that were built apart."""

import dataclasses
import functools
from collections.abc import Collection

from pyspk.errors import AnalysisException
from pyspk.sql import logical
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import Attribute, Expr, Fingerprint
from pyspk.sql.logical.recursion_limit import deep_recursion


def canonical_form(plan: Plan) -> object:
    """Equal for plans that differ only in the names and ids of their columns."""
    numbers: dict[int, int] = {}

    @functools.cache
    def of_expression(part: Expr) -> object:
        if isinstance(part, Attribute):
            return numbers.setdefault(part.id, len(numbers))
        return Fingerprint.of(*part.key.parts[:3], *map(of_expression, part.args))

    def of_plan(node: Plan) -> object:
        places = {key: place for place, key in enumerate(node.defined)}
        return (
            type(node),
            tuple(places.get(a.id) for a in node.made),
            *map(of_plan, node.children),
            *_details(node),
            *map(of_expression, [*node.defined.values(), *node.output]),
        )

    with deep_recursion():
        return of_plan(plan)


def _details(node: Plan) -> list[object]:
    """What a node has besides its children, columns and expressions."""
    if isinstance(node, logical.FileRelation):
        return [node.source.meaning, tuple(node.positions[a.id] for a in node.made)]
    own = dataclasses.fields(node)[len(dataclasses.fields(Plan)) :]
    others = [getattr(node, field.name) for field in own if field.name != "hides"]  # which matters only to names
    return [
        each if isinstance(each, int | str | range) else id(each)
        for each in others
        if each or not isinstance(each, dict | tuple)
    ]


def find_equal(plan: Plan, others: Collection[Plan]) -> Plan | None:
    """Most plans differ at a glance, so it is cheap to ask this of each node of a query."""

    def glance(node: Plan) -> object:
        return type(node), len(node.output), [each.text for each in node.defined.values()]

    if plan in others:
        return plan
    alike = [other for other in others if type(other) is type(plan) and glance(other) == glance(plan)]
    return next((other for other in alike if canonical_form(other) == canonical_form(plan)), None)


def side_by_side(left: Plan, right: Plan) -> Plan:
    """The columns of two chains of projections over one plan."""
    chains: list[list[Plan]] = [[left], [right]]
    for chain in chains:
        while isinstance(chain[-1], logical.Project):
            chain.append(chain[-1].child)
    if (plan := chains[0].pop()) is not chains[1].pop():
        raise AnalysisException("[ZIP_PLANS_NOT_MERGEABLE] zip needs two frames that select from the same frame")
    for step in (*reversed(chains[0]), *reversed(chains[1])):
        added = [a for a in step.made if a.id not in logical.ids(plan.output)]
        plan = logical.project(plan, [*plan.output, *added], {a.id: step.defined[a.id] for a in added})
    return logical.project(plan, [*left.output, *right.output])
