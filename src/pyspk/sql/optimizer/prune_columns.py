"""Columns that nothing uses are neither read, nor computed, nor carried between fragments."""

from pyspk.sql import logical
from pyspk.sql.logical import Plan, ids, project
from pyspk.sql.logical.traversal import with_parts


def prune_columns(plan: Plan) -> Plan:
    return _exactly(plan, plan.output)


def _exactly(plan: Plan, wanted: logical.Attributes) -> Plan:
    pruned = _pruned(plan, ids(wanted))
    return pruned if [a.detail for a in pruned.output] == [a.detail for a in wanted] else project(pruned, wanted)


def _pruned(plan: Plan, needed: frozenset[int]) -> Plan:
    """A plan that has at least the needed columns."""
    if isinstance(plan, logical.Union):
        kept = [index for index, attribute in enumerate(plan.made) if attribute.id in needed]
        children = [_exactly(child, tuple(child.output[index] for index in kept)) for child in plan.children]
        return plan.replace(children=tuple(children), made=tuple(plan.made[index] for index in kept))
    if isinstance(plan, logical.MapBatches | logical.Recursion):
        return plan.replace(children=tuple(map(prune_columns, plan.children)))
    if isinstance(plan, logical.Project | logical.Window | logical.Evaluate | logical.Aggregate | logical.FileRelation):
        keys = plan.groups if isinstance(plan, logical.Aggregate) else 0
        made = (*plan.made[:keys], *(a for a in plan.made[keys:] if a.detail in needed))
        if not made and isinstance(plan, logical.Window) and plan.is_pinned:
            made = plan.made[:1]
        if not made and isinstance(plan, logical.Evaluate | logical.Window):
            return _pruned(plan.child, needed)
        if len(made) < len(plan.made):
            plan = plan.replace(
                made=made, defined={a.detail: plan.defined[a.detail] for a in made if a.detail in plan.defined}
            )
    below = frozenset() if isinstance(plan, logical.Aggregate) else needed
    below = below.union(*(each.references for each in plan.defined.values()))
    if isinstance(plan, logical.Join):
        below |= plan.children[1].outer_references
    if isinstance(plan, logical.Evaluate | logical.Repartition | logical.Observe | logical.Ordinal):
        return plan.replace(
            children=(_exactly(plan.child, tuple({a.id: a for a in plan.child.output if a.id in below}.values())),)
        )
    return with_parts(plan, prune_columns, tuple([_pruned(child, below) for child in plan.children]))
