"""Has our classes say that they are from PySpark's modules, which is how libraries recognise them.

A pickle names a class's module, so this holds only while the drop-in is there to serve that name.
"""

import importlib
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from pyspk.spark_names import MODULES

_HOMES = {  # of the classes in each module of ours, or in those that a package of ours exports
    "api.conf": "conf",
    "api.context": "core.context",
    "api.barrier": "core.rdd",
    "api.rdd": "core.rdd",
    "api.statcounter": "statcounter",
    "errors": "errors.exceptions.base",
    "runtime.accumulators": "accumulators",
    "runtime.broadcast": "core.broadcast",
    "runtime.storage_level": "storagelevel",
    "runtime.task_context": "taskcontext",
    **{f"sql.api.{name}": f"sql.{name}" for name in ("catalog", "context", "group", "observation", "readwriter")},
    **{f"sql.api.{name}": f"sql.{name}" for name in ("session", "tvf", "udf", "udtf", "window")},
    **{f"sql.api.{name}": "sql.classic.dataframe" for name in ("dataframe", "na_functions", "stat_functions")},
    "sql.api.column": "sql.classic.column",
    **{f"sql.api.streaming.{name}": "sql.streaming.readwriter" for name in ("reader", "writer")},
    "sql.session.conf": "sql.conf",
    "sql.streaming.manager": "sql.streaming.query",
    "sql.streaming.query": "sql.streaming.query",
    "sql.types": "sql.types",
    "sql.types.row": "sql.types",
}
HOMES = {f"pyspk.{ours}": f"pyspark.{theirs}" for ours, theirs in _HOMES.items()}
LEARNING = ("pyspk.ml.", "pyspk.mllib.")
# PySpark raises its subclasses of these, which it has in another module.
CAPTURED = {
    *("AnalysisException", "ArithmeticException", "ArrayIndexOutOfBoundsException", "DateTimeException"),
    *("IllegalArgumentException", "NumberFormatException", "ParseException", "QueryExecutionException"),
    *("SparkNoSuchElementException", "SparkRuntimeException", "SparkUpgradeException", "StreamingQueryException"),
    "UnsupportedOperationException",
}
FAILED_JOBS = {
    "JobError": ("py4j.protocol", "Py4JJavaError"),
    "TaskError": ("pyspark.errors.exceptions.captured", "PythonException"),
}

_origins: dict[type, str] = {}


def origin_of(value: object) -> str | None:
    """The module that defines it, whatever it says now."""
    return _origins[value] if isinstance(value, type) and value in _origins else getattr(value, "__module__", None)


def home_of(module: str) -> str | None:
    """PySpark's module for the classes of one of ours."""
    if not module.startswith(LEARNING):
        return HOMES.get(module)
    theirs = module.replace("pyspk", "pyspark", 1)
    return next((name for name in (theirs, theirs.rpartition(".")[0]) if name in MODULES and name.count(".") > 1), None)


def rename_classes(module: ModuleType) -> None:
    if (home := home_of(module.__name__)) is None:
        return
    for cls in [each for each in vars(module).values() if isinstance(each, type)]:
        if module.__name__ not in (cls.__module__, cls.__module__.rpartition(".")[0]):
            continue
        if home == "pyspark.errors.exceptions.base":
            _rename_error(cls, home)
        elif _is_offered(cls, home):
            _move(cls, home)


def _is_offered(cls: type, home: str) -> bool:
    """A package of stages offers only what it exports."""
    if cls.__name__.startswith("_"):
        return False
    ours = MODULES[home][0]
    return (
        not ours.startswith(LEARNING)
        or ours == cls.__module__
        or cls.__name__ in vars(sys.modules[ours]).get("__all__", ())
    )


def _rename_error(cls: type, home: str) -> None:
    if cls.__name__ in FAILED_JOBS:
        home, name = FAILED_JOBS[cls.__name__]
        cls.__name__ = cls.__qualname__ = name
        _move(cls, home)
    elif cls.__name__ in CAPTURED:
        _move(cls, "pyspark.errors.exceptions.captured")
    elif cls.__name__.startswith("PySpark"):
        _move(cls, home)


def _move(cls: type, home: str) -> None:
    importlib.import_module(home)  # or cloudpickle would copy the class
    _origins[cls], cls.__module__ = cls.__module__, home


class RenamingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        rename_classes(module)
