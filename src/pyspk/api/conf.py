"""An application's settings."""

from collections.abc import Iterable
from typing import Any, Self

from pyspk.api import launch
from pyspk.errors import PySparkRuntimeError
from pyspk.settings.secrets import SPARKS_SECRETS, redacted


class SparkConf:
    """Keys and values, both text. Setters return the object, so that calls chain."""

    def __init__(self, loadDefaults: bool = True, _jvm: object = None, _jconf: object = None) -> None:
        # Before the first context it starts empty, as in PySpark; the context then fills in the defaults.
        inherited = launch.system_properties() if loadDefaults and launch.are_properties_loaded() else {}
        self._values = {key: value for key, value in inherited.items() if key.startswith("spark.")}

    def set(self, key: str, value: Any) -> Self:
        self._values[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: Any) -> Self:
        return self if self.contains(key) else self.set(key, value)

    def setMaster(self, value: str) -> Self:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> Self:
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> Self:
        return self.set("spark.home", value)

    def setExecutorEnv(
        self, key: str | None = None, value: str | None = None, pairs: Iterable[tuple[str, str]] | None = None
    ) -> Self:
        """Give the executors one environment variable, or several as `pairs`."""
        if (key is None) == (pairs is None):
            raise PySparkRuntimeError("setExecutorEnv takes either a key and a value, or pairs")
        variables: Iterable[tuple[Any, Any]] = [(key, value)] if pairs is None else pairs
        return self.setAll((f"spark.executorEnv.{name}", text) for name, text in variables)

    def setAll(self, pairs: Iterable[tuple[str, Any]]) -> Self:
        self._values.update((key, str(value)) for key, value in pairs)
        return self

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._values.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._values.items())

    def contains(self, key: str) -> bool:
        return key in self._values

    def toDebugString(self) -> str:
        """One `key=value` a line; sorted, and with secrets hidden, once a context has started."""
        if not launch.are_properties_loaded():
            return "\n".join(map("=".join, self._values.items()))
        return "\n".join(map("=".join, sorted(redacted(self._values, SPARKS_SECRETS).items())))
