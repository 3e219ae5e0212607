"""Settings of a session's tables, its display, and its exchange with Python and pandas."""

from pyspk.settings.declaration import Setting, boolean, one_of, optional, pattern, positive, size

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
HIVE_TABLE_BY_DEFAULT = Setting(
    "spark.sql.legacy.createHiveTableByDefault", boolean, "false", "`CREATE TABLE` with no format makes a Hive table."
)
MANAGE_PARTITIONS = Setting(
    "spark.sql.hive.manageFilesourcePartitions",
    boolean,
    "true",
    "With false, the folders that a new table finds at its location are its partitions at once.",
)
CTAS_REPLACES_FILES = Setting(
    "spark.sql.legacy.allowNonEmptyLocationInCTAS",
    boolean,
    "false",
    "`CREATE TABLE … AS SELECT` replaces the files at its `LOCATION`, instead of refusing it.",
)
CHAR_AS_VARCHAR = Setting("spark.sql.charAsVarchar", boolean, "false", "A new `char` column of a table is `varchar`.")
CHAR_AS_STRING = Setting(
    "spark.sql.legacy.charVarcharAsString",
    boolean,
    "false",
    "Text in a table's `char` and `varchar` columns is neither padded nor checked for its length.",
)
MAX_BUCKETS = Setting("spark.sql.sources.bucketing.maxBuckets", positive, "100000", "The most buckets of a table.")
MAX_VIEW_DEPTH = Setting("spark.sql.view.maxNestedViewDepth", positive, "100", "How deep views may be nested.")
VIEWS_USE_CURRENT_SETTINGS = Setting(
    "spark.sql.legacy.useCurrentConfigsForView",
    boolean,
    "false",
    "A view's text is read under the present settings, instead of those that it was made with.",
)
OPTIONS_REDACTION = Setting(
    "spark.sql.redaction.options.regex",
    pattern,
    "(?i)url",
    "`SET`, `SHOW` and `DESCRIBE` hide a value if it or its key matches this, or `spark.redaction.regex`.",
)
LEAF_PARALLELISM = Setting(
    "spark.sql.leafNodeDefaultParallelism",
    optional(positive),
    "",
    "The partitions of SQL's `range`, and about the fewest of a frame of files. Unset: the default parallelism.",
)
RETAIN_GROUP_COLUMNS = Setting(
    "spark.sql.retainGroupColumns", boolean, "true", "Whether `groupBy` gives its keys before the aggregates."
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
ARROW_UDTF = Setting("spark.sql.execution.pythonUDTF.arrow.enabled", boolean, "true", "The same for table functions.")
ARROW_BATCH_ROWS = Setting(
    "spark.sql.execution.arrow.maxRecordsPerBatch",
    int,
    "10000",
    "The rows of a batch that a pandas or Arrow function gets; 0 for a whole partition.",
)
ARROW_BATCH_BYTES = Setting(
    "spark.sql.execution.arrow.maxBytesPerBatch", size, "67108864b", "Such a batch ends sooner if it reaches this size."
)
ARROW_LARGE_TYPES = Setting(
    "spark.sql.execution.arrow.useLargeVarTypes",
    boolean,
    "false",
    "Text and bytes reach Arrow functions and `toArrow` as `large_string` and `large_binary`.",
)
PANDAS_BY_ARROW = Setting(
    "spark.sql.execution.arrow.pyspark.enabled",
    boolean,
    "true",
    "With false, as in Spark 3, `toPandas` and `createDataFrame` convert by the rules for Python rows.",
)
PANDAS_FALLBACK = Setting(
    "spark.sql.execution.arrow.pyspark.fallback.enabled",
    boolean,
    "true",
    "A pandas frame that Arrow cannot convert goes by those rules, instead of raising.",
)
SAFE_CONVERSION = Setting(
    "spark.sql.execution.pandas.convertToArrowArraySafely",
    boolean,
    "true",
    "A value from pandas or a UDF that does not fit its type raises. With false it is cut, or wraps.",
)
STRUCT_HANDLING = Setting(
    "spark.sql.execution.pandas.structHandlingMode",
    one_of("LEGACY", "ROW", "DICT"),
    "legacy",
    "What `toPandas` makes of structs: `row`, `dict`, or with `legacy` dicts by Arrow and rows without.",
)
PANDAS_DICT_AS_MAP = Setting(
    "spark.sql.execution.pandas.inferPandasDictAsMap",
    boolean,
    "false",
    "Dicts in a pandas frame are maps, not structs.",
)
INT_TO_DECIMAL = Setting(
    "spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled",
    boolean,
    "false",
    "A UDF may give whole numbers for decimals.",
)
NULLABLE_INTS = Setting(
    "spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype",
    boolean,
    "false",
    "Whole numbers reach pandas functions as `Int64` and its kin, so that nulls do not make them floats.",
)
COLUMNS_BY_NAME = Setting(
    "spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName",
    boolean,
    "true",
    "With false, the columns that a pandas or Arrow function gives go by position, whatever their names.",
)
DICT_AS_STRUCT = Setting(
    "spark.sql.pyspark.inferNestedDictAsStruct.enabled", boolean, "false", "Dicts within rows are structs, not maps."
)
ARRAY_BY_FIRST_ELEMENT = Setting(
    "spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled",
    boolean,
    "false",
    "A list within a row has the type of its first element.",
)
MAP_BY_FIRST_PAIR = Setting(
    "spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled",
    boolean,
    "false",
    "A dict within a row has the types of its first pair without None.",
)
