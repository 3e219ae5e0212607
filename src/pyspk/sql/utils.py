"""What libraries ask of `pyspark.sql.utils`, beside the exceptions."""

__all__ = ["is_remote"]


def is_remote() -> bool:
    """Whether the session is one of Spark Connect."""
    return False
