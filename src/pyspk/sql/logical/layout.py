"""How a table's rows are laid out, in the words that statements, catalogs and providers share."""

from collections.abc import Sequence
from typing import NamedTuple


class Buckets(NamedTuple):
    number: int
    columns: Sequence[str]
    sorted_by: Sequence[str]


Spec = dict[str, str | None]  # a partition's values as text, by column


DEFAULT = "CURRENT_DEFAULT"  # the key in a column's metadata, as in Spark


DELIMITER, NULL_TEXT = "field.delim", "serialization.null.format"
