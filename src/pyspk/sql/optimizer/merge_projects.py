"""Two projections in a row become one, so that a long chain of `withColumn` is not as many queries."""

from pyspk.sql.logical import Plan, Project
from pyspk.sql.logical.expressions import Expr

MAX_INLINED_NODES = 24  # a larger expression is computed once, below
COMPUTED_ONCE = {"udf", "positional", "subquery", "python"}


def merge_projects(plan: Plan) -> Plan:
    if not isinstance(plan, Project) or not isinstance(lower := plan.child, Project):
        return plan
    used = {reference for each in plan.defined.values() for reference in each.references} & lower.defined.keys()
    if any("subquery" in each.kinds for each in plan.defined.values()) or not all(
        _is_cheap(lower.defined[key]) for key in used
    ):
        return plan
    defined = {a.detail: lower.defined[a.detail] for a in plan.made if a.detail in lower.defined}
    for key, each in plan.defined.items():
        defined[key] = (
            each.rewrite(lambda part: lower.defined.get(part.detail) if part.kind == "attribute" else None)
            if used
            else each
        )
    return Project(children=lower.children, made=plan.made, defined=defined)


def _is_cheap(expression: Expr) -> bool:
    return not expression.kinds & COMPUTED_ONCE and expression.size <= MAX_INLINED_NODES
