"""The `pyspk` command."""
