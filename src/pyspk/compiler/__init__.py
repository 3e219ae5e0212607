"""Turns a pure function's bytecode into a program over columns, whose results are CPython's."""
