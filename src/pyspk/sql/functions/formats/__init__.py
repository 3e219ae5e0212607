"""Functions that read and write CSV, JSON and XML within a value."""
