"""Sorting and keyed aggregation of streams, within a memory budget. Spilling never changes a result or its order."""
