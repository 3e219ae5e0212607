"""Solvers and losses of linear models."""
