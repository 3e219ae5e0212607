"""Minimisers that run in the driver."""
