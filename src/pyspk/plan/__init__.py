"""Lineage: what each RDD is made of, and how an executor computes one of its partitions."""
