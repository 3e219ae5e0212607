"""A Hive metastore as a catalog, which Spark and pyspk can share."""
