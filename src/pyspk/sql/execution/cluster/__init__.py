"""Cuts joins, aggregates, sorts and windows into stages that many tasks share."""
