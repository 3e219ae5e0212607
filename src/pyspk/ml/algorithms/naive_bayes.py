"""Naive Bayes: sums for each class, and the scores that come of them."""

import functools
from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import BadRowError
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import Block, BlockRDD

VARIANCE_FLOOR = 1e-9  # as a share of the largest variance of a feature


class Tables(NamedTuple):
    """A row for each class that has examples."""

    log_priors: Any
    theta: Any
    variances: Any


def _checked(kind: str, column: str, matrix: Any) -> Any:
    entries = matrix.data if arrays.is_sparse(matrix) else matrix
    if kind == "bernoulli" and not ((entries == 0) | (entries == 1)).all():
        raise BadRowError.of("ML_INVALID_FEATURE", f"Bernoulli naive Bayes takes only 0 and 1 in {column}.")
    if kind != "gaussian" and not (entries >= 0).all():
        raise BadRowError.of("ML_INVALID_FEATURE", f"{kind} naive Bayes takes no negative number in {column}.")
    return matrix


def _class_sums(kind: str, column: str, classes: int, block: Block) -> tuple[Any, ...]:
    from scipy.sparse import csr_array

    features, label = _checked(kind, column, block.features), block.label.astype(np.intp)
    members = csr_array((block.weight, (label, np.arange(len(label)))), (classes, len(label)))
    squares = members @ (features * features) if kind == "gaussian" else np.zeros(0)
    return np.bincount(label, minlength=classes), members.sum(axis=1), members @ features, squares


def fit(blocks: BlockRDD[Block], classes: int, kind: str, smoothing: float, column: str = "features") -> Tables:
    rows, weights, sums, squares = blocks.sum(functools.partial(_class_sums, kind, column, classes))
    weights, sums = weights[rows > 0, None], arrays.densified(sums)[rows > 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        if kind == "gaussian":
            return _gaussian(weights, sums, arrays.densified(squares)[rows > 0])
        log_priors = np.log(weights[:, 0] + smoothing) - np.log(weights.sum() + len(weights) * smoothing)
        counts = (sums.sum(axis=0) - sums if kind == "complement" else sums) + smoothing
        totals = weights + 2 * smoothing if kind == "bernoulli" else counts.sum(axis=1, keepdims=True)
        theta = np.log(counts) - np.log(totals)
    return Tables(log_priors, -theta if kind == "complement" else theta, np.zeros((0, 0)))


def _gaussian(weights: Any, sums: Any, squares: Any) -> Tables:
    total, means = weights.sum(), sums / weights
    floor = VARIANCE_FLOOR * (squares.sum(axis=0) / total - (sums.sum(axis=0) / total) ** 2).max()
    return Tables(np.log(weights[:, 0] / total), means, np.maximum(squares / weights - means**2, 0) + floor)


def _gaussian_scores(tables: Tables, matrix: Any) -> Any:
    precisions = 1 / tables.variances
    if arrays.is_sparse(matrix):
        pulls = tables.theta * precisions
        distances = (matrix * matrix) @ precisions.T - 2 * (matrix @ pulls.T) + (pulls * tables.theta).sum(axis=1)
    else:
        distances = np.column_stack([(matrix - mean) ** 2 @ each for mean, each in zip(tables.theta, precisions)])
    return tables.log_priors - (distances + np.log(tables.variances).sum(axis=1)) / 2


@np.errstate(divide="ignore", invalid="ignore")
def scores(kind: str, column: str, tables: Tables, matrix: Any) -> Any:
    if kind == "gaussian":
        return _gaussian_scores(tables, matrix)
    matrix = _checked(kind, column, matrix)
    if kind == "bernoulli":
        absent = np.log1p(-np.exp(tables.theta))
        return matrix @ (tables.theta - absent).T + (tables.log_priors + absent.sum(axis=1))
    found = matrix @ tables.theta.T
    if kind == "complement":
        return found - np.logaddexp.reduce(found, axis=1, keepdims=True)
    return found + tables.log_priors
