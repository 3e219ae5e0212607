"""The permutations of `shuffle`, draw for draw as in Spark."""

import random

WORD = 0xFFFFFFFF


class Shuffler:
    def __init__(self, seed: int) -> None:
        import numpy as np

        # Python's own seeding would drop a last word of zero from the Mersenne Twister's key.
        state = np.random.RandomState([seed >> 32 & WORD, seed & WORD]).get_state(legacy=False)["state"]
        self._twister = random.Random()
        self._twister.setstate((3, (*map(int, state["key"]), state["pos"]), None))

    def _below(self, bound: int) -> int:
        """As Java's `nextInt`."""
        bits = self._twister.getrandbits(31)
        if bound & (bound - 1) == 0:
            return bound * bits >> 31
        while bits - bits % bound + bound > 1 << 31:
            bits = self._twister.getrandbits(31)
        return bits % bound

    def places(self, length: int | None) -> list[int] | None:
        """They count from 1."""
        if length is None:
            return None
        order = [0] * length
        for position in range(length):
            other = self._below(position + 1)
            order[position], order[other] = order[other], position + 1
        return order
