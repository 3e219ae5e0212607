"""Finds a project's scripts, notebooks and SQL files, and checks each in its own way."""

import ast
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pyspk.cli import scripts
from pyspk.cli.check import sql
from pyspk.cli.check.findings import Finding
from pyspk.cli.check.python import Checker

ENDINGS = (".py", ".ipynb", ".sql")
SKIPPED_FOLDERS = ("__pycache__", "node_modules", "site-packages")
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
SPARK_WORDS = re.compile(r"pyspark|\bspark\.|\bsc\.(?:parallelize|textFile|_j)|\.(?:read|write)Stream\b(?!\()")
MAGIC_LINE = re.compile(r"(?m)^([ \t]*)(?:(?:\w+ *= *)?(?:%[a-z]|!(?!=))(?:.*\\\n)*.*|[\w.]+\?\??$)")
CELL_MAGIC = re.compile(r"\s*%(%\w+|sql|md|scala|sh|r|python)\b.*")
FOREIGN_STATEMENT = re.compile(r"(?i)(?:commit|pragma|create\s+(?:unique|index|extension|sequence|trigger))\b")
PYTHON_MAGICS = ("capture", "pyspark", "python", "time", "timeit")
UNREADABLE = (OSError, SyntaxError, ValueError, RecursionError, MemoryError)


class Report(NamedTuple):
    place: str  # a file, or a cell of a notebook
    findings: list[Finding]
    trouble: str = ""  # why it could not be checked


def files_in(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if _is_the_projects(folder, name))
        paths = (os.path.join(folder, name) for name in sorted(names) if name.endswith(ENDINGS) and name[0] != ".")
        yield from filter(os.path.isfile, map(os.path.normpath, paths))


def _is_the_projects(parent: str, name: str) -> bool:
    is_environment = any(os.path.exists(os.path.join(parent, name, mark)) for mark in ENVIRONMENT_MARKS)
    return not (name.startswith(".") or name in SKIPPED_FOLDERS or is_environment)


def reports(path: str) -> list[Report]:
    try:
        if path.endswith(".ipynb"):
            return list(_in_notebook(path))
        return [_report(path, _in_sql_file(path) if path.endswith(".sql") else _in_module(path))]
    except UNREADABLE as error:
        return [Report(path, [], _trouble(error))]


def _report(place: str, findings: Iterable[Finding]) -> Report:
    return Report(place, sorted(set(findings)))


def _trouble(error: BaseException) -> str:
    match error:
        case SyntaxError(lineno=int(line)):
            return f"line {line} is not Python 3 ({error.msg.partition('. ')[0]})"
        case RecursionError() | MemoryError():
            return "it is nested too deeply"
        case OSError():
            return str(error.strerror)
        case json.JSONDecodeError():
            return f"it is not a notebook ({error})"
    return str(error)


def _parsed(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as those of "\d"
        return ast.parse(source)


def _in_module(path: str) -> list[Finding]:
    with open(path, "rb") as file:
        source = file.read()
    return Checker(bool(SPARK_WORDS.search(source.decode("latin-1")))).check(_parsed(source))


def _in_sql_file(path: str) -> Iterable[Finding]:
    script = scripts.read_text(path)
    if any(FOREIGN_STATEMENT.match(statement.text) for statement in scripts.statements(script)):
        raise ValueError("it seems to be for another database")
    return sql.in_script(script)


def _code_cells(notebook: Any) -> dict[int, str]:
    """By their places among all the cells, from 1."""
    try:
        return {
            n: "".join(cell["source"]) for n, cell in enumerate(notebook["cells"], 1) if cell["cell_type"] == "code"
        }
    except (KeyError, TypeError):
        raise ValueError("it is not a notebook of format 4") from None


def _in_notebook(path: str) -> Iterator[Report]:
    cells = _code_cells(json.loads(scripts.read_text(path)))
    checker = Checker(any(map(SPARK_WORDS.search, cells.values())))
    for number, source in cells.items():
        place = f"{path}:cell {number}"
        try:
            yield _report(place, _in_cell(source, checker))
        except UNREADABLE as error:
            yield Report(place, [], _trouble(error))


def _in_cell(source: str, checker: Checker) -> Iterable[Finding]:
    if magic := CELL_MAGIC.match(source):
        language, source = magic[1].lstrip("%"), _line_breaks(magic) + source[magic.end() :]
        if language in ("sql", "sparksql"):
            return sql.in_script(source)
        if language not in PYTHON_MAGICS:
            return []
    try:
        return checker.check(_parsed(source))
    except SyntaxError:
        return checker.check(_parsed(MAGIC_LINE.sub(lambda line: f"{line[1]}pass{_line_breaks(line)}", source)))


def _line_breaks(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")
