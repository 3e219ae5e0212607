"""The draws of `java.util.Random`, many at a time, so that a seed gives the hash functions that it gives in Spark."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    pass


MULTIPLIER, INCREMENT, MASK = 0x5DEECE66D, 11, (1 << 48) - 1
SPARE = 200  # with twice what is needed, more than rejections ever use up


def _states(seed: int, count: int) -> Any:
    powers = np.cumprod(np.append(1, np.full(count, MULTIPLIER)).astype(np.uint64))
    states = powers[1:] * np.uint64((seed ^ MULTIPLIER) & MASK) + np.cumsum(powers[:-1]) * np.uint64(INCREMENT)
    return states.astype(np.int64) & MASK


def integers(seed: int, count: int, bound: int) -> Any:
    """Below a bound that is no power of two."""
    draws = _states(seed, 2 * count + SPARE) >> 17
    return draws[draws - draws % bound + bound <= 1 << 31][:count] % bound


def normals(seed: int, count: int) -> Any:
    """By the polar method, which makes two from each point that falls within the circle."""
    states = _states(seed, 4 * (count + SPARE))
    points = (((states[::2] >> 22 << 27) + (states[1::2] >> 21)) / (1 << 52) - 1).reshape(-1, 2)
    squares = (points * points).sum(axis=1, keepdims=True)
    are_within = ((squares > 0) & (squares < 1)).ravel()
    points, squares = points[are_within], squares[are_within]
    return (points * np.sqrt(-2 * np.log(squares) / squares)).ravel()[:count]


def longs(seed: int, count: int) -> Any:
    words = (_states(seed, 2 * count) >> 16).astype(np.int32).astype(np.int64)
    return (words[::2] << 32) + words[1::2]
