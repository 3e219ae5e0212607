"""DataFrames and SQL. The names here are those of `pyspark.sql`, loaded on first use."""

from pyspk.lazy import exports

_HOMES = {
    "catalog": ["Catalog"],
    "column": ["Column"],
    "context": ["HiveContext", "SQLContext"],
    "dataframe": ["DataFrame"],
    "group": ["GroupedData", "PandasCogroupedOps"],
    "missing": ["DataFrameNaFunctions"],
    "observation": ["Observation"],
    "readwriter": ["DataFrameReader", "DataFrameWriter"],
    "session": ["SparkSession"],
    "statistics": ["DataFrameStatFunctions"],
    "tables.writers": ["DataFrameWriterV2"],
    "types": ["Row"],
    "udf": ["UDFRegistration"],
    "udtf": ["UDTFRegistration"],
    "utils": ["is_remote"],
    "window": ["Window", "WindowSpec"],
}
__all__, __getattr__ = exports(__name__, _HOMES)
