"""Aggregates of a frame, taken beside its own result."""

from typing import TYPE_CHECKING, Any

from pyspk.errors import PySparkRuntimeError

if TYPE_CHECKING:
    from pyspk.sql.dataframe import DataFrame


class Observation:
    """Its metrics are a query of their own, run when they are first asked for."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name
        self._metrics: DataFrame | None = None
        self._result: dict[str, Any] | None = None

    def _attach(self, metrics: "DataFrame") -> None:
        if self._metrics is not None:
            raise PySparkRuntimeError("[REUSE_OBSERVATION] An Observation can be used with one frame only.")
        self._metrics = metrics

    @property
    def get(self) -> dict[str, Any]:
        if self._metrics is None:
            raise PySparkRuntimeError("[NO_OBSERVE_BEFORE_GET] Pass the Observation to DataFrame.observe first.")
        self._result = self._result or self._metrics.first().asDict()
        return dict(self._result or {})
