"""Whole numbers that name users, items or vertices, and their places in sorted order."""

from typing import Any

import numpy as np

from pyspk.errors import BadRowError
from pyspk.ml.data import arrays

TABLE_ENTRIES_FOR_EACH = 8  # ids that lie this close together are looked up in a table


def as_ints(array: Any, column: str) -> Any:
    found = arrays.numbers(array, column)
    if not (are_ints := (found == np.floor(found)) & (found >= -(2**31)) & (found < 2**31)).all():
        raise BadRowError.of(
            "ML_INVALID_ID", f"The column {column} holds {found[~are_ints][0]}, and ids have to be 32-bit integers."
        )
    return found.astype(np.int32)


class Ids:
    def __init__(self, ordered: Any) -> None:
        self.ordered, self._table = ordered, None
        if len(ordered) and ordered[0] >= 0 and ordered[-1] < TABLE_ENTRIES_FOR_EACH * len(ordered):
            self._table = np.zeros(ordered[-1] + 1, np.int32)
            self._table[ordered] = np.arange(len(ordered))

    def __len__(self) -> int:
        return len(self.ordered)

    def places(self, ids: Any) -> Any:
        """An id that is not known gets some other's place."""
        if self._table is not None:
            return self._table.take(ids, mode="clip")
        return np.minimum(np.searchsorted(self.ordered, ids), len(self) - 1).astype(np.int32)


def merged(left: Any, right: Any) -> Any:
    """Two sorted arrays of distinct ids as one."""
    return distinct(np.concatenate([left, right]))


def distinct(ids: Any) -> Any:
    ordered = np.sort(ids)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
