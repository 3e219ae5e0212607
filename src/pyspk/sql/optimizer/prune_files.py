"""Conditions travel down to file scans, which leave out the partitions, and row groups, that cannot meet them.

The filters stay where they are, so a scan may ignore what it is told.
"""

from collections.abc import Callable, Sequence

from pyspk.sql import logical
from pyspk.sql.logical import Plan, ids
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.logical.traversal import with_parts
from pyspk.sql.optimizer.push_filters import conjuncts

MOVABLE = {"attribute", "literal", "call", "token", "lambda", "python", "now"}
MAX_NODES = 200  # so that substituting definitions through a long plan stays cheap
PRESERVED_SIDES = {"inner": (0, 1), "left": (0,), "right": (1,), "semi": (0,), "anti": (0,), "full": ()}
Narrow = Callable[[logical.FileRelation, Sequence[Expr]], Plan]


def prune_files(plan: Plan, narrow: Narrow) -> Plan:
    def visit(node: Plan, conditions: Sequence[Expr]) -> Plan:
        if not node.reads_files:
            return node
        if isinstance(node, logical.FileRelation):
            return narrow(node, conditions)
        children = []
        for side, child in enumerate(node.children):
            visible = ids(child.output)
            below = (each for each in _for_child(node, side, conditions) if _is_movable(each))
            children.append(visit(child, [each for each in below if each.references and each.references <= visible]))
        return with_parts(node, lambda subquery: visit(subquery, ()), tuple(children))

    return visit(plan, ())


def _is_movable(condition: Expr) -> bool:
    return condition.kinds <= MOVABLE and sum(1 for part in condition.walk() if part.args) <= MAX_NODES


def _for_child(node: Plan, side: int, conditions: Sequence[Expr]) -> Sequence[Expr]:
    if any("positional" in each.kinds for each in node.defined.values()):  # these count the rows that come
        return ()
    if isinstance(node, logical.Filter):
        return [*conditions, *conjuncts(node.condition)]
    if isinstance(node, logical.Project):
        return [each.substitute(node.defined) for each in conditions]
    if isinstance(node, logical.Aggregate) and node.sets is None:
        return [each.substitute({a.id: node.defined[a.id] for a in node.made[: node.groups]}) for each in conditions]
    if isinstance(node, logical.Union):
        return [
            each.substitute(dict(zip((a.id for a in node.output), node.children[side].output))) for each in conditions
        ]
    if isinstance(node, logical.Join):
        own = conjuncts(node.defined[0]) if node.how in ("inner", "semi") else ()
        return [*(conditions if side in PRESERVED_SIDES[node.how] else ()), *own]
    if isinstance(node, logical.Repartition) and (node.how == "slice" or node.is_seen):  # these count the rows too
        return ()
    passes = isinstance(node, logical.Sort | logical.Generate | logical.Repartition | logical.Ordinal)
    return conditions if passes else ()
