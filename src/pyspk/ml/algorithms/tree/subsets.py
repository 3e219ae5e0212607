"""How many features a node chooses among, and the order in which Spark's nodes draw theirs."""

import math
from collections.abc import Callable, Sequence

BY_NAME: dict[str, Callable[[int], float]] = {
    "all": lambda width: width,
    "onethird": lambda width: width / 3,
    "sqrt": math.sqrt,
    "log2": lambda width: max(1, math.log(width) / math.log(2)),
}
STRATEGIES = ["auto", *BY_NAME]
WORD = 0xFFFFFFFF


def is_strategy(text: str) -> bool:
    try:
        return text.lower() in STRATEGIES or (int(text) > 0 if text.isdecimal() else 0 < float(text) <= 1)
    except ValueError:
        return False


def subset_size(strategy: str, width: int, trees: int, classifies: bool) -> int:
    if (strategy := strategy.lower()) == "auto":
        strategy = "all" if trees == 1 else "sqrt" if classifies else "onethird"
    if strategy in BY_NAME:
        return math.ceil(BY_NAME[strategy](width))
    return min(int(strategy), width) if strategy.isdecimal() else math.ceil(float(strategy) * width)


def in_scalas_order(trees: Sequence[int]) -> list[int]:
    """As the keys of a Scala map. Spark queues children tree by tree in that order, which decides their draws."""
    return sorted(trees, key=lambda tree: (tree % 16, tree)) if len(trees) <= 4 else _as_in_trie(trees, 0)


def _as_in_trie(keys: Sequence[int], shift: int) -> list[int]:
    branches: dict[int, list[int]] = {}
    for key in keys:
        branches.setdefault(_mixed(key) >> shift & 31, []).append(key)
    ordered = (branches[at] for at in sorted(branches, key=lambda at: (len(branches[at]) > 1, at)))
    return [key for branch in ordered for key in (_as_in_trie(branch, shift + 5) if len(branch) > 1 else branch)]


def _mixed(key: int) -> int:
    key = (key + ~(key << 9)) & WORD
    key ^= key >> 14
    key = (key + (key << 4)) & WORD
    return key ^ key >> 10
