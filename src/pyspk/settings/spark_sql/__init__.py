"""All of Spark's SQL settings, and what pyspk does with each. The tables leave out the keys' common prefix."""

import enum
import re

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.settings import ALL_SETTINGS
from pyspk.settings.spark_sql.absent import OF_ABSENT_FEATURES
from pyspk.settings.spark_sql.changing import CHANGING, HARMLESS_VALUES
from pyspk.settings.spark_sql.delta import OF_DELTA
from pyspk.settings.spark_sql.special import REMOVED, STATIC
from pyspk.settings.spark_sql.tuning import TUNING

PREFIX = "spark.sql."
DEFAULTS = {PREFIX + name: default for name, default in (CHANGING | TUNING | OF_ABSENT_FEATURES).items()}
STATIC_KEYS = frozenset(PREFIX + name for name in STATIC)
DECLARED = {key: setting for setting in ALL_SETTINGS if ".sql." in setting.key for key in setting.keys}
FORMS = (  # a default's form, the form that any value then has, and that in words
    (r"true|false", r"true|false", "true or false"),
    (r"-?\d+", r"[-+]?\d+", "a whole number"),
    (r"-?\d+\.\d+", r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?[df]?", "a number"),
    (r"-?\d+b", r"-?\d+([kmgtp]b?|b)?", "a size such as 512m"),
    (r"-?\d+ms", r"-?\d+(us|ms|s|m|min|h|d)?", "a time such as 100ms"),
)


class Treatment(enum.Enum):
    HONOURED = enum.auto()
    KEPT = enum.auto()  # it changes no answer, or is not Spark's
    REFUSED = enum.auto()  # unless it has its default


def treatment(key: str) -> Treatment:
    if key in DECLARED:
        return Treatment.HONOURED
    return Treatment.REFUSED if key in DEFAULTS and key.removeprefix(PREFIX) in CHANGING else Treatment.KEPT


def check_form(key: str, text: str) -> None:
    """Raises ValueError for a value that the setting cannot have."""
    if key in DECLARED:
        DECLARED[key].of({key: text})
        return
    for of_default, of_value, wanted in FORMS:
        if re.fullmatch(of_default, DEFAULTS.get(key) or "") and not re.fullmatch(of_value, text.strip().lower()):
            raise ValueError(f"the setting {key} is {text!r}: expected {wanted}")


def require_supported(key: str, text: str) -> None:
    name = key.removeprefix(PREFIX)
    if key.startswith(PREFIX) and name in REMOVED and text != REMOVED[name].last_default:
        advice = f" Set {PREFIX}{successor} instead." if (successor := REMOVED[name].successor) else ""
        raise AnalysisException(f"The setting {key} was removed from Spark.{advice}")
    if key in OF_DELTA and not _is_default(text.strip(), OF_DELTA[key]):
        raise NotSupportedError(f"{key}={text}", "The setting can change results. Leave it unset.")
    if treatment(key) != Treatment.REFUSED or _is_default(text.strip(), DEFAULTS[key]):
        return
    if name not in HARMLESS_VALUES or not re.fullmatch(HARMLESS_VALUES[name], text.strip()):
        advice = "Leave it unset." if DEFAULTS[key] is None else f"Leave it at its default, {DEFAULTS[key]!r}."
        raise NotSupportedError(f"{key}={text}", f"The setting can change results. {advice}")


def _is_default(text: str, default: str | None) -> bool:
    if default is None:
        return False
    return int(text) == int(default) if default.isdecimal() else text.lower() == default.lower()
