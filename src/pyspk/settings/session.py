"""Settings of a session's tables, its display, and its exchange with Python and pandas."""

from pyspk.settings.declaration import Setting, boolean, one_of

WAREHOUSE = Setting("spark.sql.warehouse.dir", str, "spark-warehouse", "The folder of managed tables.")
CATALOG_IMPLEMENTATION = Setting(
    "spark.sql.catalogImplementation",
    one_of("IN-MEMORY", "HIVE"),
    "in-memory",
    "With `hive`, which `enableHiveSupport()` sets, tables outlast the program.",
)
CATALOG_FILE = Setting(
    "spark.pyspk.sql.catalog.file",
    str,
    "",
    "Where tables that outlast the program are recorded. Unset: in the warehouse.",
)
STORE_ASSIGNMENT = Setting(
    "spark.sql.storeAssignmentPolicy",
    one_of("ANSI", "LEGACY", "STRICT"),
    "ANSI",
    "With `LEGACY`, an insert makes any cast that Spark 3 would, and a bad value is null.",
)
PRINT_HEADER = Setting("spark.sql.cli.print.header", boolean, "false", "`pyspk sql` prints the columns' names.")
EAGER_EVAL = Setting(
    "spark.sql.repl.eagerEval.enabled", boolean, "false", "A prompt or a notebook shows a frame's first rows."
)
EAGER_ROWS = Setting("spark.sql.repl.eagerEval.maxNumRows", int, "20", "How many rows it shows.")
EAGER_TRUNCATE = Setting("spark.sql.repl.eagerEval.truncate", int, "20", "The most characters of a cell; 0 for any.")
ARROW_UDF = Setting(
    "spark.sql.execution.pythonUDF.arrow.enabled",
    boolean,
    "true",
    "A UDF's result is converted to its type. With false, as in Spark 3, one of the wrong class is null.",
)
