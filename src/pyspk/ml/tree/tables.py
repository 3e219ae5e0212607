"""Trees as the rows of Spark's saved tables."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.tree.nodes import MAX_DEPTH, Tree
from pyspk.ml.algorithms.tree.routes import FORK, NONE, mask_of
from pyspk.sql import types as t


def _struct(**fields: t.DataType) -> t.StructType:
    nullable = {name: not isinstance(kind, t.NumericType) for name, kind in fields.items()}
    return t.StructType([t.StructField(name, kind, nullable[name]) for name, kind in fields.items()])


_INT, _DOUBLES = t.IntegerType(), t.ArrayType(t.DOUBLE, False)
NODES = _struct(
    id=_INT,
    prediction=t.DOUBLE,
    impurity=t.DOUBLE,
    impurityStats=_DOUBLES,
    rawCount=t.LongType(),
    gain=t.DOUBLE,
    leftChild=_INT,
    rightChild=_INT,
    split=_struct(featureIndex=_INT, leftCategoriesOrThreshold=_DOUBLES, numCategories=_INT),
)
ENSEMBLE_NODES = _struct(treeID=_INT, nodeData=NODES)
TREES = _struct(_1=_INT, _2=t.StringType(), _3=t.DOUBLE)


def rows_of(tree: Tree) -> Iterator[tuple[Any, ...]]:
    facts = (each.tolist() for each in (tree.prediction, tree.impurity, tree.stats, tree.rows.astype(int), tree.gain))
    for node, ((threshold, feature, left, right, mask), *own) in enumerate(zip(tree.forks.tolist(), *facts)):
        if mask == NONE:
            split = feature, [] if left == NONE else [threshold], NONE
        else:
            split = feature, tree.left_categories(node) or [], int(threshold)
        yield node, *own, left, right, split


def tree_of(rows: Iterable[Any], width: int, stats_size: int) -> Tree:
    rows = sorted(rows, key=lambda row: row["id"])
    if _end_of_subtree(rows, 0, 0, width, stats_size) != len(rows):
        raise _damaged("some nodes cannot be reached")
    forks, masks = [], bytearray()
    for row in rows:
        feature, operand, count = row["split"]
        if row["leftChild"] == NONE:
            forks.append((0, NONE, NONE, NONE, NONE))
        elif count == NONE:
            forks.append((operand[0], feature, row["leftChild"], row["rightChild"], NONE))
        else:
            forks.append((count, feature, row["leftChild"], row["rightChild"], len(masks)))
            masks += mask_of([*map(int, operand)], count)
    names = "prediction", "impurity", "gain", "impurityStats"
    prediction, impurity, gain, stats = (np.array([row[name] for row in rows], float) for name in names)
    counts = np.array([getattr(row, "rawCount", -1) for row in rows])  # Spark 2 saved none
    return Tree(np.array(forks, FORK), np.frombuffer(bytes(masks), np.uint8), prediction, impurity, gain, stats, counts)


def _end_of_subtree(rows: list[Any], node: int, depth: int, width: int, stats_size: int) -> int:
    """It checks all that the native loops rely on."""
    if node >= len(rows) or rows[node]["id"] != node or depth > MAX_DEPTH:
        raise _damaged(f"node {node} is missing or too deep")
    row = rows[node]
    if len(row["impurityStats"]) != stats_size:
        raise _damaged(f"node {node} has the wrong number of statistics")
    if row["leftChild"] == NONE:
        return node + 1
    feature, operand, count = row["split"]
    is_valid = len(operand) == 1 if count == NONE else count > 0 and all(0 <= each < count for each in operand)
    right = _end_of_subtree(rows, node + 1, depth + 1, width, stats_size)
    if not (is_valid and 0 <= feature < width and (row["leftChild"], row["rightChild"]) == (node + 1, right)):
        raise _damaged(f"node {node} has a wrong split or wrong children")
    return _end_of_subtree(rows, right, depth + 1, width, stats_size)


def _damaged(fault: str) -> IllegalArgumentException:
    return IllegalArgumentException(f"The saved tree is damaged: {fault}.")
