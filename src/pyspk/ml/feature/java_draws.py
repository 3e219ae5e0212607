"""The draws of `java.util.Random`, one or many at a time, so that a seed gives the model that it gives in Spark."""

from typing import Any

import numpy as np

MULTIPLIER, INCREMENT, MASK = 0x5DEECE66D, 11, (1 << 48) - 1
SPARE = 200  # with twice what is needed, more than rejections ever use up


class Random:
    def __init__(self, seed: int) -> None:
        self._state = seed ^ MULTIPLIER

    def _bits(self, count: int) -> int:
        self._state = (self._state * MULTIPLIER + INCREMENT) & MASK
        return self._state >> 48 - count

    def integer(self) -> int:
        return (self._bits(32) ^ 1 << 31) - (1 << 31)

    def below(self, bound: int) -> int:
        if bound.bit_count() == 1:
            return bound * self._bits(31) >> 31
        while (draw := self._bits(31)) - draw % bound + bound > 1 << 31:
            pass
        return draw % bound

    def uniform(self) -> float:
        return (self._bits(26) << 27 | self._bits(27)) / (1 << 53)


def _states(seed: int, count: int) -> Any:
    powers = np.cumprod(np.append(1, np.full(count, MULTIPLIER)).astype(np.uint64))
    states = powers[1:] * np.uint64((seed ^ MULTIPLIER) & MASK) + np.cumsum(powers[:-1]) * np.uint64(INCREMENT)
    return states.astype(np.int64) & MASK


def integers(seed: int, count: int, bound: int) -> Any:
    """Below a bound that is no power of two."""
    draws = _states(seed, 2 * count + SPARE) >> 17
    return draws[draws - draws % bound + bound <= 1 << 31][:count] % bound


def normals(seed: int, count: int) -> Any:
    states = _states(seed, 4 * (count + SPARE))
    return polar_normals(((states[::2] >> 22 << 27) + (states[1::2] >> 21)) / (1 << 53))[:count]


def polar_normals(uniforms: Any) -> Any:
    """Two from each pair of uniforms that falls within the circle."""
    points = (2 * uniforms - 1).reshape(-1, 2)
    squares = (points * points).sum(axis=1, keepdims=True)
    are_within = ((squares > 0) & (squares < 1)).ravel()
    points, squares = points[are_within], squares[are_within]
    return (points * np.sqrt(-2 * np.log(squares) / squares)).ravel()


def longs(seed: int, count: int) -> Any:
    words = (_states(seed, 2 * count) >> 16).astype(np.int32).astype(np.int64)
    return (words[::2] << 32) + words[1::2]
