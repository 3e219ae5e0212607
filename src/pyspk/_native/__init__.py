"""The Cython core: what touches every record."""
