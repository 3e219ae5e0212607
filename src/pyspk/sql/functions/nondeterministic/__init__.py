"""Random values that are drawn between fragments, as Spark draws them for a seed."""
