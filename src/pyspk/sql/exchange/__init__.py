"""Frames to and from Arrow's tables, pandas' frames and the results of users' functions, as users see them."""

from pyspk.sql.exchange.arrow import ArrowForm, to_arrow
from pyspk.sql.exchange.to_pandas import collected_to_pandas

__all__ = ["ArrowForm", "collected_to_pandas", "to_arrow"]
