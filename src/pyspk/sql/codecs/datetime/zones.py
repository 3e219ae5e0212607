"""Time zones over whole arrays of microseconds, and the names of zones."""

import datetime as dt
import functools
import importlib.resources
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyspk.errors import NotSupportedError
from pyspk.sql.types import values

SECOND = 10**6
DAY_SECONDS = 86_400
BLOCK_SECONDS = 1 << 29  # about 17 years, whose changes of offset are looked for together
CYCLE_SECONDS = 146_097 * DAY_SECONDS  # the calendar repeats after 400 years
EARLIEST = -170 * 365 * DAY_SECONDS  # no zone changes before this
LATEST = 130 * 365 * DAY_SECONDS + CYCLE_SECONDS  # for the 400 years before this, only yearly rules apply
STORED = pa.timestamp("us")


class ZoneName(NamedTuple):
    short: str
    long: str
    hours: float
    region: str  # that Java takes the name to mean


def _seasons(region: str, hours: float, name: str, winter: str, summer: str, season: str) -> list[ZoneName]:
    return [
        ZoneName(winter, f"{name} Standard Time", hours, region),
        ZoneName(summer, f"{name} {season} Time", hours + 1, region),
    ]


NAMES = [
    ZoneName("UTC", "Coordinated Universal Time", 0, "UTC"),
    ZoneName("GMT", "Greenwich Mean Time", 0, "UTC"),
    ZoneName("BST", "British Summer Time", 1, "Europe/London"),
    ZoneName("JST", "Japan Standard Time", 9, "Asia/Tokyo"),
    ZoneName("KST", "Korean Standard Time", 9, "Asia/Seoul"),
    ZoneName("HKT", "Hong Kong Standard Time", 8, "Asia/Hong_Kong"),
    ZoneName("MSK", "Moscow Standard Time", 3, "Europe/Moscow"),
    ZoneName("HST", "Hawaii-Aleutian Standard Time", -10, "Pacific/Honolulu"),
    *_seasons("America/Anchorage", -9, "Alaska", "AKST", "AKDT", "Daylight"),
    *_seasons("America/Los_Angeles", -8, "Pacific", "PST", "PDT", "Daylight"),
    *_seasons("America/Denver", -7, "Mountain", "MST", "MDT", "Daylight"),
    *_seasons("America/Chicago", -6, "Central", "CST", "CDT", "Daylight"),
    *_seasons("America/New_York", -5, "Eastern", "EST", "EDT", "Daylight"),
    *_seasons("Europe/Lisbon", 0, "Western European", "WET", "WEST", "Summer"),
    *_seasons("Europe/Paris", 1, "Central European", "CET", "CEST", "Summer"),
    *_seasons("Europe/Bucharest", 2, "Eastern European", "EET", "EEST", "Summer"),
    *_seasons("Australia/Sydney", 10, "Australian Eastern", "AEST", "AEDT", "Daylight"),
    *_seasons("Pacific/Auckland", 12, "New Zealand", "NZST", "NZDT", "Daylight"),
]
# Their short names mean other zones too, so they are written and never read.
AMBIGUOUS_NAMES = [
    ZoneName("IST", "India Standard Time", 5.5, "Asia/Kolkata"),
    ZoneName("CST", "China Standard Time", 8, "Asia/Shanghai"),
]


@functools.cache
def regions() -> list[str]:
    names = importlib.resources.files("tzdata").joinpath("zones").read_text("ascii").split()
    return [name for name in names if name not in values.SHORT_ZONES]


def zone_id(zone: str) -> str:
    """As Java writes it."""
    tzinfo = values.time_zone(zone)
    if not isinstance(tzinfo, dt.timezone):
        return str(tzinfo)
    prefix = "".join(itertools.takewhile(str.isalpha, zone))
    return prefix + tzinfo.tzname(None).removeprefix("UTC") or "Z"


def name_at(zone: str, seconds: int, is_long: bool) -> str:
    tzinfo = values.time_zone(zone)
    if isinstance(tzinfo, dt.timezone) and zone not in ("UTC", "GMT"):
        return zone_id(zone)
    moment = dt.datetime.fromtimestamp(int(_within_table(np.int64(seconds))), tzinfo)
    if moment.tzname() == "LMT":  # Java has no name for a town's own time
        moment = min((dt.datetime(2020, month, 1, tzinfo=tzinfo) for month in (1, 7)), key=_offset_seconds)
    short = zone if zone in ("UTC", "GMT") else moment.tzname()
    for name in NAMES + AMBIGUOUS_NAMES:
        if (name.short, name.hours * 3600) == (short, _offset_seconds(moment)):
            return name.long if is_long else name.short
    raise NotSupportedError(f"writing the name of the time zone {zone}", "Use VV or XXX in the pattern instead of z.")


def _offset_seconds(moment: dt.datetime) -> int:
    return int((moment.utcoffset() or dt.timedelta()).total_seconds())


def _offset_at(tzinfo: dt.tzinfo, seconds: int) -> int:
    return _offset_seconds(dt.datetime.fromtimestamp(seconds, tzinfo))


@functools.cache
def _changes(zone: str, block: int) -> list[tuple[int, int]]:
    """Each instant at which the offset changes, and the new offset. No two are within three days."""
    tzinfo, start, found = values.time_zone(zone), block * BLOCK_SECONDS, []
    before, stride = _offset_at(tzinfo, start), 1 << 18
    for low in range(start, start + BLOCK_SECONDS, stride):
        high = low + stride
        if (after := _offset_at(tzinfo, high)) != before:
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if _offset_at(tzinfo, middle) == before else (low, middle)
            found.append((high, after))
        before = after
    return found


@functools.lru_cache(maxsize=256)
def _table(zone: str, first: int, last: int) -> tuple[Any, Any]:
    """The instants of the changes in some blocks, and the offsets before, between and after them."""
    changes = [change for block in range(first, last + 1) for change in _changes(zone, block)]
    initial = _offset_at(values.time_zone(zone), first * BLOCK_SECONDS)
    return np.array([at for at, _ in changes], np.int64), np.array([initial, *(to for _, to in changes)], np.int64)


def _within_table(seconds: Any) -> Any:
    """Instants with the same offsets, in the years that Python and the table cover."""
    if seconds.max() >= LATEST:
        seconds = np.where(seconds < LATEST, seconds, (seconds - LATEST) % CYCLE_SECONDS + LATEST - CYCLE_SECONDS)
    return np.maximum(seconds, EARLIEST)


def offsets(zone: str, micros: Any, of_clocks: bool = False, pick: Any = np.maximum) -> Any:
    """In microseconds, at instants or at wall clocks.

    A clock that a change skips or repeats has the offset from before it, or with `np.minimum` the one from after.
    """
    if (fixed := values.time_zone(zone).utcoffset(None)) is not None or not len(micros):
        return np.full(len(micros), (fixed or dt.timedelta()) // values.MICROSECOND)
    seconds = _within_table(micros // SECOND)
    first, last = int(seconds.min()) - DAY_SECONDS, int(seconds.max()) + DAY_SECONDS
    instants, table = _table(zone, first // BLOCK_SECONDS, last // BLOCK_SECONDS)
    bounds = instants + pick(table[:-1], table[1:]) if of_clocks else instants
    return table[np.searchsorted(bounds, seconds, "right")] * SECOND


def micros_of(moments: Any) -> Any:
    """Of an Arrow array, with zero for null."""
    counts = moments.view(pa.int64())
    return (counts.fill_null(0) if counts.null_count else counts).to_numpy()


def nulls_of(array: Any) -> Any:
    return array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None


def to_clocks(zone: str, moments: Any) -> Any:
    if moments.null_count == len(moments):  # a wrong zone shows only with a value
        return moments
    micros = micros_of(moments)
    return pa.array(micros + offsets(zone, micros), STORED, mask=nulls_of(moments))


def from_clocks(zone: str, clocks: Any, originals: Any = None) -> Any:
    """Of an hour that comes twice this takes the first, unless the second has the offset of the original."""
    if clocks.null_count == len(clocks):
        return clocks
    local = micros_of(clocks)
    found = offsets(zone, local, of_clocks=True)
    if originals is not None:
        kept = offsets(zone, micros_of(originals))
        found = np.where(offsets(zone, local - kept) == kept, kept, found)
    return pa.array(local - found, STORED, mask=nulls_of(clocks))


def for_each_key(compute: Callable[[str, Any], Any], gives: Any, items: Any, keys: Any) -> Any:
    """`compute(key, items)` on the items that share each key, such as a zone or a pattern. Nulls give null."""
    coded = keys.dictionary_encode()
    codes = np.where(items.is_valid().to_numpy(zero_copy_only=False), coded.indices.fill_null(-1).to_numpy(), -1)
    order = np.argsort(codes, kind="stable")
    present, starts = np.unique(codes[order], return_index=True)
    parts = [
        pa.nulls(len(rows), gives) if code < 0 else compute(coded.dictionary[code].as_py(), items.take(rows))
        for code, rows in zip(present, np.split(order, starts[1:]))
    ]
    return pa.chunked_array(parts, gives).combine_chunks().take(np.argsort(order))
