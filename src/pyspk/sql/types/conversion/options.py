"""The settings that decide how values reach users' functions, and come back."""

from typing import Any, NamedTuple, Self

from pyspk import settings
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql.types import values


class Conversion(NamedTuple):
    zone: str
    is_safe: bool  # a value that does not fit its type raises
    by_name: bool  # how the columns of a result are matched
    has_nullable_ints: bool
    ints_become_decimals: bool
    has_large_types: bool

    @classmethod
    def of(cls, conf: SQLConf) -> Self:
        return cls(
            conf.zone,
            conf.setting(settings.SAFE_CONVERSION),
            conf.setting(settings.COLUMNS_BY_NAME),
            conf.setting(settings.NULLABLE_INTS),
            conf.setting(settings.INT_TO_DECIMAL),
            conf.setting(settings.ARROW_LARGE_TYPES),
        )

    @property
    def pandas_zone(self) -> Any:
        """By name where it has one, so that pandas uses its own rules for it."""
        zone = values.time_zone(self.zone)
        return getattr(zone, "key", zone)
