"""How large a plan's rows are likely to be, before they can be measured."""

from pyspk.sql import logical
from pyspk.sql.logical import Plan
from pyspk.sql.logical.providers import UNKNOWN_SIZE
from pyspk.sql.logical.traversal import nodes_of

BYTES_PER_VALUE = 8
ROWS_IF_UNKNOWN = 1_000_000
GENERATED_ROWS = 100  # for each row of the input


def estimate(plan: Plan) -> int:
    """In bytes, as Arrow holds them. A filter is taken to keep half."""
    if isinstance(plan, logical.Relation):
        return (plan.scan or plan.table).statistics().decoded_bytes
    if isinstance(plan, logical.Aggregate) and not plan.keys:
        return 0
    if isinstance(plan, logical.Filter) and plan.size < UNKNOWN_SIZE:
        return estimate(plan.child) // 2
    return sum(map(estimate, plan.children)) if plan.children else plan.size


def estimate_rows(plan: Plan) -> int:
    size = estimate(plan)
    return ROWS_IF_UNKNOWN if size >= UNKNOWN_SIZE else size // (BYTES_PER_VALUE * max(1, len(plan.output)))


def most_rows(plan: Plan) -> int:
    """A guess on the high side, where too low a one would cost more than too high."""
    if plan.size >= UNKNOWN_SIZE:
        return UNKNOWN_SIZE
    leaves = [node for node in nodes_of(plan) if not node.children]
    return sum(map(estimate_rows, leaves)) * (GENERATED_ROWS if plan.contains(logical.Generate) else 1)
