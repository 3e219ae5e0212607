"""R's model formulas, such as `y ~ (a + b)^2 - a + c:d`, into lists of the columns to multiply."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pyspk.errors import IllegalArgumentException

if TYPE_CHECKING:
    pass


DOT = "."  # all columns but the label
NAME = r"(?:[a-zA-Z]|\.[a-zA-Z_])[a-zA-Z0-9._]*"
DEEPEST, MOST_TERMS = 50, 100_000


class Term(NamedTuple):
    factors: tuple[str, ...]  # none for the intercept
    is_added: bool = True


class Formula(NamedTuple):
    label: str
    terms: list[list[str]]
    hasIntercept: bool


class _Parser:
    def __init__(self, formula: str) -> None:
        self._formula, self._depth = formula, 0
        self._tokens = ["", *reversed(re.findall(rf"{NAME}|[0-9]+|\S", formula))]

    def _refuse(self, problem: str) -> IllegalArgumentException:
        return IllegalArgumentException(f"Could not parse formula {self._formula!r:.300}: {problem}.")

    def _take(self, pattern: str) -> str | None:
        return self._tokens.pop() if re.fullmatch(pattern, self._tokens[-1]) else None

    def _expect(self, pattern: str, wanted: str) -> str:
        if (token := self._take(pattern)) is None:
            raise self._refuse(f"{wanted} is needed at {self._tokens[-1] or 'the end'}")
        return token

    def whole(self) -> tuple[str, list[Term]]:
        label = self._take(NAME) or ""
        self._expect("~", "~")
        terms = self._sum()
        self._expect("", "an operator")
        return label, terms

    def _sum(self) -> list[Term]:
        terms = self._crossing()
        while sign := self._take("[-+]"):
            terms += self._crossing() if sign == "+" else map(_subtracted, self._crossing())
        return terms

    def _crossing(self) -> list[Term]:
        terms = self._interaction()
        while self._take(r"\*"):
            terms = self._crossed(terms, self._interaction())
        return terms

    def _interaction(self) -> list[Term]:
        terms = self._power()
        while self._take(":"):
            terms = self._products(terms, self._power())
        return terms

    def _power(self) -> list[Term]:
        terms = self._operand()
        degree = int(self._expect("[1-9][0-9]?", "a power from 1 to 99")) if self._take(r"\^") else 1
        return functools.reduce(self._crossed, [terms] * degree)

    def _operand(self) -> list[Term]:
        token = self._expect(rf"{NAME}|[01.(]", "a term")
        if token != "(":
            return [Term((), token == "1") if token in ("0", "1") else Term((token,))]
        self._depth += 1
        if self._depth > DEEPEST:
            raise self._refuse(f"it nests more than {DEEPEST} deep")
        terms = self._sum()
        self._expect(r"\)", ")")
        self._depth -= 1
        return terms

    def _crossed(self, left: list[Term], right: list[Term]) -> list[Term]:
        return [*left, *right, *self._products(left, right)]

    def _products(self, left: list[Term], right: list[Term]) -> list[Term]:
        firsts, seconds = (
            _distinct(factors for factors, is_added in terms if is_added and factors) for terms in (left, right)
        )
        _check_count(len(firsts) * len(seconds))
        return [Term(first + second) for first in firsts for second in seconds]


def _subtracted(term: Term) -> Term:
    """Subtracting 0 gives an intercept, but subtracting a subtracted column does not bring that back."""
    return Term(term.factors, not (term.factors or term.is_added))


def _check_count(count: int) -> None:
    if count > MOST_TERMS:
        raise IllegalArgumentException(f"The formula makes more than {MOST_TERMS} terms.")


def _distinct(products: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The order of factors does not matter, nor does repeating a column."""
    found: dict[object, tuple[str, ...]] = {}
    for factors in products:
        found.setdefault((frozenset(factors), factors.count(DOT)), factors)
    return list(found.values())


def _expanded(factors: Sequence[str], others: Sequence[str]) -> list[tuple[str, ...]]:
    products: list[tuple[str, ...]] = [()]
    for factor in reversed(factors):
        choices = others if factor == DOT else [factor]
        _check_count(len(choices) * len(products))
        joined = (tuple(dict.fromkeys((choice, *rest))) for choice in choices for rest in products)
        products = sorted(_distinct(joined), key=len)
    return products


def resolved(formula: str, usable_columns: Sequence[str]) -> Formula:
    label, terms = _Parser(formula).whole()
    others = [name for name in usable_columns if name != label]
    included: dict[frozenset[str], tuple[str, ...]] = {frozenset(): ()}
    for factors, is_added in terms:
        for product in _expanded(factors, others):
            if is_added:
                included.setdefault(frozenset(product), product)
            else:
                included.pop(frozenset(product), None)
    return Formula(label, [list(product) for product in included.values() if product], frozenset() in included)
