"""The spellings of numbers that Spark reads, as regular expressions."""

WHOLE = r"[+-]?[0-9]+"
REAL = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
