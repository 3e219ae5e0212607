"""Calls users' functions on Arrow batches, between fragments."""
