"""Factorizes a matrix of ratings."""
