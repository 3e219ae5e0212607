"""The executors' figures in Prometheus's text format, under Spark's names."""

from pyspk.monitor.history import History
from pyspk.monitor.web.rest import executor_fields

SUFFIXES = {
    "rddBlocks": "",
    "memoryUsed": "_bytes",
    "diskUsed": "_bytes",
    "totalCores": "",
    "maxTasks": "",
    "activeTasks": "",
    "failedTasks": "_total",
    "completedTasks": "_total",
    "totalTasks": "_total",
    "totalDuration": "_seconds_total",
    "totalShuffleRead": "_bytes_total",
    "totalShuffleWrite": "_bytes_total",
    "maxMemory": "_bytes",
}
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def _labels(**labels: str) -> str:
    return "{" + ", ".join(f'{name}="{value.translate(ESCAPES)}"' for name, value in labels.items()) + "}"


def executor_metrics(history: History) -> str:
    application = history.application
    executors = [executor_fields(history, each) for each in history.executors.values() if each.ended is None]
    lines = [f"spark_info{_labels(version=application.spark_version)} 1.0"]
    for name, suffix in SUFFIXES.items():
        for fields in (each for each in executors if name in each):
            labels = _labels(application_id=application.id, application_name=application.name, executor_id=fields["id"])
            value = fields[name] / 1000 if "seconds" in suffix else fields[name]
            lines.append(f"metrics_executor_{name}{suffix}{labels} {value}")
    return "\n".join(lines) + "\n"
