"""The options that say how a text format spells dates and timestamps."""

import re
from typing import Any

import pyarrow.compute as pc

from pyspk.errors import NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.formats.base import Options
from pyspk.sql.library import moments
from pyspk.sql.library.casts import Mode

PATTERNS: dict[t.DataType, tuple[str, str]] = {  # the option, and its default for writing
    t.DATE: ("dateFormat", "yyyy-MM-dd"),
    t.TIMESTAMP: ("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"),
    t.TIMESTAMP_NTZ: ("timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSS"),
}
ZONE_AFTER_CLOCK = r":[\d.]+\s*[A-Za-z+-]"


class MomentText:
    def __init__(self, options: Options, mode: Mode) -> None:
        if options.get("singleVariantColumn"):
            raise NotSupportedError("the variant type")
        if not re.fullmatch("en(-US)?", locale := options.text("locale", "en-US"), re.IGNORECASE):
            raise NotSupportedError(f"the option locale, with {locale}")
        self.options, self.mode, self.zone = options, mode, options.text("timeZone", mode.zone)

    def format_moments(self, array: Any, of: t.DataType) -> Any:
        zone = self.zone if of == t.TIMESTAMP else "UTC"
        return moments.format_array(array, self.options.text(*PATTERNS[of]), zone, self.mode.time_parser)

    def parse_moments(self, texts: Any, to: t.DataType) -> Any:
        pattern = self.options.get(PATTERNS[to][0])
        parsed = moments.parse_array(texts, pattern, to, self.zone, self.mode.time_parser)
        if to == t.TIMESTAMP_NTZ and pattern is None:
            return pc.if_else(pc.match_substring_regex(texts, ZONE_AFTER_CLOCK), None, parsed)
        return parsed

    def falls_back(self, to: t.DataType) -> bool:
        by_default = self.options.get(PATTERNS[to][0]) is None or self.mode.time_parser == "LEGACY"
        return to != t.TIMESTAMP_NTZ and self.options.flag("enableDateTimeParsingFallback", by_default)

    def parse_moments_leniently(self, texts: Any, to: t.DataType) -> Any:
        """Also as the first versions of Spark wrote them, unless there is a pattern."""
        parsed = self.parse_moments(texts, to)
        if parsed.null_count == texts.null_count or not self.falls_back(to):
            return parsed
        cleaned = pc.replace_substring(texts, "GMT", "", max_replacements=1)
        return pc.coalesce(parsed, moments.parse_array(cleaned, None, to, self.zone))
