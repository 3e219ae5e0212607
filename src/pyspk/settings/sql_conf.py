"""The settings that a query is analysed and run with."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from pyspk.settings.declaration import Setting

Value = TypeVar("Value")


class SQLConf(NamedTuple):
    """The session's settings that decide what an expression means."""

    ansi: bool
    zone: str
    case_sensitive: bool = False
    tries: bool = False  # ANSI's rules, with null for each error
    catalog: str = "spark_catalog"  # the current one, and its current database
    database: str = "default"
    time_parser: str = "CORRECTED"
    last_key_wins: bool = False  # where a map is given a key twice
    corrupt_column: str = "_corrupt_record"
    json_omits_nulls: bool = True
    settings: tuple[tuple[str, str], ...] = ()  # the declared SQL settings that are set, with their texts

    def setting(self, setting: Setting[Value]) -> Value:
        return setting.of(dict(self.settings))


# A session puts its own look-up here. It serves text that is read before any frame is known, such as a type's name.
find_active: Callable[[], SQLConf | None] = lambda: None  # noqa: E731
