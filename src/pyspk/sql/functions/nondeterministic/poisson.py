"""How many copies of each row a sample with replacement takes, draw for draw as in Spark."""

import itertools
import math
from collections.abc import Iterator

from pyspk._native.java_random import JavaRandom

MAX_MEAN = 40  # from here Spark draws by another method
WORD, WORDS, TOP_BIT = 0xFFFFFFFF, 624, 0x80000000


def _signed(word: int) -> int:
    return word - 2 * (word & TOP_BIT)


def _well_words(seed: int) -> Iterator[int]:
    """The generator WELL19937c of Panneton, L'Ecuyer and Matsumoto."""
    pool = [seed >> 32 & WORD, seed & WORD]
    for position in range(2, WORDS):
        earlier = _signed(pool[position - 2])
        pool.append((1812433253 * (earlier ^ earlier >> 30) + position) & WORD)
    for at in itertools.cycle([0, *range(WORDS - 1, 0, -1)]):
        here, near, middle, far = (pool[(at + step) % WORDS] for step in (0, 70, 179, 449))
        first, second = (here ^ here << 25 ^ near ^ near >> 27) & WORD, middle >> 9 ^ far ^ far >> 1
        pool[at] = both = first ^ second
        carried = pool[at - 1] & TOP_BIT | pool[at - 2] & ~TOP_BIT
        pool[at - 1] = word = (carried ^ first << 9 ^ second << 21 ^ both >> 21) & WORD
        pool[at - 2] &= TOP_BIT
        word ^= word << 7 & 0xE46E1700
        yield word ^ word << 15 & 0x9B868000


def copies(mean: float, seed: int, partition: int) -> Iterator[int]:
    words, floor = _well_words(JavaRandom(seed).nth_long(partition)), math.exp(-mean)
    while True:
        count, product = 0, 1.0
        while (
            count < 1000 * mean and (product := product * (next(words) >> 6 << 26 | next(words) >> 6) / 2**52) >= floor
        ):
            count += 1
        yield count
