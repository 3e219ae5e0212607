"""Two projections in a row become one, so that a long chain of `withColumn` is not as many queries."""

from pyspk.sql.logical import Plan, Project
from pyspk.sql.logical.expressions import Attribute, Expr, Kernel, Nondeterministic, Subquery, UserCall, references_of
from pyspk.sql.logical.traversal import transform_up
from pyspk.sql.optimizer.goal import Goal

MAX_INLINED_NODES = 24  # a larger expression is computed once, below
COMPUTED_ONCE = (UserCall, Nondeterministic, Subquery, Kernel)


def merge_projects(plan: Plan, goal: Goal) -> Plan:
    return transform_up(plan, _merge, Project)


def _merge(plan: Plan) -> Plan:
    if not isinstance(plan, Project) or not isinstance(lower := plan.child, Project) or plan.computes(Subquery):
        return plan
    used = references_of(plan.expressions) & lower.definitions.keys()
    if not all(_is_cheap(lower.definitions[key]) for key in used):
        return plan

    def inlined(part: Expr) -> Expr | None:
        return lower.definitions.get(part.id) if isinstance(part, Attribute) else None

    passed = {a.id: lower.definitions[a.id] for a in plan.output if a.id in lower.definitions}
    own = {key: each.rewrite(inlined) if used else each for key, each in plan.definitions.items()}
    return Project(lower.child, plan.output, passed | own)


def _is_cheap(expression: Expr) -> bool:
    return not expression.contains(*COMPUTED_ONCE) and expression.size <= MAX_INLINED_NODES
