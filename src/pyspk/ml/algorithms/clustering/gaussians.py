"""A mixture of Gaussians, fitted by expectation and maximisation from the random points that Spark starts from."""

import functools
from typing import Any

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms import samples
from pyspk.ml.algorithms.clustering.distances import squared_lengths
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import Block, BlockRDD

EPSILON = np.finfo(float).eps
MOST_COVARIANCES = 1 << 25  # entries, of all the clusters together
ROWS_AT_A_TIME = 2048
STARTING_POINTS = 5  # for each Gaussian


class Mixture:
    def __init__(self, weights: Any, means: Any, covariances: Any) -> None:
        self.weights, self.means, self.covariances = weights, means, covariances
        variances, axes = np.linalg.eigh(covariances)
        # A singular Gaussian is measured within the space that it spans.
        is_spanned = variances > EPSILON * means.shape[1] * variances.max(axis=1, keepdims=True).clip(0)
        variances = np.where(is_spanned, variances, 1)
        self._whiteners = axes * (is_spanned / np.sqrt(variances))[:, None, :]
        with np.errstate(divide="ignore"):
            self._peaks = np.log(weights) - np.log(2 * np.pi * variances).sum(axis=1) / 2

    def weigh(self, points: Any) -> tuple[Any, Any]:
        """The probability of each cluster for each dense point, and each point's log-likelihood."""
        far = [squared_lengths((points - mean) @ whitener) for mean, whitener in zip(self.means, self._whiteners)]
        logs = self._peaks[:, None] - np.array(far) / 2
        highest = np.maximum(logs.max(axis=0), np.log(EPSILON))
        densities = np.exp(logs - highest) + EPSILON * np.exp(-highest)  # Spark adds as much to each
        total = densities.sum(axis=0)
        return (densities / total).T, highest + np.log(total)

    def probabilities(self, points: Any) -> Any:
        return np.concatenate([self.weigh(arrays.densified(points[rows]))[0] for rows in _pieces(points)])

    def likeliest(self, points: Any) -> Any:
        return self.probabilities(points).argmax(axis=1)


def _pieces(points: Any) -> list[slice]:
    return [slice(start, start + ROWS_AT_A_TIME) for start in range(0, points.shape[0], ROWS_AT_A_TIME)]


def _moments(mixture: Mixture, block: Block) -> tuple[float, Any, Any, Any]:
    """They are taken about the present means, so that no digits are lost."""
    likelihood, masses = 0.0, np.zeros_like(mixture.weights)
    firsts, seconds = np.zeros_like(mixture.means), np.zeros_like(mixture.covariances)
    for rows in _pieces(block.features):
        points, weights = arrays.densified(block.features[rows]), block.weight[rows]
        probabilities, logs = mixture.weigh(points)
        likelihood += float(weights @ logs)
        for cluster, shares in enumerate(probabilities.T * weights):
            offsets = points - mixture.means[cluster]
            masses[cluster] += shares.sum()
            firsts[cluster] += shares @ offsets
            seconds[cluster] += (offsets.T * shares) @ offsets
    return likelihood, masses, firsts, seconds


def start(blocks: BlockRDD[Block], width: int, k: int, seed: int) -> Mixture:
    if k * width**2 > MOST_COVARIANCES:
        raise IllegalArgumentException(
            f"{k} Gaussians of {width} features have more than {MOST_COVARIANCES} covariances. PCA makes fewer."
        )
    points, weights = samples.take(blocks, k * STARTING_POINTS, seed, with_replacement=True)
    points, weights = points.reshape(k, STARTING_POINTS, width), weights.reshape(k, STARTING_POINTS, 1)
    masses = weights.sum(axis=1)
    means = (weights * points).sum(axis=1) / masses
    variances = (weights * (points - means[:, None]) ** 2).sum(axis=1) / masses
    return Mixture(masses.ravel() / masses.sum(), means, variances[:, None] * np.eye(width))


def improved(blocks: BlockRDD[Block], mixture: Mixture, most: int, tolerance: float) -> tuple[Mixture, int, float]:
    """With the number of iterations, and the log-likelihood before the last."""
    iterations, likelihood, change = 0, -float(np.finfo(float).max), np.inf
    while iterations < most and change > tolerance:
        found, masses, firsts, seconds = blocks.sum(functools.partial(_moments, mixture))
        moves = firsts / masses[:, None]
        covariances = seconds / masses[:, None, None] - moves[:, :, None] * moves[:, None, :]
        mixture = Mixture(masses / masses.sum(), mixture.means + moves, (covariances + covariances.swapaxes(1, 2)) / 2)
        iterations, likelihood, change = iterations + 1, found, abs(found - likelihood)
    return mixture, iterations, likelihood
