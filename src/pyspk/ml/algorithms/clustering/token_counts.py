"""Latent Dirichlet allocation by expectation and maximisation (Asuncion and others, 2009).

Each token is shared among the topics. The state is the sums of those shares, by term and by document.
"""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import NotSupportedError
from pyspk.ml.algorithms.clustering.variational import Topics, merged_rows, token_products, token_rows, token_shares
from pyspk.ml.data.blocks import Block, BlockRDD
from pyspk.runtime.broadcast import Broadcast

MOST_DOCUMENT_BYTES = 512 << 20

Starts = Mapping[tuple[int, int], int]  # the number of each block's first document


class _Sums(NamedTuple):
    terms: tuple[Any, Any]
    documents: list[Any]  # of each block


def _merged(left: _Sums, right: _Sums) -> _Sums:
    return _Sums(merged_rows(left.terms, right.terms), left.documents + right.documents)


def _shared_out(counts: Any, documents: Any, matrix: Any) -> _Sums:
    terms, shares = token_shares(counts, documents, matrix)
    return _Sums((terms, shares.T @ documents * matrix[terms]), [shares @ matrix[terms] * documents])


def _first_sums(k: int, seed: int, block: Block) -> _Sums:
    rows, width = block.features.shape
    return _shared_out(block.features, 1 - block.random(seed).random((rows, k)), np.broadcast_to(1.0, (width, k)))


def _next_sums(state: Broadcast[tuple[Any, Any]], starts: Starts, block: Block) -> _Sums:
    (documents, matrix), first = state.value, starts[block.place]
    return _shared_out(block.features, documents[first : first + block.features.shape[0]], matrix)


def _smoothed(topics: Topics, documents: Any) -> tuple[Any, Any]:
    """The topics' shares of each document, and the terms' shares of each topic."""
    documents, matrix = documents + (topics.doc_prior - 1), topics.matrix + (topics.term_prior - 1)
    return documents / documents.sum(axis=1, keepdims=True), matrix / matrix.sum(axis=0)


def _size(block: Block) -> tuple[tuple[int, int], int]:
    return block.place, block.features.shape[0]


def starts_of(blocks: BlockRDD[Block]) -> Starts:
    places, sizes = zip(*blocks.collect(_size))
    return dict(zip(places, np.cumsum([0, *sizes]).tolist()))


def fitted(
    blocks: BlockRDD[Block], starts: Starts, shape: tuple[int, int], priors: tuple[Any, float], most: int, seed: int
) -> tuple[Topics, Any]:
    """The topics and the documents' sums. The blocks are `with_counts`, and together of this shape."""
    (size, width), k = shape, len(priors[0])
    if 8 * size * k > MOST_DOCUMENT_BYTES:
        raise NotSupportedError(
            f"LDA's optimizer em with more than {MOST_DOCUMENT_BYTES // 8} documents times topics", "Use online."
        )

    def state(sums: _Sums) -> tuple[Topics, Any]:
        matrix = np.zeros((width, k))
        matrix[sums.terms[0]] = sums.terms[1]
        return Topics(matrix, *priors), np.concatenate(sums.documents)

    found = state(blocks.reduce(functools.partial(_first_sums, k, seed), _merged))
    for _ in range(most):
        shared = blocks.rdd.context.broadcast(_smoothed(*found))
        found = state(blocks.reduce(functools.partial(_next_sums, shared, starts), _merged))
        shared.destroy()
    return found


def tokens_of(starts: Starts, block: Block) -> tuple[Any, Any, Any]:
    """As Spark's graph has them: documents count up from 0, and terms down from -1."""
    counts = block.features
    return starts[block.place] + token_rows(counts), -1 - counts.indices.astype(np.int64), counts.data


def _likelihood(state: Broadcast[tuple[Any, Any, Any]], batch: Any) -> float:
    (numbers, documents, matrix), (sources, targets, counts) = state.value, map(np.asarray, batch.columns)
    return float(counts @ np.log(token_products(documents, np.searchsorted(numbers, sources), matrix, -1 - targets)))


def likelihood(tokens: BlockRDD[Any], topics: Topics, numbers: Any, documents: Any) -> float:
    """The tokens are Arrow batches, and `numbers` are the documents'."""
    state = tokens.rdd.context.broadcast((numbers, *_smoothed(topics, documents)))
    return sum(tokens.collect(functools.partial(_likelihood, state)), 0.0)


def log_prior(topics: Topics, documents: Any) -> float:
    """Over the terms that occur."""
    documents, matrix = _smoothed(topics, documents)
    of_terms = (topics.term_prior - 1) * np.log(matrix[topics.matrix.any(axis=1)]).sum()
    return float(of_terms + (np.log(documents) @ (topics.doc_prior - 1)).sum())
