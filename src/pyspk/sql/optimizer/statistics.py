"""How large a plan's rows are likely to be, before they can be measured."""

from pyspk.sql import logical
from pyspk.sql.logical import Plan
from pyspk.sql.logical.providers import UNKNOWN_SIZE


def estimate(plan: Plan) -> int:
    """In bytes, as Arrow holds them. A filter is taken to keep half."""
    if isinstance(plan, logical.Relation):
        return (plan.scan or plan.table).statistics().decoded_bytes
    if isinstance(plan, logical.Aggregate) and not plan.keys:
        return 0
    if isinstance(plan, logical.Filter) and plan.size < UNKNOWN_SIZE:
        return estimate(plan.child) // 2
    return sum(map(estimate, plan.children)) if plan.children else plan.size
