"""Draws rows as `show` does, and as a notebook's table."""

import functools
import html
import re
from collections.abc import Sequence
from typing import Any

from pyspk import settings
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql import types as t
from pyspk.sql.types import values

WIDE = re.compile(
    "[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6]"
)
ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"})
MIN_WIDTH = 3


def _width(text: str) -> int:
    """Java counts a character beyond 16 bits as two."""
    return len(text.encode("utf-16-le", "replace")) // 2 + len(WIDE.findall(text))


def _padded(text: str, width: int, to_right: bool = False) -> str:
    blanks = " " * (width - _width(text))
    return blanks + text if to_right else text + blanks


def _cut(text: str, limit: int) -> str:
    text = text.translate(ESCAPES)
    if limit <= 0 or len(text) <= limit:
        return text
    return text[:limit] if limit <= MIN_WIDTH else f"{text[: limit - MIN_WIDTH]}..."


def _cells(batch: Any, schema: t.StructType, conf: SQLConf, count: int, limit: int) -> Sequence[Sequence[str]]:
    """The columns' names, and then the rows."""
    tzinfo, shown = values.time_zone(conf.zone), batch.slice(0, count)
    text_of = functools.partial(
        values.as_text, zone=tzinfo, pretty=True, binary_style=conf.setting(settings.BINARY_OUTPUT_STYLE)
    )
    columns = [
        [_cut(text_of(value, field.dataType), limit) for value in values.stored_values(array)]
        for array, field in zip(shown.columns, schema)
    ]
    rows = list(zip(*columns)) if columns else [()] * shown.num_rows
    return [[name.translate(ESCAPES) for name in schema.names], *rows]


def _footer(batch: Any, count: int) -> str:
    rows = "row" if count == 1 else "rows"
    return f"only showing top {count} {rows}" if batch.num_rows > count else ""


def drawn(batch: Any, schema: t.StructType, conf: SQLConf, count: int, limit: int, vertical: bool) -> str:
    """The batch has one row more than `count` if the frame has."""
    names, *rows = _cells(batch, schema, conf, count, limit)
    if vertical and not rows:
        return "(0 rows)"
    return (_records(names, rows) if vertical else _table(names, rows, limit > 0)) + _footer(batch, count)


def as_html(batch: Any, schema: t.StructType, conf: SQLConf, count: int, limit: int) -> str:
    names, *rows = _cells(batch, schema, conf, count, limit)
    lines = ["<table border='1'>", _html_row("th", names), *(_html_row("td", row) for row in rows), "</table>"]
    return "".join(f"{line}\n" for line in [*lines, _footer(batch, count)] if line)


def _html_row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _table(names: Sequence[str], rows: Sequence[Sequence[str]], to_right: bool) -> str:
    widths = [max(MIN_WIDTH, *map(_width, column)) for column in zip(names, *rows)]
    rule = f"+{'+'.join('-' * width for width in widths)}+\n"
    header, *lines = (
        f"|{'|'.join(_padded(cell, width, to_right) for cell, width in zip(row, widths))}|\n" for row in (names, *rows)
    )
    return "".join([rule, header, rule, *lines, rule])


def _records(names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    left = max([MIN_WIDTH, *map(_width, names)])
    right = max([MIN_WIDTH, *(_width(cell) for row in rows for cell in row)])
    lines = []
    for number, row in enumerate(rows):
        lines.append(f"-RECORD {number}".ljust(left + right + 5, "-"))
        lines += [f" {_padded(name, left)} | {_padded(cell, right)} " for name, cell in zip(names, row)]
    return "".join(f"{line}\n" for line in lines)
