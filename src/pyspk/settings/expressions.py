"""Settings that decide what functions, operators and casts give."""

from pyspk.settings.declaration import Setting, boolean, one_of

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
    one_of("CORRECTED", "EXCEPTION", "LEGACY"),
    "CORRECTED",
    "With `LEGACY`, patterns for dates are lenient, as in Spark 2. With `EXCEPTION`, text that only those take raises.",
)
MAP_KEY_POLICY = Setting(
    "spark.sql.mapKeyDedupPolicy",
    one_of("EXCEPTION", "LAST_WIN"),
    "EXCEPTION",
    "Whether a map that is given a key twice raises, or with LAST_WIN keeps the last value.",
)
TIMESTAMP_TYPE = Setting(
    "spark.sql.timestampType",
    one_of("TIMESTAMP_LTZ", "TIMESTAMP_NTZ"),
    "TIMESTAMP_LTZ",
    "The type that `TIMESTAMP` means: in schemas, casts and literals, in inference, and from functions that make one.",
)
BINARY_OUTPUT_STYLE = Setting(
    "spark.sql.binaryOutputStyle",
    one_of("HEX_DISCRETE", "HEX", "BASE64", "BASIC", "UTF-8"),
    "HEX_DISCRETE",
    "How `show` and CSV write bytes.",
)
