"""How large a plan's rows are likely to be, before they can be measured."""

from pyspk.sql import logical
from pyspk.sql.logical import Plan

COLUMNAR_COMPRESSION = 3


def estimate(plan: Plan) -> int:
    """In bytes, as Arrow holds them. A filter is taken to keep half."""
    if isinstance(plan, logical.FileRelation):
        unpacked = plan.size * (1 if plan.source.format.is_text else COLUMNAR_COMPRESSION)
        return unpacked * max(1, len(plan.made)) // max(1, len(plan.source.stored))
    if isinstance(plan, logical.Aggregate) and not plan.groups:
        return 0
    if isinstance(plan, logical.Filter) and plan.size < logical.UNKNOWN_SIZE:
        return estimate(plan.child) // 2
    return sum(map(estimate, plan.children)) if plan.children else plan.size
