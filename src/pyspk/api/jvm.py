"""The few things that programs reach through `sc._jvm` and `sc._jsc`. Anything else is refused by name."""

import logging
from collections.abc import Callable
from typing import Any, NoReturn

from pyspk.errors import NotSupportedError
from pyspk.runtime import logs

LOG4J_PACKAGES = ("org.apache.log4j", "org.apache.logging.log4j")


class _JavaObject:
    _path = ""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        path = f"{self._path}.{name}".lstrip(".")
        return _KNOWN[path] if path in _KNOWN else JVMView(path)


class JVMView(_JavaObject):
    """A dotted name. It may be held and extended, but not called."""

    def __init__(self, path: str = "") -> None:
        self._path = path

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise NotSupportedError(f"calling {self._path} in the JVM", "There is no JVM.")


def java_import(view: JVMView, name: str) -> NoReturn:
    raise NotSupportedError(f"importing {name} into the JVM", "There is no JVM.")


class _Level:
    def __init__(self) -> None:
        vars(self).update({name: name for name in logs.LEVELS})

    def toLevel(self, name: str) -> str:
        return name.upper()


class _Logger(_JavaObject):
    """A log4j logger that writes to Python's logger of the same name, below `pyspk`."""

    _path = "Logger"

    def __init__(self, name: object = "") -> None:
        self._logger = logs.log.getChild(str(name)) if name else logs.log
        for level, number in logs.LEVELS.items():
            setattr(self, level.lower(), self._writer(number))
            setattr(self, f"is{level.title()}Enabled", lambda number=number: self._logger.isEnabledFor(number))

    def _writer(self, level: int) -> Callable[..., None]:
        return lambda *parts: self._logger.log(level, "%s", " ".join(map(str, parts)))

    def setLevel(self, level: str) -> None:
        # Programs quieten Spark by silencing these packages.
        is_engine = self._logger.name in ("pyspk.org", "pyspk.org.apache", "pyspk.org.apache.spark")
        (logs.log if is_engine else self._logger).setLevel(logs.LEVELS[level])

    def getLevel(self) -> str:
        level = self._logger.getEffectiveLevel()
        return next((name for name, number in logs.LEVELS.items() if number >= level), logging.getLevelName(level))

    def getName(self) -> str:
        return self._logger.name.removeprefix("pyspk.")


class _LogManager(_JavaObject):
    _path = "LogManager"
    getLogger = getRootLogger = _Logger


_KNOWN: dict[str, Any] = {
    f"{package}.{name}": value
    for package in LOG4J_PACKAGES
    for name, value in {"LogManager": _LogManager(), "Logger": _LogManager(), "Level": _Level()}.items()
} | {"org.slf4j.LoggerFactory": _LogManager()}


class HadoopConfiguration(_JavaObject):
    _path = "hadoopConfiguration()"

    def __init__(self, values: dict[str, str]) -> None:
        self._values = values

    def set(self, key: str, value: object) -> None:
        self._values[key] = str(value).lower() if isinstance(value, bool) else str(value)

    setBoolean = setInt = setLong = set

    def get(self, key: str, default: str | None = None) -> str | None:
        return self._values.get(key, default)

    def unset(self, key: str) -> None:
        self._values.pop(key, None)


class JavaSparkContext(_JavaObject):
    _path = "sc._jsc"

    def __init__(self, hadoop: dict[str, str], application_id: str, is_stopped: Callable[[], bool]) -> None:
        self._hadoop, self._application_id = HadoopConfiguration(hadoop), application_id
        self.isStopped = is_stopped

    def hadoopConfiguration(self) -> HadoopConfiguration:
        return self._hadoop

    def applicationId(self) -> str:
        return self._application_id

    def sc(self) -> "JavaSparkContext":
        return self
