"""Between instants and the machine's time zone, which is that of the datetimes that users give and get.

The last second of the year 9999 is the usual end of a history table, and west of Greenwich it lies in the year 10000 of
UTC, which Python lacks. So near the ends of its years, a moment is converted as the like one a calendar cycle nearer.
"""

import datetime as dt

MICROSECOND = dt.timedelta(microseconds=1)
EPOCH = dt.datetime(1970, 1, 1)
CYCLE_YEARS, CYCLE = 400, dt.timedelta(days=146_097)  # after which the calendar repeats


def to_micros(moment: dt.datetime) -> int:
    cycles = (moment.year == dt.MAXYEAR) - (moment.year == dt.MINYEAR)
    nearer = moment.replace(year=moment.year - cycles * CYCLE_YEARS)
    return (nearer.astimezone(dt.UTC).replace(tzinfo=None) - EPOCH + cycles * CYCLE) // MICROSECOND


def from_micros(micros: int) -> dt.datetime:
    try:
        return (EPOCH + micros * MICROSECOND).replace(tzinfo=dt.UTC).astimezone().replace(tzinfo=None)
    except (OverflowError, ValueError):
        shift = CYCLE if micros > 0 else -CYCLE
        nearer = EPOCH + (micros * MICROSECOND - shift)
        return nearer.replace(tzinfo=dt.UTC).astimezone().replace(tzinfo=None) + shift


def to_utc(moment: dt.datetime) -> dt.datetime | int:
    """As `values` stores it: with no zone, or as microseconds in a year that Python lacks."""
    try:
        return moment.astimezone(dt.UTC).replace(tzinfo=None)
    except (OverflowError, ValueError):
        micros = to_micros(moment)
        is_in_range = dt.datetime.min - EPOCH <= micros * MICROSECOND <= dt.datetime.max - EPOCH
        return EPOCH + micros * MICROSECOND if is_in_range else micros


def from_utc(moment: dt.datetime | int) -> dt.datetime:
    if isinstance(moment, int):
        return from_micros(moment)
    try:
        return moment.replace(tzinfo=dt.UTC).astimezone().replace(tzinfo=None)
    except (OverflowError, ValueError):
        return from_micros((moment - EPOCH) // MICROSECOND)
