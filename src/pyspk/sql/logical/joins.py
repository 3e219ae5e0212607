"""Finds the keys in a join's condition."""

from collections.abc import Iterable, Iterator

from pyspk.sql.logical.expressions import EQUALITIES, Expr, Subquery, is_operation
from pyspk.sql.types import values


def key_pairs(tests: Iterable[Expr], left: frozenset[int], right: frozenset[int]) -> Iterator[tuple[Expr, Expr]]:
    """The equalities between the two sides' columns, whose equal values hash alike. Each has its left side first."""
    for test in tests:
        if not is_operation(test, *EQUALITIES) or test.contains(Subquery):
            continue
        for first, second in (test.args, test.args[::-1]):
            are_apart = frozenset() < first.references <= left and frozenset() < second.references <= right
            if are_apart and values.duck_type(first.type) == values.duck_type(second.type):
                yield first, second
