"""Frequent sets and sequences of items."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(__name__, {"growth": ["FPGrowth", "FPGrowthModel"], "prefix_span": ["PrefixSpan"]})
