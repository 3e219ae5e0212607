"""How a setting is declared, and the parsers of its values."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

T = TypeVar("T")

ALL_SETTINGS: list["Setting[Any]"] = []
FORMER_KEYS = {  # that Spark still reads, where the present one is unset
    "spark.sql.adaptive.advisoryPartitionSizeInBytes": "spark.sql.adaptive.shuffle.targetPostShuffleInputSize",
    "spark.sql.execution.arrow.pyspark.enabled": "spark.sql.execution.arrow.enabled",
    "spark.sql.execution.arrow.pyspark.fallback.enabled": "spark.sql.execution.arrow.fallback.enabled",
    "spark.sql.parquet.datetimeRebaseModeInRead": "spark.sql.legacy.parquet.datetimeRebaseModeInRead",
}


class Setting(Generic[T]):
    def __init__(self, key: str, parse: Callable[[str], T], default: str, meaning: str) -> None:
        self.key, self.parse, self.default, self.meaning = key, parse, default, meaning
        self.keys = (key, FORMER_KEYS[key]) if key in FORMER_KEYS else (key,)
        ALL_SETTINGS.append(self)

    def of(self, conf: Mapping[str, str]) -> T:
        text = conf.get(self.key, conf.get(self.keys[-1], self.default))
        try:
            return self.parse(text.strip())
        except ValueError as error:
            raise ValueError(f"the setting {self.key} is {text!r}: {error}") from None


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("expected true or false")
    return text.lower() == "true"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError("expected a whole number above zero")
    return int(text)


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ValueError("expected a number from 0 to 1")
    return float(text)


def size(text: str, bare_unit: str = "b") -> int:
    match = re.fullmatch(r"(\d+)(?:([kmgtp])b?|(b))?", text.lower())
    if not match:
        raise ValueError("expected a size such as 512m or 2g")
    return int(match[1]) << 10 * "bkmgtp".index(match[2] or match[3] or bare_unit)


def mebibytes(text: str) -> int:
    """A size whose bare numbers count MiB."""
    return size(text, "m")


def seconds(text: str) -> float:
    units = {"us": 1e-6, "ms": 1e-3, "": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
    match = re.fullmatch(r"(\d+)([a-z]*)", text.lower())
    if not match or match[2] not in units:
        raise ValueError("expected a time such as 100ms or 3s")
    return int(match[1]) * units[match[2]]


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ValueError("expected a port from 0 to 65535")
    return int(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"expected a regular expression ({error})") from None


def one_of(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.upper() not in words:
            raise ValueError(f"expected one of {', '.join(words)}")
        return text.upper()

    return parse


def optional(parse: Callable[[str], T]) -> Callable[[str], T | None]:
    return lambda text: parse(text) if text else None
