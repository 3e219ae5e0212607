"""A window moves rows. So below an id or a draw it stays, even in a query that leaves out its column."""

from pyspk.sql import logical
from pyspk.sql.logical import Plan
from pyspk.sql.logical.traversal import bottom_up
from pyspk.sql.optimizer.prune_columns import prune_columns


def pin_windows(plan: Plan) -> Plan:
    if not any("positional" in each.kinds for each in plan.defined.values()) or not _window_columns(plan):
        return plan
    used = _window_columns(prune_columns(plan))  # by the frame that has the id or the draw

    def pinned(node: Plan) -> Plan:
        return node.replace(is_pinned=True) if isinstance(node, logical.Window) and used & node.defined.keys() else node

    return bottom_up(plan, pinned)


def _window_columns(plan: Plan) -> set[int]:
    columns: set[int] = set()

    def note(node: Plan) -> Plan:
        columns.update(node.defined if isinstance(node, logical.Window) else ())
        return node

    bottom_up(plan, note)
    return columns
