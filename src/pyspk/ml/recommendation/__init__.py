"""Recommending by collaborative filtering."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(__name__, {"als": ["ALS", "ALSModel"]})
