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
from pyspk.sql.logical.expressions import Expr, OverArrays
from pyspk.sql.logical.traversal import bottom_up

BYTE_READERS = ("encode({0})", "hex({0})", "CAST(strlen({0}) AS INTEGER)")
ROW_COMPARERS = (logical.Aggregate, logical.Join, logical.Sort, logical.Window)


def refuse_bad_text(plan: Plan) -> Plan:
    flow = _Flow()
    bottom_up(plan, flow.follow)
    return bottom_up(plan, _with_strict_casts) if flow.shows else plan


def _is_cast(part: Expr) -> bool:
    return part.kind == "python" and bytes_behind(part) is not None


def _reads_bytes(part: Expr) -> bool:
    """A function of whole arrays that gives a number is taken for a hash."""
    is_hash = isinstance(part.detail, OverArrays) and isinstance(part.type, t.IntegralType)
    return is_hash or (part.kind == "call" and part.detail in BYTE_READERS)


class _Flow:
    """Follows such text up a plan."""

    def __init__(self) -> None:
        self._columns: set[int] = set()
        self.shows = False

    def _carries(self, value: Expr) -> bool:
        """Our functions in Python stand for those that Spark runs on Java's strings, which replace the bytes too."""
        if value.kind == "attribute":
            return value.detail in self._columns
        if value.kind == "python":
            return _is_cast(value)
        may_hold_text = value.type == t.NULL or t.holds(value.type, t.StringType)  # parts of templates have no type
        return may_hold_text and any(map(self._carries, value.args))

    def follow(self, plan: Plan) -> Plan:
        for key, value in plan.defined.items():
            if "python" not in value.kinds and not value.references & self._columns:
                continue
            for part in value.walk():
                if _reads_bytes(part) or isinstance(plan, ROW_COMPARERS):
                    self.shows |= any(map(self._carries, part.args or [part]))
                elif part.type == t.BOOLEAN:
                    self.shows |= len({arg.key for arg in part.args if self._carries(arg)}) > 1
            if self._carries(value):
                self._columns |= logical.ids(plan.made) if isinstance(plan, logical.Generate) else {key}
        if self._columns and isinstance(plan, logical.Union):
            for column, *sources in zip(plan.made, *(child.output for child in plan.children)):
                if logical.ids(sources) & self._columns:
                    self._columns.add(column.id)
        return plan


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
        return part.replace(detail=OverArrays(_valid_texts)) if _is_cast(part) else None

    if not any("python" in value.kinds for value in plan.defined.values()):
        return plan
    return plan.replace(defined={key: value.rewrite(strict) for key, value in plan.defined.items()})
