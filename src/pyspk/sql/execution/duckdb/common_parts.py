"""Moves the parts that a node's expressions have in common into a projection below it.

DuckDB does this itself, except within CASE, which most of Spark's functions are lowered into. Only a part that DuckDB
would compute for every row anyway is moved, so nothing raises that would not have.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from pyspk.sql.execution.duckdb.sharing import HOLE, template_in, uses_of_arguments
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import AggregateCall, Call, Expr, Kernel, Operation, SortKey, Subquery

MIN_PARTS = 3  # a smaller expression costs less than a column
# After one of these, a template may compute a hole for only some rows, or may catch what it raises.
CONDITIONAL = re.compile(r"\b(?:THEN|AND|OR|IN|BETWEEN|TRY|lambda|if|nullif)\b|\bcoalesce\([^,]*,", re.IGNORECASE)


@functools.lru_cache(maxsize=4096)
def _certain_holes(template: str) -> frozenset[int]:
    end = found.end() if (found := CONDITIONAL.search(template)) else len(template)
    return frozenset(map(int, HOLE.findall(template[:end])))


def _certain_arguments(part: Expr) -> Iterable[Expr]:
    if (template := template_in(part)) is not None:
        return (part.args[position] for position in sorted(_certain_holes(template)))
    if isinstance(part, AggregateCall):
        return () if part.is_filtered or part.function == "grouping" else part.args
    return part.args if isinstance(part, Kernel | SortKey) else ()


def certain_parts(plan: Plan, stops_at: Iterable[Any] = ()) -> Iterator[tuple[Expr, Expr | None]]:
    """Those that a node computes for every row, outermost first, each with the user's call that it belongs to."""
    stack: list[tuple[Expr, Expr | None]] = [(each, None) for each in reversed(plan.expressions)]
    seen = set()
    while stack:
        part, call = stack.pop()
        if part.args and part.key not in seen:
            seen.add(part.key)
            call = part if part.origin else call
            yield part, call
            if part.key not in stops_at:
                stack += [(arg, call) for arg in _certain_arguments(part)]


def calls_kernel(plan: Plan) -> bool:
    """For every row, and not only for the odd ones that DuckDB's own function does not suit."""
    return plan.computes(Kernel) and any(isinstance(part, Kernel) for part, _ in certain_parts(plan))


def common_parts(plan: Plan, with_kernels: bool) -> list[Expr]:
    """The outermost. `with_kernels` adds the kernels that never raise, even if they are used once."""
    counts, found = _counts(plan.expressions), dict[Any, Expr]()
    for part, call in certain_parts(plan, stops_at=found):
        is_kernel = isinstance(part, Kernel)
        is_wanted = counts[part.key] > 1 and (is_kernel or part.size >= MIN_PARTS)
        if _can_be_column(part) and (is_wanted or (with_kernels and is_safe_kernel(part))):
            found[part.key] = part if call is None or part.origin else part.replace(origin=call.origin, text=call.text)
    return [*found.values()]


def is_safe_kernel(part: Expr) -> bool:
    return isinstance(part, Kernel) and part.never_raises and all(arg.is_infallible for arg in part.args)


def _can_be_column(part: Expr) -> bool:
    is_value = isinstance(part, Call | Operation | Kernel) and part.type.typeName() != "void"
    return is_value and bool(part.references) and not part.contains(Subquery)


def _counts(roots: Iterable[Expr]) -> Counter[Any]:
    """How often each part is written, if each part around it is written once."""
    counts, stack = Counter[Any](), [(root, 1) for root in roots]
    while stack:
        part, uses = stack.pop()
        if part.args and uses:
            if part.key not in counts:
                stack += zip(part.args, uses_of_arguments(part))
            counts[part.key] += uses
    return counts
