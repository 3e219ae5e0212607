"""Extracting, transforming and selecting features."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(
    __name__,
    {
        "assembler": ["VectorAssembler"],
    },
)
