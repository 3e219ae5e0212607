"""Every setting that pyspk acts on: its key, type, default and meaning."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

T = TypeVar("T")

ALL_SETTINGS: list["Setting[Any]"] = []


class Setting(Generic[T]):
    def __init__(self, key: str, parse: Callable[[str], T], default: str, meaning: str) -> None:
        self.key, self.parse, self.default, self.meaning = key, parse, default, meaning
        ALL_SETTINGS.append(self)

    def of(self, conf: Mapping[str, str]) -> T:
        text = conf.get(self.key, self.default)
        try:
            return self.parse(text.strip())
        except ValueError as error:
            raise ValueError(f"the setting {self.key} is {text!r}: {error}") from None


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("expected true or false")
    return text.lower() == "true"


def map_key_policy(text: str) -> str:
    if text.upper() not in ("EXCEPTION", "LAST_WIN"):
        raise ValueError("expected EXCEPTION or LAST_WIN")
    return text.upper()


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError("expected a whole number above zero")
    return int(text)


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ValueError("expected a number from 0 to 1")
    return float(text)


def size(text: str, bare_unit: str = "b") -> int:
    match = re.fullmatch(r"(\d+)(?:([kmgtp])b?|(b))?", text.lower())
    if not match:
        raise ValueError("expected a size such as 512m or 2g")
    return int(match[1]) << 10 * "bkmgtp".index(match[2] or match[3] or bare_unit)


def mebibytes(text: str) -> int:
    """A size whose bare numbers count MiB."""
    return size(text, "m")


def seconds(text: str) -> float:
    units = {"us": 1e-6, "ms": 1e-3, "": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
    match = re.fullmatch(r"(\d+)([a-z]*)", text.lower())
    if not match or match[2] not in units:
        raise ValueError("expected a time such as 100ms or 3s")
    return int(match[1]) * units[match[2]]


def time_parser(text: str) -> str:
    if text.upper() not in ("CORRECTED", "EXCEPTION", "LEGACY"):
        raise ValueError("expected CORRECTED, EXCEPTION or LEGACY")
    return text.upper()


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ValueError("expected a port from 0 to 65535")
    return int(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"expected a regular expression ({error})") from None


def one_of(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.upper() not in words:
            raise ValueError(f"expected one of {', '.join(words)}")
        return text.upper()

    return parse


def optional(parse: Callable[[str], T]) -> Callable[[str], T | None]:
    return lambda text: parse(text) if text else None


MASTER = Setting(
    "spark.master",
    str,
    "local[*]",
    "Where executors run: `local`, `local[N]`, `local[*]`, `local[N,F]` to try a failing task F times, or a "
    "[cluster](clusters.md).",
)
APP_NAME = Setting("spark.app.name", str, "pyspark-shell", "The application's name. `pyspk submit` uses the script's.")
PARALLELISM = Setting(
    "spark.default.parallelism",
    optional(positive),
    "",
    "Partitions of `parallelize` and of shuffles. Unset: the number of executors, and the input's partitions.",
)
COMPILE = Setting("spark.pyspk.compile", boolean, "true", "Run pure functions over columns instead of calling them.")
LOG_LEVEL = Setting("spark.log.level", str.upper, "WARN", "The least severe messages that reach standard error.")
SHOW_PROGRESS = Setting(
    "spark.ui.showConsoleProgress", boolean, "true", "Draw a bar for each running stage, on a terminal or in Jupyter."
)
LOCAL_DIR = Setting(
    "spark.local.dir",
    names,
    "",
    "Where shuffle files, spills and disk blocks go; of a list, the first. `SPARK_LOCAL_DIRS` overrides it. "
    "Unset: the temporary folder.",
)
EXECUTOR_MEMORY = Setting(
    "spark.executor.memory",
    optional(mebibytes),
    "",
    "Each executor's memory. Unset, and at most: its share of the machine's or container's.",
)
MEMORY_FRACTION = Setting(
    "spark.memory.fraction", fraction, "0.6", "The part of that memory for tables, sorts and cached blocks."
)
STORAGE_FRACTION = Setting(
    "spark.memory.storageFraction", fraction, "0.5", "The part of that in turn where cached blocks are never evicted."
)
MAX_RESULT_SIZE = Setting(
    "spark.driver.maxResultSize", size, "1g", "The most serialized bytes that one action may return; 0 for any."
)
SHUFFLE_COMPRESS = Setting("spark.shuffle.compress", boolean, "true", "LZ4 for shuffle files, where it saves a third.")
SPILL_COMPRESS = Setting("spark.shuffle.spill.compress", boolean, "true", "The same for spills.")
BLOCK_COMPRESS = Setting("spark.rdd.compress", boolean, "false", "The same for cached blocks.")
REGISTERED_CLASSES = Setting(
    "spark.kryo.classesToRegister",
    names,
    "",
    "Dataclasses to store as columns instead of pickles, as `module.Name` or `Name`. Named tuples always are.",
)
LOCALITY_WAIT = Setting(
    "spark.locality.wait", seconds, "3s", "How long a task waits for an executor beside its data before taking any."
)
MAX_STAGE_ATTEMPTS = Setting(
    "spark.stage.maxConsecutiveAttempts",
    positive,
    "4",
    "How often a task may lose its executor, or a stage the same input, before the job fails.",
)
SPECULATION = Setting("spark.speculation", boolean, "false", "Start a second attempt of a task that is far slower.")
SPECULATION_QUANTILE = Setting(
    "spark.speculation.quantile", fraction, "0.9", "The part of a stage's tasks that must have finished first."
)
SPECULATION_MULTIPLIER = Setting(
    "spark.speculation.multiplier", float, "3", "How many times the median task's time counts as far slower."
)
SPECULATION_MIN_TIME = Setting(
    "spark.speculation.minTaskRuntime", seconds, "100ms", "No task that has run for less is far slower."
)
MAX_FAILURES = Setting("spark.task.maxFailures", positive, "4", "How often a cluster tries a task that raises.")
NETWORK_TIMEOUT = Setting(
    "spark.network.timeout",
    lambda text: seconds(text + "s" * text.isdecimal()),
    "120s",
    "How long a worker or a driver may be silent before it is given up. One that hangs up is at once.",
)
MAX_CORES = Setting("spark.cores.max", optional(positive), "", "The most of a cluster's cores to use. Unset: all.")
EXECUTOR_CORES = Setting(
    "spark.executor.cores", optional(positive), "", "The most of each worker's cores to use. Unset: all."
)
CLUSTER_CREDENTIALS = Setting(
    "spark.pyspk.cluster.credentials",
    str,
    "",
    "The private file of a `spark://` cluster. Unset: `PYSPK_CLUSTER_CREDENTIALS`, or `~/.config/pyspk/cluster.pem`.",
)
TRUSTED_NETWORK = Setting(
    "spark.pyspk.cluster.trustedNetwork", boolean, "false", "Join a Dask cluster beyond this machine without TLS."
)
THROUGH_SCHEDULER = Setting(
    "spark.pyspk.cluster.throughScheduler",
    boolean,
    "false",
    "Reach workers through Dask's scheduler, where the driver has no route to them. Dask Gateway implies it.",
)
UI_ENABLED = Setting("spark.ui.enabled", boolean, "true", "Serve the [web UI](monitoring.md), to this machine only.")
UI_PORT = Setting("spark.ui.port", port, "4040", "The UI takes this port or the next free one; with 0, any.")
RETAINED_JOBS = Setting("spark.ui.retainedJobs", positive, "1000", "How many finished jobs the UI keeps.")
RETAINED_STAGES = Setting("spark.ui.retainedStages", positive, "1000", "How many finished stages it keeps.")
RETAINED_TASKS = Setting("spark.ui.retainedTasks", positive, "100000", "How many finished tasks, of all stages.")
RETAINED_QUERIES = Setting("spark.sql.ui.retainedExecutions", positive, "1000", "How many finished queries.")
EVENT_LOG = Setting("spark.eventLog.enabled", boolean, "false", "Write a log that `pyspk history` opens in the UI.")
EVENT_LOG_DIR = Setting("spark.eventLog.dir", str, "/tmp/spark-events", "The local folder of those logs.")
REDACTION = Setting(
    "spark.redaction.regex",
    optional(pattern),
    "",
    "The UI and the event log hide a setting whose key or value matches. Unset: secrets, passwords, tokens and keys.",
)
PY_FILES = Setting("spark.submit.pyFiles", names, "", "Files to pass to `addPyFile` at the start.")
FILES = Setting("spark.files", names, "", "Files to pass to `addFile` at the start.")
ARCHIVES = Setting("spark.archives", names, "", "Files to pass to `addArchive` at the start.")
CHECKPOINT_DIR = Setting("spark.checkpoint.dir", str, "", "The folder to pass to `setCheckpointDir` at the start.")
ANSI = Setting(
    "spark.sql.ansi.enabled",
    boolean,
    "true",
    "Overflow, division by zero and bad casts raise. With false they wrap or give null, as in Spark 3.",
)
TIME_ZONE = Setting(
    "spark.sql.session.timeZone", str, "", "The zone of dates and of timestamps as text. Unset: the machine's."
)
TIME_PARSER = Setting(
    "spark.sql.legacy.timeParserPolicy",
    time_parser,
    "CORRECTED",
    "With `LEGACY`, patterns for dates are lenient, as in Spark 2. With `EXCEPTION`, text that only those take raises.",
)
MAP_KEY_POLICY = Setting(
    "spark.sql.mapKeyDedupPolicy",
    map_key_policy,
    "EXCEPTION",
    "Whether a map that is given a key twice raises, or with LAST_WIN keeps the last value.",
)
CASE_SENSITIVE = Setting("spark.sql.caseSensitive", boolean, "false", "Whether column names differ by case.")
SHUFFLE_PARTITIONS = Setting(
    "spark.sql.shuffle.partitions",
    positive,
    "200",
    "The partitions of `repartition` by columns alone, and the most of a spread plan's shuffle.",
)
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
SUBSTITUTE_VARIABLES = Setting(
    "spark.sql.variable.substitute", boolean, "true", "Whether `${key}` in a statement stands for a setting."
)
PRINT_HEADER = Setting("spark.sql.cli.print.header", boolean, "false", "`pyspk sql` prints the columns' names.")
EAGER_EVAL = Setting(
    "spark.sql.repl.eagerEval.enabled", boolean, "false", "A prompt or a notebook shows a frame's first rows."
)
EAGER_ROWS = Setting("spark.sql.repl.eagerEval.maxNumRows", int, "20", "How many rows it shows.")
EAGER_TRUNCATE = Setting("spark.sql.repl.eagerEval.truncate", int, "20", "The most characters of a cell; 0 for any.")
PIVOT_MAX_VALUES = Setting(
    "spark.sql.pivotMaxValues", positive, "10000", "The most values that `pivot` finds by itself."
)
RECURSION_LEVELS = Setting(
    "spark.sql.cteRecursionLevelLimit", int, "100", "The most levels of a recursive query, or -1 for any number."
)
FAIL_AMBIGUOUS_SELF_JOIN = Setting(
    "spark.sql.analyzer.failAmbiguousSelfJoin",
    boolean,
    "true",
    "Refuse a frame's column that is on both sides of a join. Otherwise it means the left one.",
)
ARROW_UDF = Setting(
    "spark.sql.execution.pythonUDF.arrow.enabled",
    boolean,
    "true",
    "A UDF's result is converted to its type. With false, as in Spark 3, one of the wrong class is null.",
)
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
DISTRIBUTED = Setting(
    "spark.pyspk.sql.distributed",
    optional(boolean),
    "",
    "Spread joins, aggregates, sorts and windows over many tasks. Unset: on a cluster, but for the smallest queries.",
)
BROADCAST_THRESHOLD = Setting(
    "spark.sql.autoBroadcastJoinThreshold",
    lambda text: -1 if text.startswith("-") else size(text),
    "10485760b",
    "In a spread plan, the largest side of a join to send to each task; -1 for none. Unset, it may grow to 128 MiB.",
)
ADVISED_PARTITION_BYTES = Setting(
    "spark.sql.adaptive.advisoryPartitionSizeInBytes",
    lambda text: max(1, size(text)),
    "67108864b",
    "In a spread plan, about how much each task gets from a shuffle.",
)
