"""Frames to and from Arrow's tables, pandas' frames and the results of users' functions, as users see them."""

from pyspk.sql.types.conversion.arrow import ArrowForm, to_arrow
from pyspk.sql.types.conversion.to_pandas import collected_to_pandas

__all__ = ["ArrowForm", "collected_to_pandas", "to_arrow"]
