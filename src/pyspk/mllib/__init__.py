"""Machine learning over RDDs: the names of `pyspark.mllib`, over the algorithms of `ml`."""
