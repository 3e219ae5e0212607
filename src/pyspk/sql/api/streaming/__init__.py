"""`pyspark.sql.streaming`."""

from pyspk.errors import StreamingQueryException
from pyspk.sql.api.streaming.group_state import GroupState, GroupStateTimeout
from pyspk.sql.api.streaming.reader import DataStreamReader
from pyspk.sql.api.streaming.stateful_processor import (
    ExpiredTimerInfo,
    ListState,
    MapState,
    StatefulProcessor,
    StatefulProcessorHandle,
    TimerValues,
    ValueState,
)
from pyspk.sql.api.streaming.writer import DataStreamWriter
from pyspk.sql.streaming.manager import StreamingQueryListener, StreamingQueryManager
from pyspk.sql.streaming.progress import (
    QueryIdleEvent,
    QueryProgressEvent,
    QueryStartedEvent,
    QueryTerminatedEvent,
    SinkProgress,
    SourceProgress,
    StateOperatorProgress,
    StreamingQueryProgress,
)
from pyspk.sql.streaming.query import StreamingQuery

__all__ = [
    "DataStreamReader",
    "DataStreamWriter",
    "ExpiredTimerInfo",
    "GroupState",
    "GroupStateTimeout",
    "ListState",
    "MapState",
    "QueryIdleEvent",
    "QueryProgressEvent",
    "QueryStartedEvent",
    "QueryTerminatedEvent",
    "SinkProgress",
    "SourceProgress",
    "StateOperatorProgress",
    "StatefulProcessor",
    "StatefulProcessorHandle",
    "StreamingQuery",
    "StreamingQueryException",
    "StreamingQueryListener",
    "StreamingQueryManager",
    "StreamingQueryProgress",
    "TimerValues",
    "ValueState",
]
