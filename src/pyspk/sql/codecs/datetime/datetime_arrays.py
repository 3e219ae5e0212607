"""Whole Arrow arrays of dates and timestamps, from text and to text.

A `policy` is the value of spark.sql.legacy.timeParserPolicy.
"""

import datetime as dt
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyspk._native.datetime_text import Outcome, Reader
from pyspk.errors import SparkUpgradeException
from pyspk.sql import types as t
from pyspk.sql.codecs.datetime import formatting, grammars, patterns, zones
from pyspk.sql.types import values

EPOCH = dt.date(1970, 1, 1)


def parse_array(texts: Any, pattern: str | None, to: t.DataType, zone: str, policy: str = "CORRECTED") -> Any:
    """Texts as stored dates or timestamps, null where they do not parse. With no pattern, as a cast reads them."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    texts = texts if texts.type in (pa.string(), pa.binary()) else texts.cast(pa.string())
    if pattern is None:
        return _read(grammars.cast_reader(to == t.DATE, to == t.TIMESTAMP), texts, to, zone)
    is_legacy = policy == "LEGACY" and to != t.TIMESTAMP_NTZ
    parsed = _read(grammars.pattern_reader(pattern, is_legacy), texts, to, zone, is_legacy)
    if policy == "EXCEPTION" and parsed.null_count > texts.null_count:
        _refuse_legacy_spellings(texts.filter(parsed.is_null()), pattern, zone)
    return parsed


def _refuse_legacy_spellings(texts: Any, pattern: str, zone: str) -> None:
    if not patterns.is_legacy_pattern(pattern):
        return
    if taken := texts.filter(parse_array(texts, pattern, t.TIMESTAMP, zone, "LEGACY").is_valid())[:1].to_pylist():
        raise SparkUpgradeException.of(
            "INCONSISTENT_BEHAVIOR_CROSS_VERSION.PARSE_DATETIME_BY_NEW_PARSER",
            f"{taken[0]!r} does not match "
            f"{pattern!r}. {patterns.POLICY_ADVICE} Set it to CORRECTED to treat such text as invalid.",
        )


def _read(reader: Reader, texts: Any, to: t.DataType, zone: str, is_legacy: bool = False) -> Any:
    count = len(texts)
    if texts.null_count == count:
        return pa.nulls(count, values.arrow_type(to))
    _, offsets, data = texts.buffers()
    moments, outcomes = np.empty(count, np.int64), np.empty(count, np.int32)
    reader.read(
        np.frombuffer(offsets, np.int32, count + 1, 4 * texts.offset),
        np.frombuffer(data or b"\0", np.uint8),
        moments,
        outcomes,
        as_days=to == t.DATE,
        applies_offsets=to == t.TIMESTAMP,
        today=(dt.datetime.now(values.time_zone(zone)).date() - EPOCH).days if to == t.TIMESTAMP else 0,
    )
    if texts.null_count:
        outcomes[zones.nulls_of(texts)] = Outcome.FAILED
    if to == t.TIMESTAMP:
        _apply_zones(moments, outcomes, zone, is_legacy)
    stored = moments.astype(np.int32) if to == t.DATE else moments
    valid = pa.py_buffer(np.packbits(outcomes != int(Outcome.FAILED), bitorder="little"))
    return pa.Array.from_buffers(values.arrow_type(to), count, [valid, pa.py_buffer(stored)])


def _apply_zones(moments: Any, outcomes: Any, zone: str, is_legacy: bool) -> None:
    """Turn wall clocks into instants, by the zone that each names or else by this one."""
    if outcomes.max() >= Outcome.FIRST_ZONE:
        for outcome in np.unique(outcomes[outcomes >= int(Outcome.FIRST_ZONE)]):
            rows, name = outcomes == outcome, grammars.zone_names()[outcome - Outcome.FIRST_ZONE]
            moments[rows] -= zones.offsets(name, moments[rows], of_clocks=True)
    if values.time_zone(zone).utcoffset(None) == dt.timedelta():
        return
    is_local = outcomes == int(Outcome.LOCAL)
    found = zones.offsets(zone, moments, of_clocks=True, pick=np.minimum if is_legacy else np.maximum)
    moments -= found * is_local
    if is_legacy:  # it takes the second of an hour that comes twice, and refuses one that is skipped
        outcomes[is_local & (zones.offsets(zone, moments) != found)] = Outcome.FAILED


def format_array(moments: Any, pattern: str, zone: str, policy: str = "CORRECTED") -> Any:
    """Stored timestamps or dates as text. Give UTC as the zone of dates and of timestamps that have none."""
    is_legacy = policy == "LEGACY"
    parts = patterns.parts_of(pattern, for_reading=False, is_legacy=is_legacy)
    if isinstance(moments, pa.ChunkedArray):
        moments = moments.combine_chunks()
    has_era = any(part.text == "G" and part.width for part in parts)
    write = formatting.Writer(moments, zone, is_legacy, has_era)
    pieces = [write(part) for part in parts if part not in (("[", 1), ("]", 1))]
    return pc.binary_join_element_wise(pc.if_else(moments.is_valid(), "", None), *pieces, "")
