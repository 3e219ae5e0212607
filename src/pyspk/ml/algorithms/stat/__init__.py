"""Summaries and tests of features."""
