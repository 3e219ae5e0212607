"""What Spark takes from Java and has to be matched bit for bit: random numbers, and the lengths of strings."""

import math
import struct
from collections.abc import Sequence

LOW_32, LOW_64 = 2**32 - 1, 2**64 - 1


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def _murmur_words(words: Sequence[int], size: int, seed: int) -> int:
    state = seed & LOW_32
    for word in words:
        word = word * 0xCC9E2D51 & LOW_32
        state ^= (word << 15 | word >> 17) * 0x1B873593 & LOW_32
        state = ((state << 13 | state >> 19) * 5 + 0xE6546B64) & LOW_32
    state ^= size
    state = (state ^ state >> 16) * 0x85EBCA6B & LOW_32
    state = (state ^ state >> 13) * 0xC2B2AE35 & LOW_32
    return state ^ state >> 16


class XorShift:
    """Spark's generator behind `rand`, `randn` and sampling."""

    def __init__(self, seed: int) -> None:
        words = struct.unpack("<2I", struct.pack(">Q", seed & LOW_64))
        low = _murmur_words(words, 8, 0x3C074A61)
        self.state = _murmur_words(words, 8, low) << 32 | low
        self._spare: float | None = None

    def uniforms(self, count: int) -> list[float]:
        words = iter(self.ints(2 * count))
        return [((high & 2**26 - 1) << 27 | low & 2**27 - 1) * 2.0**-53 for high, low in zip(words, words)]

    def ints(self, count: int) -> list[int]:
        state, drawn = self.state, []
        for _ in range(count):
            state ^= state << 21 & LOW_64
            state ^= state >> 35
            state ^= state << 4 & LOW_64
            drawn.append((state & LOW_32 ^ 2**31) - 2**31)
        self.state = state
        return drawn

    def normal(self) -> float:
        """By the polar method, which makes two at a time."""
        if self._spare is not None:
            spare, self._spare = self._spare, None
            return spare
        while True:
            x, y = (2 * uniform - 1 for uniform in self.uniforms(2))
            if 0 < (square := x * x + y * y) < 1:
                scale = math.sqrt(-2 * math.log(square) / square)
                self._spare = y * scale
                return x * scale
