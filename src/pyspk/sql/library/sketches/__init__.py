"""Estimates in bounded memory, which give the values that Spark's give."""
