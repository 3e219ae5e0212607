"""Latent Dirichlet allocation by online variational Bayes (Hoffman, Blei and Bach, 2010).

Topics are a matrix with a row for each term and a column for each topic.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from pyspk._native.ml.topics import infer_topics
from pyspk.errors import BadRowError
from pyspk.ml.data.blocks import Block, BlockRDD
from pyspk.runtime.broadcast import Broadcast

GAMMA_SHAPE = 100.0  # of the distribution that the first topics are drawn from
TOKENS_AT_A_TIME = 1 << 13


class Topics(NamedTuple):
    matrix: Any
    doc_prior: Any  # for each topic
    term_prior: float


class Schedule(NamedTuple):
    iterations: int
    fraction: float
    offset: float
    decay: float
    learns_prior: bool


def term_counts(matrix: Any) -> Any:
    """As a sparse matrix that stores no zero."""
    from scipy.sparse import csr_array

    counts = csr_array(matrix, copy=True)
    counts.eliminate_zeros()
    if not (np.isfinite(counts.data) & (counts.data > 0)).all():
        raise BadRowError.of("ML_NEGATIVE_COUNT", "LDA's features are counts, finite and not negative.")
    return counts


def with_counts(block: Block) -> Block:
    return block._replace(features=term_counts(block.features))


def token_rows(counts: Any) -> Any:
    return np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))


def token_products(documents: Any, rows: Any, topics: Any, terms: Any) -> Any:
    """For each token, its document's row times its term's."""
    found = np.empty(len(rows))
    for part in (slice(start, start + TOKENS_AT_A_TIME) for start in range(0, len(rows), TOKENS_AT_A_TIME)):
        found[part] = np.einsum("ij,ij->i", documents[rows[part]], topics[terms[part]])
    return found


def token_shares(counts: Any, documents: Any, topics: Any) -> tuple[Any, Any]:
    """The terms that occur, and for those columns the counts divided by their products."""
    from scipy.sparse import csr_array

    shares = counts.data / (token_products(documents, token_rows(counts), topics, counts.indices) + 1e-100)
    terms, columns = np.unique(counts.indices, return_inverse=True)
    return terms, csr_array((shares, columns, counts.indptr), (counts.shape[0], len(terms)))


def merged_rows(left: tuple[Any, Any], right: tuple[Any, Any]) -> tuple[Any, Any]:
    """The sum of two matrices that are each given as some terms and their rows."""
    terms = np.union1d(left[0], right[0])
    sums = np.zeros((len(terms), left[1].shape[1]))
    for some, rows in (left, right):
        sums[np.searchsorted(terms, some)] += rows
    return terms, sums


def expected_logs(parameters: Any, axis: int) -> Any:
    """Of Dirichlet distributions."""
    from scipy.special import digamma

    return digamma(parameters) - digamma(parameters.sum(axis=axis, keepdims=True))


def term_weights(matrix: Any) -> Any:
    return np.ascontiguousarray(np.exp(expected_logs(matrix, 0)))


def _inferred(counts: Any, weights: Any, prior: Any) -> Any:
    return infer_topics(counts.indptr.astype(np.int64), counts.indices.astype(np.int64), counts.data, weights, prior)


def distributions(weights: Broadcast[Any], prior: Any, matrix: Any) -> Any:
    """Each document's shares of the topics. An empty one has zeros."""
    found = _inferred(counts := term_counts(matrix), weights.value, prior)
    return found / found.sum(axis=1, keepdims=True) * (np.diff(counts.indptr) > 0)[:, None]


class _Sampled(NamedTuple):
    size: int  # of the documents that are not empty
    logs: Any
    rows: tuple[Any, Any]


def _sampled(weights: Broadcast[Any], prior: Any, fraction: float, seed: int, step: int, block: Block) -> _Sampled:
    is_drawn = block.random(seed, step).random(block.features.shape[0]) < fraction
    counts = block.features[is_drawn & (np.diff(block.features.indptr) > 0)]
    logs = expected_logs(_inferred(counts, weights.value, prior), 1)
    terms, shares = token_shares(counts, documents := np.exp(logs), weights.value)
    return _Sampled(counts.shape[0], logs.sum(axis=0), (terms, shares.T @ documents * weights.value[terms]))


def _merged(left: _Sampled, right: _Sampled) -> _Sampled:
    return _Sampled(left.size + right.size, left.logs + right.logs, merged_rows(left.rows, right.rows))


def _improved_prior(prior: Any, mean_logs: Any, rate: float) -> Any:
    """Part of a step of Newton's method, if it keeps the prior positive."""
    from scipy.special import polygamma

    gradient, curvature = mean_logs - expected_logs(prior, 0), -polygamma(1, prior)
    shared = (gradient / curvature).sum() / (1 / polygamma(1, prior.sum()) + (1 / curvature).sum())
    moved = prior - rate * (gradient - shared) / curvature
    return moved if (moved > 0).all() else prior


def random_matrix(width: int, k: int, seed: int) -> Any:
    return np.random.default_rng(seed % (1 << 64)).gamma(GAMMA_SHAPE, 1 / GAMMA_SHAPE, (width, k))


def improved(blocks: BlockRDD[Block], size: int, topics: Topics, schedule: Schedule, seed: int) -> Topics:
    """The blocks are `with_counts`, and have `size` documents in all."""
    (matrix, prior, term_prior), updates = topics, 0
    scale = size / math.ceil(schedule.fraction * size)
    for step in range(schedule.iterations):
        weights = blocks.rdd.context.broadcast(term_weights(matrix))
        found = blocks.reduce(functools.partial(_sampled, weights, prior, schedule.fraction, seed, step), _merged)
        weights.destroy()
        if found.size:
            updates += 1
            rate, (terms, sums) = (schedule.offset + updates) ** -schedule.decay, found.rows
            matrix = (1 - rate) * matrix + rate * term_prior
            matrix[terms] += rate * scale * sums
            prior = _improved_prior(prior, found.logs / found.size, rate) if schedule.learns_prior else prior
    return Topics(matrix, prior, term_prior)


def _closeness(parameters: Any, prior: Any) -> float:
    """Minus the divergences from a prior of some Dirichlet distributions, one to a row."""
    from scipy.special import gammaln

    each = (prior - parameters) * expected_logs(parameters, 1) + gammaln(parameters) - gammaln(prior)
    return float(each.sum() + (gammaln(prior.sum()) - gammaln(parameters.sum(axis=1))).sum())


def _documents_bound(weights: Broadcast[Any], prior: Any, block: Block) -> tuple[float, float]:
    counts = term_counts(block.features)
    counts = counts[np.diff(counts.indptr) > 0]
    found = _inferred(counts, weights.value, prior)
    products = token_products(np.exp(expected_logs(found, 1)), token_rows(counts), weights.value, counts.indices)
    return float(counts.data @ np.log(products)) + _closeness(found, prior), float(counts.data.sum())


def likelihood_bound(blocks: BlockRDD[Block], topics: Topics, weights: Broadcast[Any]) -> tuple[float, float]:
    """A lower bound of the log-likelihood, and the number of tokens."""
    bound, tokens = blocks.sum(functools.partial(_documents_bound, weights, topics.doc_prior))
    with np.errstate(invalid="ignore"):
        return bound + _closeness(topics.matrix.T, np.full(len(topics.matrix), topics.term_prior)), tokens
