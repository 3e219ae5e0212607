"""A session's streaming queries, and those who listen to them."""

import abc
import contextlib
import logging
import threading
import uuid
from typing import Any

from pyspk import settings
from pyspk.errors import AnalysisException, IllegalArgumentException
from pyspk.files import paths
from pyspk.sql.logical import Plan
from pyspk.sql.session.state import SessionState
from pyspk.sql.streaming import checks, progress
from pyspk.sql.streaming.checkpoint import Checkpoint
from pyspk.sql.streaming.incremental import IncrementalPlan
from pyspk.sql.streaming.query import StreamingQuery, Trigger, checked_timeout
from pyspk.sql.streaming.scratch import scratch_folder
from pyspk.sql.streaming.sinks import Sink

_running: dict[str, StreamingQuery] = {}  # in any session, by id
_starting = threading.RLock()


class StreamingQueryListener(abc.ABC):
    """The base of a class that `spark.streams.addListener` tells about queries.

    A query waits while it is called. What it raises is logged, and does not stop the query.
    """

    @abc.abstractmethod
    def onQueryStarted(self, event: progress.QueryStartedEvent) -> None:
        """Called before `start` returns, and before the first batch."""

    @abc.abstractmethod
    def onQueryProgress(self, event: progress.QueryProgressEvent) -> None:
        """Called after each batch, with its report in `event.progress`."""

    def onQueryIdle(self, event: progress.QueryIdleEvent) -> None:  # noqa: B027
        """Called now and then while a query finds no new data."""

    @abc.abstractmethod
    def onQueryTerminated(self, event: progress.QueryTerminatedEvent) -> None:
        """Called when a query has stopped or failed. `event.exception` is None unless it failed."""


class StreamingQueryManager:
    """What `spark.streams` gives: the session's running queries, and their listeners."""

    def __init__(self, session: SessionState) -> None:
        self._session, self._changed = session, threading.Condition()
        self._active: list[StreamingQuery] = []
        self._listeners: list[StreamingQueryListener] = []
        self._last_ended: StreamingQuery | None = None

    @property
    def active(self) -> list[StreamingQuery]:
        """The session's queries that are running now."""
        return [*self._active]

    def get(self, id: str) -> StreamingQuery | None:
        """Gives the running query that has this id, or None."""
        return next((query for query in self.active if query.id == str(id)), None)

    def awaitAnyTermination(self, timeout: float | None = None) -> bool | None:
        """Waits until some query has ended since `resetTerminated`, and raises its error if it failed.

        With a timeout in seconds, it tells whether one ended in time.
        """
        with self._changed:
            ended = self._changed.wait_for(lambda: self._last_ended, checked_timeout(timeout))
        if ended and (error := ended.exception()):
            raise error
        return None if timeout is None else ended is not None

    def resetTerminated(self) -> None:
        """Forgets the queries that have ended, so that `awaitAnyTermination` waits for another."""
        self._last_ended = None

    def addListener(self, listener: StreamingQueryListener) -> None:
        """Has a listener told when this session's queries start, make progress and end."""
        self._listeners = [*self._listeners, listener]

    def removeListener(self, listener: StreamingQueryListener) -> None:
        """Stops telling a listener about queries. One that was never added is ignored."""
        self._listeners = [each for each in self._listeners if each is not listener]

    def _tell(self, method: str, event: Any) -> None:
        for listener in self._listeners:
            try:
                getattr(listener, method)(event)
            except Exception:
                logging.getLogger("pyspk").exception("A streaming query's listener has failed.")

    def _location(self, given: str | None, name: str | None, sink: Sink, cleanup: contextlib.ExitStack) -> str:
        if root := self._session.setting(settings.CHECKPOINT_LOCATION):
            given = given or f"{root}/{name or uuid.uuid4()}"
        if given:
            return paths.absolute(given, self._session.spark._application.folder)
        if sink.needs_checkpoint:
            raise AnalysisException("This sink needs the option checkpointLocation.")
        return f"{scratch_folder(self._session, cleanup)}/checkpoint"

    def _start(
        self, plan: Plan, mode: str, sink: Sink, name: str | None, location: str | None, trigger: Trigger
    ) -> StreamingQuery:
        if mode not in sink.modes:
            raise AnalysisException.of(
                "STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE",
                f"{sink.description} does not take the output mode {mode}.",
            )
        with _starting, contextlib.ExitStack() as cleanup:
            url = self._location(location, name, sink, cleanup)
            checks.check(plan, mode)
            if name is not None and any(query.name == name for query in self.active):
                raise IllegalArgumentException(f"A query named {name} is running already.")
            query_id = (checkpoint := Checkpoint(url)).query_id()
            if earlier := _running.get(query_id):
                if not self._session.setting(settings.STOP_ACTIVE_RUN):
                    raise IllegalArgumentException(f"A query with the checkpoint {checkpoint} is running already.")
                earlier.stop()
            cleanup.enter_context(checkpoint.owned())
            sink.begin(query_id, checkpoint.offsets.latest())
            query = StreamingQuery(
                query_id, name, IncrementalPlan(self._session, plan, mode), sink, checkpoint, trigger
            )
            query._prepare(cleanup.pop_all(), self._tell, lambda: self._end(query))
            with self._changed:
                _running[query_id] = query
                self._active.append(query)
            self._tell("onQueryStarted", progress.QueryStartedEvent(query._identity(), jobTags=set()))
            query._thread.start()
        return query

    def _end(self, query: StreamingQuery) -> None:
        with self._changed:
            del _running[query.id]
            self._active.remove(query)
            if self._last_ended is None or query.exception():
                self._last_ended = query
            query._mark_ended()
            self._changed.notify_all()


def stop_all() -> None:
    for query in [*_running.values()]:
        query.stop()
