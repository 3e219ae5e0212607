"""pyspk runs PySpark programs without a JVM. The names here are those of `pyspark`."""

import importlib
from typing import Any

__version__ = "4.3.0"  # of the PySpark that it stands in for, since programs compare it

# Loaded on first use, so that executors and the command line start without the driver's modules.
_HOMES = {
    "api.conf": ["SparkConf"],
    "api.context": ["SparkContext"],
    "api.rdd": ["RDD"],
    "api.serializers": ["CPickleSerializer", "MarshalSerializer"],
    "api.threads": ["InheritableThread", "inheritable_thread_target"],
    "api.unsupported": ["BarrierTaskContext", "BarrierTaskInfo", "BasicProfiler", "Profiler", "RDDBarrier"],
    "api.user_files": ["SparkFiles"],
    "monitor.status": ["SparkExecutorInfo", "SparkJobInfo", "SparkStageInfo", "StatusTracker"],
    "runtime.accumulators": ["Accumulator", "AccumulatorParam"],
    "runtime.broadcast": ["Broadcast"],
    "runtime.storage_level": ["StorageLevel"],
    "runtime.task_context": ["TaskContext"],
    "sql": ["HiveContext", "Row", "SQLContext"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

__all__ = [*(name for name, home in _HOME_OF.items() if home != "sql"), "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOME_OF[name]}"), name)
