"""Statements about the session: its database, its settings and its cache."""

import re

from pyspk import settings
from pyspk.errors import IllegalArgumentException, ParseException
from pyspk.runtime.storage_level import StorageLevel
from pyspk.sql import types as t
from pyspk.sql.analysis import local_relations
from pyspk.sql.analysis.resolver import Resolver
from pyspk.sql.catalog.records import CATALOG
from pyspk.sql.datasources.file import saving
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical import Plan
from pyspk.sql.parser.creating import DATABASE_WORDS, define_temporary_view, temporary_name
from pyspk.sql.parser.dialect import parse
from pyspk.sql.parser.reader import Reader, result, statement
from pyspk.sql.parser.showing import KEYS_AND_VALUES

SETTING = re.compile(r"(`[^`]+`|[^\s=`]+)\s*(?:=\s*(.*))?", re.DOTALL)
HADOOPS_REDUCERS = ("mapred.reduce.tasks", "mapreduce.job.reduces")
MAX_OFFSET_MICROS = 18 * 3600 * 1_000_000


@statement("use", *(f"use {word}" for word in DATABASE_WORDS))
def use(sql: Reader) -> None:
    name = sql.name()
    sql.end()
    if [part.lower() for part in name] != [CATALOG]:
        sql.state.names.current = sql.state.names.database(name).name


@statement("set catalog")
def set_catalog(sql: Reader) -> None:
    name = sql.key()
    sql.end()
    sql.state.names.require_catalog(name)


@statement("set")
def set_setting(sql: Reader) -> Plan:
    text, conf = sql.text[sql.peek().start :].strip().rstrip("; \t\r\n"), sql.state.conf
    if not text:
        return result(KEYS_AND_VALUES, sorted(conf._redacted(conf.getAll).items()))
    if text == "-v" or re.match(r"(?i)(var|variable|role)\s+[^=\s]", text):
        raise sql.unsupported()
    if not (match := SETTING.fullmatch(text)):
        raise ParseException("[INVALID_SET_SYNTAX] Write SET, SET key, or SET key=value.")
    key = match[1].strip("`")
    key = settings.SHUFFLE_PARTITIONS.key if key in HADOOPS_REDUCERS else key
    if match[2] is None:
        return result(KEYS_AND_VALUES, [(key, conf._shown(key))])
    value = re.sub(r"(?s)^`(.*)`$", r"\1", match[2])
    conf.set(key.removeprefix("hivevar:"), value)
    return result(KEYS_AND_VALUES, [(key, value)])


@statement("set time zone")
def set_time_zone(sql: Reader) -> Plan:
    conf, key = sql.state.conf, settings.TIME_ZONE.key
    if sql.accept("local"):
        sql.end()
        conf.unset(key)
    else:
        zone = _offset(sql) if sql.sees("interval") else sql.string()
        sql.end()
        conf.set(key, zone)
    return result(KEYS_AND_VALUES, [(key, conf.get(key))])


def _offset(sql: Reader) -> str:
    context = sql.state.context()
    interval = Resolver(context, local_relations.one_row()).resolve(sql.queries.scalar(parse(sql.until(), sql.grammar)))
    micros = Binder(context.conf).constant(interval) if isinstance(interval.type, t.DayTimeIntervalType) else None
    if micros is None or abs(micros) > MAX_OFFSET_MICROS or micros % 1_000_000:
        raise ParseException(
            "[INVALID_INTERVAL_FORMAT.TIMEZONE_INTERVAL_OUT_OF_RANGE] A zone is at most 18 hours off, in whole seconds."
        )
    minutes, seconds = divmod(abs(micros) // 1_000_000, 60)
    return f"{'-' if micros < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")


@statement("reset")
def reset(sql: Reader) -> None:
    key = sql.until().strip("`")
    sql.end()
    sql.state.conf._reset(key or None)


def _level(name: str) -> StorageLevel:
    """In SQL, unlike in Python, a level in memory is serialized only if its name says so."""
    if not (match := re.fullmatch(r"(DISK_ONLY|MEMORY_ONLY|MEMORY_AND_DISK)(_SER)?(?:_([23]))?", name.upper())):
        raise IllegalArgumentException(f"there is no storage level {name}")
    in_memory = "MEMORY" in match[1]
    return StorageLevel("DISK" in match[1], in_memory, False, in_memory and not match[2], int(match[3] or 1))


@statement("cache table", "cache lazy table")
def cache(sql: Reader) -> None:
    name, options = sql.name(), sql.properties() if sql.accept("options") else {}
    level = _level(next((value for key, value in options.items() if key.lower() == "storagelevel"), "MEMORY_AND_DISK"))
    if sql.accept("as") or not sql.at_end():
        define_temporary_view(sql, temporary_name(name), False, [], replace=False)
    sql.state.cache(plan := sql.state.table(name), level)
    if "lazy" not in sql.opening:
        sql.state.planner().batches(plan).count()


@statement("uncache table")
def uncache(sql: Reader) -> None:
    if_exists, name = sql.accept("if exists"), sql.name()
    sql.end()
    if not if_exists or sql.state.names.exists(name):
        sql.state.uncache(sql.state.table(name))


@statement("clear cache")
def clear_cache(sql: Reader) -> None:
    sql.end()
    sql.state.clear_cache()


@statement("refresh table")
def refresh_table(sql: Reader) -> None:
    name = sql.name()
    sql.end()
    sql.state.refresh(sql.state.table(name))


@statement("refresh")
def refresh_path(sql: Reader) -> None:
    if sql.sees("function"):
        raise sql.unsupported()
    path = sql.string() if sql.peek().kind == "string" else sql.until()
    sql.end()
    saving.refresh(sql.state, path)


@statement("analyze table", "analyze tables")
def analyze(sql: Reader) -> None:
    """Plans go by the sizes of the files, so there is nothing to gather, and only names to check."""
    if sql.opening == "analyze tables":
        sql.state.names.database(sql.name() if sql.accept("from", "in") else [])
    else:
        sql.state.table(sql.name())
        sql.partition(dynamic=[])
    sql.expect("compute statistics")
    if sql.accept("noscan", "for all columns", "for columns") == "for columns":
        sql.several(sql.name)
    sql.end()
