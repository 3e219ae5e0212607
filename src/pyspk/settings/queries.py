"""Settings that decide how queries are parsed and their names resolved."""

from pyspk.settings.declaration import Setting, boolean, positive

CASE_SENSITIVE = Setting("spark.sql.caseSensitive", boolean, "false", "Whether column names differ by case.")
SUBSTITUTE_VARIABLES = Setting(
    "spark.sql.variable.substitute", boolean, "true", "Whether `${key}` in a statement stands for a setting."
)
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
