"""Ratings from factors: of given pairs, and the highest of all."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pyspk.ml.algorithms.recommendation.alternating import Factors
from pyspk.ml.data import ids, results
from pyspk.runtime.broadcast import Broadcast

SCORES_AT_A_TIME = 1 << 20


def predicted(users: Factors, items: Factors, user_ids: Any, item_ids: Any) -> Any:
    """NaN where the user or the item is not known."""
    rows, columns = users.ids.places(user_ids), items.ids.places(item_ids)
    found, step = np.empty(len(rows), np.float32), max(1, SCORES_AT_A_TIME // users.values.shape[1])
    for part in (slice(start, start + step) for start in range(0, len(rows), step)):
        found[part] = np.einsum("ij,ij->i", users.values.take(rows[part], 0), items.values.take(columns[part], 0))
    found[(users.ids.ordered[rows] != user_ids) | (items.ids.ordered[columns] != item_ids)] = np.nan
    return found


def of_pairs(sides: list[Broadcast[Factors]], names: list[str], *pairs: Any) -> Any:
    return predicted(sides[0].value, sides[1].value, *map(ids.as_ints, pairs, names))


def known_ids(side: Broadcast[Factors], batch: Any) -> Any:
    """Those of a column of doubles."""
    ordered, given = side.value.ids.ordered, batch.column(0).drop_null().to_numpy()
    found = ordered.take(np.searchsorted(ordered, given), mode="clip")
    return ids.distinct(found[found == given])


def highest(sources: Any, targets: Any, count: int) -> tuple[Any, Any]:
    """For each source, the places and scores of its best targets, the best first."""
    scores = sources @ targets.T
    best = np.argpartition(scores, -count, axis=1)[:, -count:]
    scores = np.take_along_axis(scores, best, axis=1)
    order = np.lexsort((best, -scores))
    return np.take_along_axis(best, order, axis=1), np.take_along_axis(scores, order, axis=1)


def recommended(
    sources: Broadcast[Factors], targets: Broadcast[Factors], count: int, wanted: Any
) -> Iterator[tuple[Any, Any]]:
    """The wanted ids, which have to be known, with a list of structs for each."""
    own, other = sources.value, targets.value
    places, count = own.ids.places(wanted), min(count, len(other.ids))
    step = max(1, SCORES_AT_A_TIME // len(other.ids))
    for piece in _pieces(places, max(step, SCORES_AT_A_TIME // (16 * count))):
        found = [highest(own.values[rows], other.values, count) for rows in _pieces(piece, step)]
        best, scores = (np.concatenate(part).ravel() for part in zip(*found))
        pairs = pa.StructArray.from_arrays([other.ids.ordered[best], scores], ["id", "rating"])
        yield own.ids.ordered[piece], results.even_lists(pairs, len(piece))


def _pieces(places: Any, size: int) -> Iterator[Any]:
    return (places[start : start + size] for start in range(0, len(places), size))
