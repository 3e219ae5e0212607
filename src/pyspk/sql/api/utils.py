"""What libraries ask of `pyspark.sql.utils` and `pyspark.sql.pandas.utils`, beside the exceptions."""

__all__ = ["is_remote", "require_minimum_pandas_version", "require_minimum_pyarrow_version"]


def is_remote() -> bool:
    """Whether the session is one of Spark Connect."""
    return False


def require_minimum_pandas_version() -> None:
    """Raises ImportError without pandas."""
    import pandas  # noqa: F401


def require_minimum_pyarrow_version() -> None:
    """pyspk depends on a pyarrow that is late enough."""
