"""Gradient boosting: the first tree fits the labels, and each later one the direction in which the loss falls."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import numpy as np

from pyspk._native.ml.tree_rows import Descent, logistic_descent
from pyspk.ml.algorithms.tree import routes
from pyspk.ml.algorithms.tree.binning import Bagging, Binned, binned, choose
from pyspk.ml.algorithms.tree.growing import Forest, Growth
from pyspk.ml.algorithms.tree.nodes import Tree
from pyspk.ml.algorithms.tree.routes import Routes
from pyspk.ml.data.blocks import Block, BlockRDD, Instances

LONGEST_LINEAGE = 16  # after so many trees the margins are made afresh, so that tasks stay small


class Loss(NamedTuple):
    """The functions take targets and margins."""

    error: Callable[[Any, Any], Any]
    descent: Callable[[Any, Any], Any]
    target: Callable[[Any], Any] = lambda label: label


LOSSES = {
    "squared": Loss(lambda target, margin: (target - margin) ** 2, lambda target, margin: 2 * (target - margin)),
    "absolute": Loss(
        lambda target, margin: abs(target - margin), lambda target, margin: np.where(target < margin, -1.0, 1.0)
    ),
    "logistic": Loss(
        lambda target, margin: 2 * np.logaddexp(0, -2 * target * margin), logistic_descent, lambda label: 2 * label - 1
    ),
}


class Boosting(NamedTuple):
    loss: str
    iterations: int = 20
    step: float = 0.1
    rate: float = 1.0
    tolerance: float = 0.01
    seed: int = 0


class _Round(NamedTuple):
    """Of one block: what the trees so far predict, and what the next one learns from."""

    margin: Any
    label: Any
    copies: Any


def _first_round(loss: str, block: Binned) -> _Round:
    return _Round(np.zeros(len(block.label)), LOSSES[loss].target(block.label), block.copies)


def _next_rounds(
    loss: str, trees: Routes, values: Any, bagging: Bagging, pairs: Iterable[tuple[Binned, _Round]]
) -> Iterator[_Round]:
    drawer_of = functools.cache(bagging.drawer)
    for block, last in pairs:
        margin = last.margin.copy()
        Descent(block.cells, trees).add_values(values[:, None], margin[:, None])
        label = LOSSES[loss].descent(LOSSES[loss].target(block.label), margin)
        yield _Round(margin, label, bagging.copies(drawer_of(block.partition), len(margin)))


def _relabelled(pair: tuple[Binned, _Round]) -> Binned:
    return pair[0]._replace(label=pair[1].label, copies=pair[1].copies)


def _error(loss: str, pair: tuple[Binned, _Round]) -> tuple[float, float]:
    block, now = pair
    weight = np.ones(len(block.label)) if block.weight is None else block.weight
    return (LOSSES[loss].error(LOSSES[loss].target(block.label), now.margin) * weight).sum(), weight.sum()


class _Margins:
    """Follows some data through the rounds. Each round is cached until the one after it has been used."""

    def __init__(self, data: BlockRDD[Binned], loss: str) -> None:
        self._data, self._loss = data, loss
        self._first = self._now = data.map(functools.partial(_first_round, loss))
        self._trees: list[tuple[Routes, Any]] = []
        self._cached: list[BlockRDD[Any]] = [data]

    def __enter__(self) -> Self:
        self._data.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        for each in self._cached:
            each.__exit__()

    def add(self, tree: Routes, values: Any, bagging: Bagging) -> None:
        self._trees.append((tree, values))
        if len(self._trees) % LONGEST_LINEAGE == 0:
            all_routes, all_values = zip(*self._trees)
            self._now, tree, values = self._first, routes.joined(all_routes), np.concatenate(all_values)
        advance = functools.partial(_next_rounds, self._loss, tree, values, bagging)
        self._now = BlockRDD(self._data.zip(self._now).rdd.mapPartitions(advance)).__enter__()
        self._cached.append(self._now)
        if len(self._cached) > 3:
            self._cached.pop(1).__exit__()

    def to_learn(self) -> BlockRDD[Binned]:
        return self._data.zip(self._now).map(_relabelled)

    def error(self) -> float:
        total, weight = self._data.zip(self._now).sum(functools.partial(_error, self._loss))
        return float(total / weight)


def boost(
    examples: Instances, held_out: Instances | None, categories: Mapping[int, int], growth: Growth, plan: Boosting
) -> tuple[list[Tree], list[float]]:
    """The trees and their weights. It stops before the first tree that helps too little on the held-out examples."""
    binning = choose(examples, categories, growth.most_bins, 0, plan.seed)
    bagging, best = Bagging(rate=plan.rate, seed=plan.seed), np.inf
    trees: list[Tree] = []
    weights: list[float] = []
    with ExitStack() as stack:
        training = stack.enter_context(_Margins(binned(examples, binning, bagging), plan.loss))
        validation = held_out and stack.enter_context(_Margins(binned(held_out, binning, Bagging()), plan.loss))
        for iteration in range(plan.iterations):
            forest = Forest(binning, growth, 1, plan.seed + iteration).grow(training.to_learn())
            weight = plan.step if iteration else 1.0
            values = forest.predictions * weight
            if validation:
                validation.add(forest.routes, values, Bagging())
                error = validation.error()
                if iteration and best - error < plan.tolerance * max(error, 0.01):
                    break
                best = error
            trees += forest.trees()
            weights.append(weight)
            training.add(forest.routes, values, bagging._replace(seed=plan.seed + iteration + 1))
    return trees, weights


def _errors(loss: str, trees: Sequence[Routes], values: Sequence[Any], block: Block) -> tuple[Any, float]:
    cells, target = routes.cells_of(block.features), LOSSES[loss].target(block.label)
    margin, errors = np.zeros(cells.height), []
    for tree, own in zip(trees, values):
        Descent(cells, tree).add_values(own[:, None], margin[:, None])
        errors.append((LOSSES[loss].error(target, margin) * block.weight).sum())
    return np.array(errors), block.weight.sum()


def errors_by_iteration(examples: Instances, trees: Sequence[Tree], weights: Sequence[float], loss: str) -> list[float]:
    """The examples have to be as wide as those that the trees were grown on."""
    values = [tree.prediction * weight for tree, weight in zip(trees, weights)]
    totals, weight = examples.sum(functools.partial(_errors, loss, [tree.routes for tree in trees], values))
    return [*map(float, totals / weight)]
