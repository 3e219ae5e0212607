"""Rebases dates and timestamps between today's calendar and the hybrid one of Spark 2, Hive and ORC.

The hybrid calendar is Julian before October 1582, and its zones have no history before 1900. Rebasing keeps the year,
month, day and wall clock. The numbers here are NumPy arrays of days or microseconds since 1970.
"""

import datetime as dt
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from pyspk.sql.types import values

SECOND, DAY = values.UNIT_SIZES["second"], values.UNIT_SIZES["day"]
GREGORIAN_START = -141_427  # 1582-10-15
ZONES_START = -25_567 * DAY  # 1900-01-01
ZONED_RANGE = -100_000 * DAY, 2_932_890 * DAY  # no zone changes before it, and datetime ends just after it
EPOCH = dt.datetime(1970, 1, 1)


def numbers_of(moments: Any) -> Any:
    """Of an Arrow array, with zero for null."""
    return moments.view(pa.int32() if moments.type.bit_width == 32 else pa.int64()).fill_null(0).to_numpy()


def array_like(moments: Any, numbers: Any, arrow_type: Any = None) -> Any:
    """An Arrow array with the nulls of another, and by default its type."""
    mask = moments.is_null().to_numpy(zero_copy_only=False) if moments.null_count else None
    return pa.array(numbers, mask=mask).view(arrow_type or moments.type)


def is_ancient(moments: Any) -> bool:
    """Whether any of these dates or timestamps differs between the calendars."""
    start = GREGORIAN_START if pa.types.is_date(moments.type) else ZONES_START
    return bool(numbers_of(moments).min(initial=0) < start)


def from_hybrid(moments: Any, zone: dt.tzinfo = dt.UTC) -> Any:
    if not is_ancient(moments):
        return moments
    numbers = numbers_of(moments)
    if pa.types.is_date(moments.type):
        return array_like(moments, _gregorian_days(numbers))
    clocks = gregorian_clocks(numbers + hybrid_offsets(numbers, zone))
    return array_like(moments, _where_ancient(numbers, instants_of(clocks, zone)))


def to_hybrid(moments: Any, zone: dt.tzinfo = dt.UTC) -> Any:
    if not is_ancient(moments):
        return moments
    numbers = numbers_of(moments)
    if pa.types.is_date(moments.type):
        return array_like(moments, _julian_days(numbers))
    clocks = julian_clocks(clocks_of(numbers, zone))
    return array_like(moments, _where_ancient(numbers, clocks - hybrid_offsets(numbers, zone)))


def _where_ancient(micros: Any, rebased: Any) -> Any:
    import numpy as np

    return np.where(micros < ZONES_START, rebased, micros)


def _gregorian_days(days: Any) -> Any:
    import numpy as np

    years, within = np.divmod(4 * (days.astype(np.int64) + 719_470) + 3, 1461)  # counted from the first of March
    gregorian = 365 * years + years // 4 - years // 100 + years // 400 + within // 4 - 719_468
    return np.where(days < GREGORIAN_START, gregorian, days).astype(days.dtype)


def _julian_days(days: Any) -> Any:
    import numpy as np

    centuries = (4 * (days.astype(np.int64) + 719_468) + 3) // 146_097
    julian = np.minimum(days + centuries - centuries // 4 - 2, GREGORIAN_START)  # ten days are in neither calendar
    return np.where(days < GREGORIAN_START, julian, days).astype(days.dtype)


def gregorian_clocks(clocks: Any) -> Any:
    return _with_days(clocks, _gregorian_days)


def julian_clocks(clocks: Any) -> Any:
    return _with_days(clocks, _julian_days)


def _with_days(clocks: Any, rebase: Callable[[Any], Any]) -> Any:
    if clocks.min(initial=0) >= GREGORIAN_START * DAY:
        return clocks
    return rebase(clocks // DAY) * DAY + clocks % DAY


def clocks_of(instants: Any, zone: dt.tzinfo) -> Any:
    return instants + _offsets(instants, zone, lambda moment: moment.replace(tzinfo=dt.UTC).astimezone(zone))


def instants_of(clocks: Any, zone: dt.tzinfo) -> Any:
    return clocks - _offsets(clocks, zone, lambda moment: moment.replace(tzinfo=zone))


def hybrid_offsets(instants: Any, zone: dt.tzinfo) -> Any:
    """Before 1900 a zone is taken to have had today's standard time."""
    import numpy as np

    offsets = clocks_of(instants, zone) - instants
    if instants.min(initial=0) >= ZONES_START:
        return offsets
    seasons = (zone.utcoffset(dt.datetime(2100, month, 1)) or dt.timedelta() for month in (1, 7))
    return np.where(instants < ZONES_START, min(seasons) // values.MICROSECOND, offsets)


def _offsets(micros: Any, zone: dt.tzinfo, in_zone: Callable[[dt.datetime], dt.datetime]) -> Any:
    """They are looked up for each day, and for each second only on the days when they change."""
    import numpy as np

    if (fixed := zone.utcoffset(None)) is not None:
        return fixed // values.MICROSECOND

    def looked_up(moments: Any) -> Any:
        found = (in_zone(EPOCH + each * values.MICROSECOND).utcoffset() for each in moments.tolist())
        return np.array([(each or dt.timedelta()) // values.MICROSECOND for each in found], np.int64)

    micros = np.clip(micros, *ZONED_RANGE)
    days, places = np.unique(micros // DAY, return_inverse=True)
    at_start = looked_up(days * DAY)
    offsets, is_changing = at_start[places], (at_start != looked_up((days + 1) * DAY))[places]
    seconds, places = np.unique(micros[is_changing] // SECOND, return_inverse=True)
    offsets[is_changing] = looked_up(seconds * SECOND)[places]
    return offsets


def machine_zone() -> dt.tzinfo:
    import tzlocal

    return tzlocal.get_localzone()
