"""The settings that decide how SQL text is read."""

import functools
from typing import NamedTuple

from pyspk import settings
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql import types as t


class Grammar(NamedTuple):
    double_quoted_names: bool = False
    keeps_escapes: bool = False  # in strings
    doubles_quotes: bool = True  # two quotes in a string stand for one
    regex_names: bool = False
    exponent_is_decimal: bool = False
    bang_is_not: bool = False  # also in `! IN` and the like
    intersect_binds_tighter: bool = True
    group_by_ordinal: bool = True
    order_by_ordinal: bool = True
    timestamp: t.DataType = t.TIMESTAMP


@functools.lru_cache(maxsize=64)
def grammar_of(conf: SQLConf) -> Grammar:
    return Grammar(
        double_quoted_names=conf.ansi and conf.setting(settings.DOUBLE_QUOTED_IDENTIFIERS),
        keeps_escapes=conf.setting(settings.ESCAPED_STRING_LITERALS),
        doubles_quotes=not conf.setting(settings.CONSECUTIVE_STRING_LITERALS),
        regex_names=conf.setting(settings.QUOTED_REGEX_COLUMN_NAMES),
        exponent_is_decimal=conf.setting(settings.EXPONENT_LITERAL_AS_DECIMAL),
        bang_is_not=conf.setting(settings.BANG_EQUALS_NOT),
        intersect_binds_tighter=not conf.setting(settings.LEGACY_SET_PRECEDENCE),
        group_by_ordinal=conf.setting(settings.GROUP_BY_ORDINAL),
        order_by_ordinal=conf.setting(settings.ORDER_BY_ORDINAL),
        timestamp=t.timestamp_type(conf),
    )
