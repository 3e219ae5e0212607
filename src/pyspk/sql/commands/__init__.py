"""Runs the statements that are not queries, and the API's calls that do the same."""
