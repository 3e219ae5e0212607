"""Tests of whether each feature is independent of the label."""

import functools
from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import BadRowError, IllegalArgumentException
from pyspk.ml.algorithms.stat import moments
from pyspk.ml.algorithms.stat.moments import Moments
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import Block, BlockRDD

MAX_CATEGORIES = 10_000


class Results(NamedTuple):
    """With an entry for each feature."""

    p_values: Any
    freedoms: Any
    statistics: Any


def _require_categories(count: int, what: str) -> None:
    if count > MAX_CATEGORIES:
        raise BadRowError.of(
            "ML_TOO_MANY_CATEGORIES", f"{what} has more than {MAX_CATEGORIES} distinct values, so is not categorical."
        )


class _Table(NamedTuple):
    """How often each value of each feature, other than zero, comes with each label."""

    width: int
    labels: Any
    label_counts: Any
    cells: Any  # complex, so that they sort as pairs: the feature is the real part, and its value the imaginary
    counts: Any  # a row for each cell, and a column for each label


def _require_small(table: _Table) -> _Table:
    _require_categories(len(table.labels), "The label")
    sizes = np.bincount(table.cells.real.astype(np.intp), minlength=1)
    _require_categories(sizes.max(), f"Feature {sizes.argmax()}")
    return table


def _table(block: Block) -> _Table:
    from scipy.sparse import coo_array

    labels, classes, label_counts = np.unique(block.label, return_inverse=True, return_counts=True)
    entries = coo_array(block.features, copy=True)
    entries.eliminate_zeros()
    cells, places = np.unique(entries.col + 1j * entries.data, return_inverse=True)
    counts = coo_array((np.ones(len(places)), (places, classes[entries.row])), (len(cells), len(labels)))
    return _require_small(_Table(entries.shape[1], labels, label_counts, cells, counts))._replace(
        counts=counts.toarray()
    )


def _merged_tables(a: _Table, b: _Table) -> _Table:
    moments.require_same_width(a.width, b.width)
    labels, cells = np.union1d(a.labels, b.labels), np.union1d(a.cells, b.cells)
    whole = _require_small(_Table(a.width, labels, np.zeros(len(labels)), cells, np.zeros((len(cells), len(labels)))))
    for part in (a, b):
        classes = np.searchsorted(labels, part.labels)
        whole.label_counts[classes] += part.label_counts
        whole.counts[np.ix_(np.searchsorted(cells, part.cells), classes)] += part.counts
    return whole


def chi_square(blocks: BlockRDD[Block]) -> Results:
    """Pearson's test, for features and labels that are categories."""
    from scipy.special import chdtrc

    table = blocks.reduce(_table, _merged_tables)
    features, zeros = table.cells.real.astype(np.intp), np.tile(table.label_counts * 1.0, (table.width, 1))
    np.subtract.at(zeros, features, table.counts)
    with_zeros = np.flatnonzero(zeros.any(axis=1))
    features, observed = np.r_[features, with_zeros], np.vstack([table.counts, zeros[with_zeros]])
    expected = np.outer(observed.sum(axis=1), table.label_counts) / table.label_counts.sum()
    statistics = np.bincount(features, ((observed - expected) ** 2 / expected).sum(axis=1))
    freedoms = (np.bincount(features) - 1) * (len(table.labels) - 1)
    return Results(np.where(freedoms, chdtrc(freedoms, statistics), 1.0), freedoms, statistics)


def _by_class(block: Block) -> dict[float, Moments]:
    labels, classes, counts = np.unique(block.label, return_inverse=True, return_counts=True)
    _require_categories(len(labels), "The label")
    groups = np.split(np.argsort(classes), counts.cumsum()[:-1])
    return {label: moments.of_matrix(block.features[rows]) for label, rows in zip(labels.tolist(), groups)}


def _merged_classes(a: dict[float, Moments], b: dict[float, Moments]) -> dict[float, Moments]:
    return a | b | {label: moments.merged(a[label], b[label]) for label in a.keys() & b.keys()}


def _f_test(statistics: Any, between: int, within: int, freedom: int) -> Results:
    from scipy.special import fdtr

    if min(between, within) < 1:
        raise IllegalArgumentException("An F-test needs labels that differ, and more rows than it has parameters.")
    # As in Spark, the smallest p-values round to zero, and then the first of those features are the best.
    return Results(1 - fdtr(between, within, statistics), np.full(len(statistics), freedom), statistics)


@np.errstate(divide="ignore", invalid="ignore")
def analysis_of_variance(blocks: BlockRDD[Block]) -> Results:
    classes = list(blocks.reduce(_by_class, _merged_classes).values())
    whole = functools.reduce(moments.merged, classes)
    between = sum(each.rows * (each.mean - whole.mean) ** 2 for each in classes) / np.float64(len(classes) - 1)
    within = sum(each.deviations for each in classes) / np.float64(whole.rows - len(classes))
    return _f_test(between / within, len(classes) - 1, whole.rows - len(classes), whole.rows - 1)


def _features(block: Block) -> Any:
    return block.features


def _label(block: Block) -> Any:
    return block.label[:, None]


def _products(mean: Any, label_mean: float, block: Block) -> Any:
    deviations = block.label - label_mean
    if arrays.is_sparse(block.features):
        return deviations @ block.features - deviations.sum() * mean
    return deviations @ (block.features - mean)


@np.errstate(divide="ignore", invalid="ignore")
def regression_f(blocks: BlockRDD[Block]) -> Results:
    """Of a line through each feature alone."""
    features, label = (moments.moments(blocks.map(part)) for part in (_features, _label))
    products = blocks.sum(functools.partial(_products, features.mean, label.mean[0]))
    explained = np.where(features.deviations > 0, products**2 / (features.deviations * label.deviations), np.nan)
    explained, freedom = np.minimum(explained, 1), label.rows - 2
    return _f_test(explained / (1 - explained) * freedom, 1, freedom, freedom)
