"""A cast of bytes to text replaces those that are not UTF-8, where Spark keeps them until the text is shown.

If the plan could tell the two apart, by looking at the text's bytes or by comparing it with others, such bytes raise.
"""

from typing import Any

import pyarrow as pa

from pyspk.errors import NotSupportedError
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.functions.casts import bytes_behind
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import Attribute, Expr, Kernel, Operator, is_operation
from pyspk.sql.logical.traversal import transform_up
from pyspk.sql.optimizer.goal import Goal

BYTE_READERS = (Operator.UTF8_BYTES, Operator.HEX, Operator.BYTE_LENGTH)
ROW_COMPARERS = (logical.Aggregate, logical.Join, logical.Sort, logical.Window)


def refuse_bad_text(plan: Plan, goal: Goal) -> Plan:
    flow = _Flow()
    transform_up(plan, flow.follow, Kernel)
    return transform_up(plan, _with_strict_casts, Kernel) if flow.shows else plan


def _is_cast(part: Expr) -> bool:
    return isinstance(part, Kernel) and bytes_behind(part) is not None


def _reads_bytes(part: Expr) -> bool:
    """A function of whole arrays that gives a number is taken for a hash."""
    is_hash = isinstance(part, Kernel) and part.takes_arrays and isinstance(part.type, t.IntegralType)
    return is_hash or is_operation(part, *BYTE_READERS)


class _Flow:
    """Follows such text up a plan."""

    def __init__(self) -> None:
        self._columns: set[int] = set()
        self._carriers: dict[Expr, bool] = {}  # among one node's expressions
        self.shows = False

    def _carries(self, value: Expr) -> bool:
        """Our kernels stand for the functions that Spark runs on Java's strings, which replace the bytes too."""
        if isinstance(value, Attribute):
            return value.id in self._columns
        if isinstance(value, Kernel):
            return _is_cast(value)
        if value not in self._carriers:
            may_hold_text = value.type == t.NULL or t.holds(value.type, t.StringType)  # parts of templates have no type
            self._carriers[value] = may_hold_text and any(map(self._carries, value.args))
        return self._carriers[value]

    def follow(self, plan: Plan) -> Plan:
        self._carriers.clear()
        for value in plan.expressions:
            if value.contains(Kernel) or value.references & self._columns:
                self.shows |= any(self._shows_in(plan, part) for part in value.walk())
        if isinstance(plan, logical.HasDefinitions):
            self._columns |= {key for key, value in plan.definitions.items() if self._carries(value)}
        elif isinstance(plan, logical.Generate) and self._carries(plan.generator):
            self._columns |= logical.ids(plan.added)
        elif isinstance(plan, logical.Union):
            for column, *sources in zip(plan.output, *(child.output for child in plan.inputs)):
                if logical.ids(sources) & self._columns:
                    self._columns.add(column.id)
        return plan

    def _shows_in(self, plan: Plan, part: Expr) -> bool:
        if _reads_bytes(part) or isinstance(plan, ROW_COMPARERS):
            return any(map(self._carries, part.args or [part]))
        return part.type == t.BOOLEAN and len({arg.key for arg in part.args if self._carries(arg)}) > 1


def _valid_texts(data: Any) -> Any:
    try:
        return data.cast(pa.string())
    except pa.ArrowInvalid:
        raise NotSupportedError(
            "hashing, comparing or encoding text that was cast from bytes that are not UTF-8",
            "Use the bytes themselves, or make_valid_utf8 in place of the cast.",
        ) from None


def _with_strict_casts(plan: Plan) -> Plan:
    def strict(part: Expr) -> Expr | None:
        return part.replace(function=_valid_texts) if _is_cast(part) else None

    return plan.map_expressions(lambda each: each.rewrite(strict)) if plan.computes(Kernel) else plan
