"""Mines frequent sets and sequences."""
