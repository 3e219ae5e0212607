"""Kernels of SQL's functions, over Arrow arrays. Their loops run without the GIL."""
