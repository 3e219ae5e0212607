"""What a query reports. Each report is a dict, whose entries are attributes too."""

import datetime as dt
import json
import uuid
from typing import Any

from pyspk.runtime import events
from pyspk.sql.types import values


def iso_time(milliseconds: float) -> str:
    return (values.EPOCH + dt.timedelta(milliseconds=int(milliseconds))).isoformat(timespec="milliseconds") + "Z"


class _Report(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return uuid.UUID(self[name]) if name in ("id", "runId") else self[name]

    def _plain(self) -> dict[str, Any]:
        return dict(self)

    @property
    def json(self) -> str:
        """The report as JSON on one line."""
        return json.dumps(self._plain(), default=str, separators=(",", ":"))

    @property
    def prettyJson(self) -> str:
        """The report as indented JSON."""
        return json.dumps(self._plain(), default=str, indent=2)

    def __str__(self) -> str:
        return self.prettyJson


class SourceProgress(_Report):
    """What one source gave a batch: its rows, their rate, and its offsets as JSON text."""

    def _plain(self) -> dict[str, Any]:
        return {key: json.loads(value) if key.endswith("Offset") and value else value for key, value in self.items()}


class SinkProgress(_Report):
    """What the sink took from a batch. `numOutputRows` is -1 where that is not known."""


class StateOperatorProgress(_Report):
    """The size of one operator's state after a batch, and how the batch changed it."""


class StreamingQueryProgress(_Report):
    """The report of one batch: its rows, durations, sources, state and sink. It is a dict whose keys are attributes
    too.
    """

    def _plain(self) -> dict[str, Any]:
        metrics = {name: row.asDict(True) for name, row in self["observedMetrics"].items()}
        return {**self, "sources": [each._plain() for each in self["sources"]], "observedMetrics": metrics}


def batch_ended(report: StreamingQueryProgress, seconds: float) -> events.BatchEnded:
    """What the web UI keeps of a report."""
    operators = report["stateOperators"]
    return events.BatchEnded(
        report["runId"],
        report["batchId"],
        seconds,
        int(report["numInputRows"]),
        float(report["inputRowsPerSecond"]),
        float(report["processedRowsPerSecond"]),
        report["eventTime"].get("watermark"),
        int(sum(each["numRowsTotal"] for each in operators)) if operators else None,
        int(sum(each["numRowsDroppedByWatermark"] for each in operators)),
        sum(each["memoryUsedBytes"] for each in operators) if operators else None,
    )


class QueryStartedEvent(_Report):
    """Tells a listener the `id`, `runId`, `name` and `timestamp` of a query that starts."""


class QueryProgressEvent(_Report):
    """Gives a listener the report of a batch, as `progress`."""


class QueryIdleEvent(_Report):
    """Tells a listener the `id` and `runId` of a query that has found no new data."""


class QueryTerminatedEvent(_Report):
    """Tells a listener the `id` and `runId` of a query that has ended, and its `exception` if it failed."""
