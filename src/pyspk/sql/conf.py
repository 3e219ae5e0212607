"""A session's settings, which may change while it runs."""

from collections.abc import Mapping
from typing import Any

from pyspk import settings
from pyspk.errors import AnalysisException, IllegalArgumentException, PySparkException, SparkNoSuchElementException
from pyspk.sql import values

_NO_DEFAULT: Any = object()
SQL_SETTINGS = {setting.key: setting for setting in settings.ALL_SETTINGS if ".sql." in setting.key}
UNUSED_DEFAULTS = {  # of settings that programs read, and that change nothing here
    "spark.sql.adaptive.enabled": "true",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
}
STATIC = (
    settings.WAREHOUSE.key,
    settings.CATALOG_IMPLEMENTATION.key,
    settings.CATALOG_FILE.key,
    "spark.sql.extensions",
)


def setting_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _require_modifiable(key: str) -> None:
    if key in STATIC:
        raise AnalysisException(f"[CANNOT_MODIFY_STATIC_CONFIG] {key} can be set only before the session starts")


class RuntimeConfig:
    def __init__(self, initial: Mapping[str, str], hadoop: dict[str, str]) -> None:
        self._initial, self._values, self._hadoop = dict(initial), dict(initial), hadoop
        for key, text in initial.items():
            if key.startswith("fs."):
                hadoop.setdefault(key, text)

    def _fix(self, key: str, value: str) -> None:
        """A static setting, in the form that it has once the session has started."""
        self._initial[key] = self._values[key] = value

    @property
    def _static(self) -> dict[str, str]:
        return {key: self._values[key] for key in STATIC if key in self._values}

    def _reset(self, key: str | None) -> None:
        """One setting, or all, to what the session started with."""
        if key is None:
            self._values.clear()
            self._values |= self._initial
        elif key in self._initial:
            self.set(key, self._initial[key])
        else:
            self.unset(key)

    def _shown(self, key: str) -> str:
        try:
            return str(self.get(key))
        except SparkNoSuchElementException:
            return "<undefined>"

    def set(self, key: str, value: str | int | bool) -> None:
        _require_modifiable(key)
        text = setting_text(value)
        try:
            if key in SQL_SETTINGS:
                SQL_SETTINGS[key].of({key: text})
            if key == settings.TIME_ZONE.key:
                values.time_zone(text)
        except (ValueError, PySparkException) as error:
            raise IllegalArgumentException(f"[INVALID_CONF_VALUE] {error}") from None
        self._values[key] = text
        if key.startswith(("fs.", "spark.hadoop.fs.")):  # the stores' settings are the context's
            self._hadoop[key.removeprefix("spark.hadoop.")] = text

    def get(self, key: str, default: str | None = _NO_DEFAULT) -> Any:
        if key in self._values or default is not _NO_DEFAULT:
            return self._values.get(key, default)
        if key == settings.TIME_ZONE.key:
            import tzlocal

            return tzlocal.get_localzone_name() or "UTC"
        if key in SQL_SETTINGS:
            return SQL_SETTINGS[key].default
        if key in UNUSED_DEFAULTS:
            return UNUSED_DEFAULTS[key]
        raise SparkNoSuchElementException(
            f"[SQL_CONF_NOT_FOUND] The setting {key} is not set, and has no default here."
        )

    @property
    def getAll(self) -> dict[str, str]:
        return dict(self._values)

    def unset(self, key: str) -> None:
        _require_modifiable(key)
        self._values.pop(key, None)

    def isModifiable(self, key: str) -> bool:
        return key.startswith("spark.sql.") and key not in STATIC
