"""Settings of the readers and writers of files."""

from pyspk.settings.declaration import Setting, boolean, one_of, size

DEFAULT_SOURCE = Setting("spark.sql.sources.default", str, "parquet", "The format of `load`, `save` and new tables.")
PARTITION_OVERWRITE = Setting(
    "spark.sql.sources.partitionOverwriteMode",
    one_of("STATIC", "DYNAMIC"),
    "STATIC",
    "With `DYNAMIC`, an overwrite replaces only the partitions that it has rows for.",
)
INFER_PARTITION_TYPES = Setting(
    "spark.sql.sources.partitionColumnTypeInference.enabled", boolean, "true", "With false, partition columns are text."
)
MAX_PARTITION_BYTES = Setting(
    "spark.sql.files.maxPartitionBytes", size, "134217728b", "The most of a frame's files that one task reads."
)
OPEN_COST = Setting("spark.sql.files.openCostInBytes", size, "4194304b", "What each file counts for besides its size.")
MAX_RECORDS_PER_FILE = Setting("spark.sql.files.maxRecordsPerFile", int, "0", "The most rows in a file; 0 for any.")
IGNORE_MISSING_FILES = Setting(
    "spark.sql.files.ignoreMissingFiles", boolean, "false", "Skip a file that has gone since it was listed."
)
IGNORE_CORRUPT_FILES = Setting(
    "spark.sql.files.ignoreCorruptFiles", boolean, "false", "Skip the rest of a file that cannot be read."
)
CORRUPT_COLUMN = Setting(
    "spark.sql.columnNameOfCorruptRecord", str, "_corrupt_record", "The column for the text of a malformed record."
)
JSON_OMITS_NULLS = Setting(
    "spark.sql.jsonGenerator.ignoreNullFields",
    boolean,
    "true",
    "Whether JSON is written without the fields that are null.",
)
CSV_COLUMN_PRUNING = Setting(
    "spark.sql.csv.parser.columnPruning.enabled",
    boolean,
    "true",
    "A query that uses only some of a CSV's columns does not mind how many fields a row has.",
)
PARQUET_CODEC = Setting("spark.sql.parquet.compression.codec", str, "snappy", "How Parquet files are compressed.")
PARQUET_MERGE_SCHEMA = Setting(
    "spark.sql.parquet.mergeSchema", boolean, "false", "Take the schema from all the files instead of the first."
)
PARQUET_TIMESTAMP_TYPE = Setting(
    "spark.sql.parquet.outputTimestampType",
    one_of("INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"),
    "INT96",
    "How timestamps are written. A file that also has `timestamp_ntz` gets microseconds instead of INT96.",
)
ORC_CODEC = Setting("spark.sql.orc.compression.codec", str, "zstd", "How ORC files are compressed.")
ORC_MERGE_SCHEMA = Setting("spark.sql.orc.mergeSchema", boolean, "false", "As for Parquet.")
