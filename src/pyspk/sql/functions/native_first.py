"""For functions that have a native kernel for the usual rows, and Python for the rest."""

import functools
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pyspk.sql import types as t
from pyspk.sql.logical.builders import in_arrow
from pyspk.sql.logical.expressions import Expr


def native_first(
    native: Callable[..., Any], exact: Callable[..., Any], to: t.DataType, *args: Expr, nullable: bool | None = None
) -> Expr:
    """`native` takes whole arrays. `exact` is called for each row that has no null argument, and that it left null."""
    return in_arrow(functools.partial(_completed, native, exact), to, *args, nullable=nullable)


def _completed(native: Callable[..., Any], exact: Callable[..., Any], *arrays: Any) -> Any:
    found = native(*arrays)
    if found.null_count <= max(array.null_count for array in arrays):
        return found
    are_left = functools.reduce(pc.and_, [array.is_valid() for array in arrays], found.is_null())
    rows = zip(*(array.filter(are_left).to_pylist() for array in arrays))
    return pc.replace_with_mask(found, are_left, pa.array([exact(*row) for row in rows], found.type))
