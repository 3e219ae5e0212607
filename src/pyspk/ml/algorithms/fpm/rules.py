"""Association rules, each with one item as its consequent."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from pyspk.ml.algorithms.fpm import items
from pyspk.ml.algorithms.fpm.itemsets import basket_matrix
from pyspk.ml.data import results
from pyspk.runtime.broadcast import Broadcast
from pyspk.sql import types as t

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame

MATCHES_AT_A_TIME = 1 << 22

_QUERY = """
SELECT antecedent, consequent, whole / rest.freq AS confidence,
       whole / rest.freq / (single.freq / {records}) AS lift, whole / {records} AS support
FROM (
    SELECT filter(items, (other, place) -> place != at) AS antecedent, array(item) AS consequent, freq AS whole
    FROM (SELECT items, freq, posexplode(items) AS (at, item) FROM {sets} WHERE size(items) > 1)
)
JOIN {sets} AS rest ON rest.items = antecedent
JOIN (SELECT * FROM {sets} WHERE size(items) = 1) AS single ON single.items = consequent
WHERE whole / rest.freq >= {confidence}
"""


def _columns(batch: Any) -> Any:
    return batch.columns


def rules_of(sets: "DataFrame", records: int, confidence: float) -> "DataFrame":
    """The items of all the sets have to be in one order."""
    found, basket = sets.sparkSession.sql(_QUERY, sets=sets, records=records, confidence=confidence), sets.schema[0]
    schema = t.StructType().add("antecedent", basket.dataType, False).add("consequent", basket.dataType, False)
    schema.add("confidence", t.DOUBLE, False).add("lift", t.DOUBLE).add("support", t.DOUBLE, False)
    return results.spread_frame(sets, schema, found._state.execution(found._plan).batches().map(_columns))


class Matcher:
    def __init__(self, antecedents: Any, consequents: Any) -> None:
        self._known = pa.concat_arrays([antecedents.flatten(), consequents.flatten()]).unique()
        needs = basket_matrix(self._known, antecedents)
        self._needs, self._sizes = needs.T.tocsr(), np.diff(needs.indptr)
        self._gives = basket_matrix(self._known, consequents)

    def _implied(self, baskets: Any) -> Any:
        matches = baskets @ self._needs
        matches.data = (matches.data == self._sizes[matches.indices]).astype(np.int32)
        matches.eliminate_zeros()
        found = (matches @ self._gives).sign() > baskets
        found.sort_indices()
        return pa.ListArray.from_arrays(found.indptr.astype(np.int32), self._known.take(found.indices))

    def predict(self, baskets: Any) -> Any:
        """What the rules add to each. A null basket is an empty one."""
        owners, flat = items.owners_of(baskets)
        ranks = items.ranks_of(flat, self._known.cast(flat.type))
        matrix = items.incidence(owners, ranks, (len(baskets), len(self._known))).sign()
        step = max(1, MATCHES_AT_A_TIME // max(1, len(self._sizes)))
        return pa.concat_arrays([self._implied(matrix[at : at + step]) for at in range(0, len(baskets), step)])


def predicted(matcher: Broadcast[Matcher], baskets: Any) -> Any:
    return matcher.value.predict(baskets)
