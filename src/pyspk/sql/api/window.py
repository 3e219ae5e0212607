"""Window specifications."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspk.sql.api.column import column_nodes, literal_node
from pyspk.sql.logical import syntax


def _frame(by_rows: bool, start: int, end: int) -> syntax.WindowFrame:
    return syntax.WindowFrame(
        by_rows,
        None if start <= -sys.maxsize else literal_node(int(start)),
        None if end >= sys.maxsize else literal_node(int(end)),
    )


@dataclass(frozen=True, eq=False)
class WindowSpec:
    _partition: Sequence[syntax.Node] = ()
    _order: Sequence[syntax.Node] = ()
    _frame: syntax.WindowFrame | None = None

    def partitionBy(self, *cols: Any) -> "WindowSpec":
        return replace(self, _partition=column_nodes(cols))

    def orderBy(self, *cols: Any) -> "WindowSpec":
        return replace(self, _order=column_nodes(cols))

    def rowsBetween(self, start: int, end: int) -> "WindowSpec":
        return replace(self, _frame=_frame(True, start, end))

    def rangeBetween(self, start: int, end: int) -> "WindowSpec":
        return replace(self, _frame=_frame(False, start, end))


class Window:
    unboundedPreceding, currentRow, unboundedFollowing = -(1 << 63), 0, (1 << 63) - 1
    partitionBy, orderBy = WindowSpec().partitionBy, WindowSpec().orderBy
    rowsBetween, rangeBetween = WindowSpec().rowsBetween, WindowSpec().rangeBetween
