"""Writes rows as lines of CSV."""

import re

from pyspk import settings
from pyspk._native.csv.writing import LineWriter
from pyspk.sql.codecs.csv.dialect import Dialect
from pyspk.sql.codecs.options import CodecOptions

NUMBER_CHARACTERS = re.compile(r"[\w.+-]")


def line_writer(source: CodecOptions) -> LineWriter:
    dialect, options = Dialect(source.options), source.options
    writes_nulls = bool(dialect.null_text) or source.conf.setting(settings.CSV_QUOTES_NULLS)
    quotes_all, empty = options.flag("quoteAll"), options.text("emptyValue", '""')
    if quotes_all and empty != '""':
        empty = f"{dialect.quote}{empty}{dialect.quote}"
    special = {dialect.quote or "\0", dialect.escape or "\0", "\n"}
    return LineWriter(
        delimiter=dialect.delimiter.encode(),
        quote=dialect.quote.encode(),
        comment=(dialect.comment or "#").encode(),
        null_text=dialect.null_text.encode() if writes_nulls else None,
        empty_text=empty.encode(),
        missing_text=(dialect.quote * 2 * quotes_all).encode(),
        replacements={character: _within_quotes(dialect, character).encode() for character in special},
        trims_start=options.flag("ignoreLeadingWhiteSpace", True),
        trims_end=options.flag("ignoreTrailingWhiteSpace", True),
        quotes_all=quotes_all,
        escapes_quotes=options.flag("escapeQuotes", True),
        numbers_are_plain=not (
            quotes_all or NUMBER_CHARACTERS.search(dialect.delimiter + dialect.quote + dialect.comment)
        ),
    )


def _within_quotes(dialect: Dialect, text: str) -> str:
    quote, escape = dialect.quote or "\0", dialect.escape or "\0"
    if dialect.escape_escape and escape != quote:
        text = text.replace(escape, dialect.escape_escape + escape)
    return text.replace("\n", dialect.options.text("lineSep", "\n")).replace(quote, escape + quote)
