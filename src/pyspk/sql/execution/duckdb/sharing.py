"""Finds the long parts that an expression would write out more than once, and where each can be computed once instead.

A template may repeat a hole, and a program may use one column expression twice. Nested, either doubles the SQL at each
level. So such a part is bound to a variable, at the lowest place that has all its uses below it.

Binding computes a part for every row that reaches that place. That must not raise where Spark would not. So only whole
calls of Spark's functions are bound, never the steps that a function guards within its own lowering. And a part that
only some branches of a condition use is bound within each of them.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pyspk.sql import types as t
from pyspk.sql.execution.duckdb.operators import template_of
from pyspk.sql.logical.expressions import Call, Expr, Lambda, Operation, Operator, Subquery, is_operation

HOLE = re.compile(r"\{(\d+)\}")
MAX_REPEATED_TEXT = 600  # in characters; a shorter part runs faster if it is repeated
LEAF_TEXT = 8
MIN_PARTS = 8  # an expression with fewer is not looked into
ONLY_FIRST_IS_CERTAIN = (Operator.AND, Operator.OR, Operator.COALESCE, Operator.UNLESS_NULL)

Bindings = Mapping[Any, Sequence[Expr]]  # by the key of a place: the parts to bind there, each after those that it uses


def find_bindings(root: Expr) -> Bindings:
    if root.size < MIN_PARTS:
        return {}
    lengths: dict[Expr, int] = {}
    if _written_length(root, lengths) <= 2 * MAX_REPEATED_TEXT:
        return {}
    graph, bindings = _Graph(root), defaultdict(list)
    for number, part in enumerate(graph.parts[:-1]):
        if part.origin is not None and part.type != t.NULL and lengths[part] > MAX_REPEATED_TEXT:
            for place in graph.places_for(number):
                bindings[graph.parts[place].key].append(part)
    return bindings


@functools.lru_cache(maxsize=4096)
def _holes(template: str) -> Counter[int]:
    return Counter(map(int, HOLE.findall(template)))


def template_in(part: Expr) -> str | None:
    return part.template if isinstance(part, Call) else template_of(part) if isinstance(part, Operation) else None


def uses_of_arguments(part: Expr) -> list[int]:
    """How often each argument is written."""
    holes = None if (template := template_in(part)) is None else _holes(template)
    return [1 if holes is None else holes[position] for position in range(len(part.args))]


def _written_length(part: Expr, known: dict[Expr, int]) -> int:
    """Roughly, if nothing were bound."""
    if part not in known:
        below = [count * _written_length(arg, known) for arg, count in zip(part.args, uses_of_arguments(part))]
        known[part] = len(template_in(part) or "") + LEAF_TEXT + sum(below)
    return known[part]


class _Graph:
    """An expression's distinct parts, numbered so that each comes after its arguments."""

    def __init__(self, root: Expr) -> None:
        self.parts: list[Expr] = []
        self._arguments: list[list[int]] = []
        self._parents: dict[int, set[int]] = defaultdict(set)
        self._numbers: dict[Any, int] = {}
        top = self._add(root)
        self._dominators = {top: top}  # the lowest part that each way down to a part goes through
        for number in reversed(range(top)):
            self._dominators[number] = functools.reduce(self._common_dominator, self._parents[number])

    def _add(self, part: Expr) -> int:
        if part.key not in self._numbers:
            arguments = [self._add(arg) for arg in part.args]
            self._numbers[part.key] = number = len(self.parts)
            self.parts.append(part)
            self._arguments.append(arguments)
            for argument in arguments:
                self._parents[argument].add(number)
        return self._numbers[part.key]

    def _common_dominator(self, first: int, second: int) -> int:
        while first != second:
            first, second = self._dominators[min(first, second)], max(first, second)
        return first

    def places_for(self, shared: int) -> list[int]:
        """The highest parts that write it more than once, and that cannot be computed without it."""
        above = self._between(shared, self._enclosing_call(shared))
        copies, certain, blocked = {shared: 1}, {shared}, set[int]()
        for number in above:
            part, arguments = self.parts[number], self._arguments[number]
            copies[number] = min(
                2, sum(count * copies.get(each, 0) for each, count in zip(arguments, uses_of_arguments(part)))
            )
            if _is_certain(part, [each in certain for each in arguments]):
                certain.add(number)
            others = (self.parts[each] for each in arguments if each not in copies)
            # DuckDB takes no subquery in the body of a lambda.
            if (
                isinstance(part, Subquery)
                or blocked.intersection(arguments)
                or any(each.contains(Subquery) for each in others)
            ):
                blocked.add(number)
        fit = {number for number in certain - blocked - {shared} if self.parts[number].type != t.NULL}
        return [number for number in self._highest(fit, above) if copies[number] > 1]

    def _enclosing_call(self, number: int) -> int:
        top = len(self.parts) - 1
        number = self._dominators[number]
        while number != top and self.parts[number].origin is None and not isinstance(self.parts[number], Lambda):
            number = self._dominators[number]
        return number

    def _between(self, bottom: int, top: int) -> list[int]:
        """The parts on the ways from one up to its dominator, that one included, in order."""
        found, stack = set[int](), [bottom]
        while stack:
            parents = self._parents[stack.pop()] - found
            found |= parents
            stack += parents - {top}
        return sorted(found)

    def _highest(self, chosen: Collection[int], above: Sequence[int]) -> list[int]:
        """Those of the chosen that can be reached from the top without passing another."""
        reached = {above[-1]}
        for number in reversed(above):
            if number in reached and number not in chosen:
                reached.update(self._arguments[number])
        return [number for number in chosen if number in reached]


def _is_certain(part: Expr, arguments: Sequence[bool]) -> bool:
    """Whether computing it computes the shared part, given that of each argument."""
    if is_operation(part, Operator.CASE):
        *branches, is_certain = arguments
        for in_test, in_result in reversed([*zip(branches[::2], branches[1::2])]):
            is_certain = in_test or (in_result and is_certain)
        return is_certain
    if is_operation(part, *ONLY_FIRST_IS_CERTAIN):
        return arguments[0]
    return any(arguments) and not isinstance(part, Lambda)
