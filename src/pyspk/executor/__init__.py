"""Runs tasks, one at a time, in a long-lived process."""
