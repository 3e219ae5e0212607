"""The options of a reader, a writer or a function that parses text."""

from collections.abc import Mapping
from typing import Any

from pyspk import settings
from pyspk.errors import IllegalArgumentException
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql.codecs.parse_warnings import ParseWarnings


class Options:
    """A reader's, writer's or function's options. Their names ignore case."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.given = {key.lower(): value for key, value in given.items()}

    def get(self, *names: str) -> str | None:
        """The first of these that is set."""
        return next((self.given[name.lower()] for name in names if name.lower() in self.given), None)

    def text(self, name: str, default: str) -> str:
        return self.given.get(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.text(name, str(default)).lower()
        if value not in ("true", "false"):
            raise IllegalArgumentException(f"the option {name} is true or false, not {self.get(name)!r}")
        return value == "true"

    def number(self, name: str, default: float) -> float:
        try:
            return float(self.text(name, str(default)))
        except ValueError:
            raise IllegalArgumentException(f"the option {name} is a number, not {self.get(name)!r}") from None


class CodecOptions:
    """The options of one read, write or call, over the session's settings. It is pickled for tasks."""

    warnings: ParseWarnings | None = None  # of a reader of files
    defaults: Mapping[str, Any] = {}  # by name: an array of one, for the rows that lack the column

    def __init__(self, options: Options, conf: SQLConf, texts: Mapping[str, str]) -> None:
        self.options, self.settings = options, texts
        self.conf = conf._replace(zone=options.text("timeZone", conf.zone))

    def option(self, name: str, setting: settings.Setting[Any]) -> str:
        """An option whose default is a setting."""
        return self.options.text(name, str(setting.of(self.settings)))

    def flag(self, name: str, setting: settings.Setting[bool]) -> bool:
        return self.options.flag(name, setting.of(self.settings))

    @property
    def corrupt_column(self) -> str:
        return self.option("columnNameOfCorruptRecord", settings.CORRUPT_COLUMN)
