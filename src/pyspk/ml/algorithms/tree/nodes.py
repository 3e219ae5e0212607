"""A finished tree, as arrays over its nodes. A node comes first, then its left subtree, then its right."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyspk._native.float_text import java_text
from pyspk.ml.algorithms.tree.routes import NONE, Routes
from pyspk.ml.linalg import SparseVector

MAX_DEPTH = 30


class Tree(NamedTuple):
    forks: Any
    masks: Any
    prediction: Any
    impurity: Any
    gain: Any
    stats: Any  # the weight of each class; or the weight, the sum and the sum of squares
    rows: Any

    @property
    def routes(self) -> Routes:
        return Routes(self.forks, self.masks, np.zeros(1, np.int32))

    @property
    def are_leaves(self) -> Any:
        return self.forks["left"] == NONE

    @property
    def leaf_numbers(self) -> Any:
        return self.are_leaves.cumsum() - 1.0

    @property
    def depth(self) -> int:
        return len(list(levels(self.routes))) - 1

    def left_categories(self, node: int) -> list[float] | None:
        start, count = self.forks["mask"][node], self.forks["threshold"][node]
        return None if start == NONE else [*map(float, np.flatnonzero(self.masks[start : start + int(count)]))]

    def lines(self, indent: int, node: int = 0) -> Iterator[str]:
        threshold, feature, left, right, _ = self.forks[node].tolist()
        if left == NONE:
            yield f"{' ' * indent}Predict: {java_text(self.prediction[node])}\n"
            return
        if (categories := self.left_categories(node)) is None:
            signs, operand = ("<=", ">"), java_text(threshold)
        else:
            signs, operand = ("in", "not in"), f"{{{','.join(map(java_text, categories))}}}"
        for word, sign, child in zip(("If", "Else"), signs, (left, right)):
            yield f"{' ' * indent}{word} (feature {feature} {sign} {operand})\n"
            yield from self.lines(indent + 1, child)


def levels(routes: Routes) -> Iterator[Any]:
    """The nodes at each depth."""
    nodes = routes.roots
    while len(nodes):
        yield nodes
        children = np.concatenate([routes.forks["left"][nodes], routes.forks["right"][nodes]])
        nodes = children[children != NONE]


def shares(weights: Any) -> Any:
    """Along the last axis. Zeros stay zeros."""
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals == 0, 1, totals)


def importances(trees: Sequence[Tree], width: int, classifies: bool, evens_trees: bool) -> SparseVector:
    """Each feature's share of the gains, which are weighted by the examples that were split."""
    features, gains = [], []
    for tree in trees:
        inner = ~tree.are_leaves
        gain = (tree.gain * (tree.stats.sum(axis=1) if classifies else tree.stats[:, 0]))[inner]
        features.append(tree.forks["column"][inner])
        gains.append(shares(gain) if evens_trees else gain)
    used, places = np.unique(np.concatenate(features), return_inverse=True)
    return SparseVector(width, used, shares(np.bincount(places, np.concatenate(gains))))
