"""CSV text, as Spark reads it."""
