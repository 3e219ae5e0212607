"""DataFrames and SQL. The names here are those of `pyspark.sql`, loaded on first use."""

import importlib
from typing import Any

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
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

__all__ = [*_HOME_OF]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOME_OF[name]}"), name)
