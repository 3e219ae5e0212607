"""The order in which Spark sees the keys of a dict, which decides that of `agg`'s columns."""

import functools
import itertools
from collections.abc import Sequence

MASK = 0xFFFFFFFF
JAVA_BUCKETS, SCALA_SMALL_MAP, TRIE_BITS = 16, 4, 5


def _hash_code(text: str) -> int:
    return functools.reduce(lambda code, character: (31 * code + ord(character)) & MASK, text, 0)


def _scrambled(text: str) -> int:
    code = (_hash_code(text) + ~(_hash_code(text) << 9)) & MASK
    code ^= code >> 14
    code = (code + (code << 4)) & MASK
    return code ^ code >> 10


def in_jvm_order(keys: Sequence[str]) -> list[str]:
    """They go through Java's HashMap into Scala's Map, which keeps the order of a few, and is otherwise a hash trie."""
    if len(keys) > SCALA_SMALL_MAP:
        return _in_trie_order(keys, 0)
    return sorted(keys, key=lambda key: (_hash_code(key) ^ _hash_code(key) >> 16) % JAVA_BUCKETS)


def _in_trie_order(keys: Sequence[str], shift: int) -> list[str]:
    def slot(key: str) -> int:
        return (_scrambled(key) >> shift) % (1 << TRIE_BITS)

    if len(keys) == 1 or shift > MASK.bit_length():
        return list(keys)
    groups = [list(group) for _, group in itertools.groupby(sorted(keys, key=slot), slot)]
    return [
        key
        for group in sorted(groups, key=lambda group: len(group) > 1)
        for key in _in_trie_order(group, shift + TRIE_BITS)
    ]
