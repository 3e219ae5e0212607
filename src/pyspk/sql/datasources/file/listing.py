"""Finds the data files under a reader's paths, and the partition of each."""

import datetime as dt
import functools
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from pyspk import settings
from pyspk.errors import AnalysisException, IllegalArgumentException
from pyspk.files import paths
from pyspk.files.paths import File
from pyspk.sql.datasources.file import partitions
from pyspk.sql.datasources.file.format import Format
from pyspk.sql.logical.layout import Spec
from pyspk.sql.types import values


class Listing(NamedTuple):
    files: Sequence[File]
    specs: Sequence[Spec]  # of each file


def _is_hidden(ignored: re.Pattern[str] | None, name: str) -> bool:
    """Whatever the pattern says, partitions show, and checksums, summaries and unfinished copies do not."""
    if name.endswith("._COPYING_") or (name.startswith(".") and name.endswith(".crc")):
        return True
    if name.startswith("_") and "=" in name:
        return False
    return name.startswith(("_metadata", "_common_metadata")) or bool(ignored and ignored.search(name))


def _hiding(source: Format) -> Callable[[str], bool]:
    text = source.option("ignoredPathSegmentRegex", settings.IGNORED_NAMES)
    try:
        return functools.partial(_is_hidden, re.compile(text) if text else None)
    except re.error as error:
        raise IllegalArgumentException(f"ignoredPathSegmentRegex is {text!r}: {error}") from None


def _files_under(folder: str, is_hidden: Callable[[str], bool]) -> Iterator[File]:
    for entry in paths.entries_of(folder, is_hidden):
        yield from _files_under(entry.file.url, is_hidden) if entry.is_folder else [entry.file]


def _folder(file: File) -> str:
    return file.url.rpartition("/")[0]


def roots_of(patterns: Sequence[str], must_exist: bool) -> list[paths.Entry]:
    roots = []
    for pattern in patterns:
        if not (matches := paths.matching(pattern)) and must_exist:
            raise AnalysisException.of(
                "PATH_NOT_FOUND", f"Path does not exist: {paths.qualified(paths.unescaped(pattern))}."
            )
        roots += matches
    return roots


def list_data(roots: Sequence[paths.Entry], source: Format, registered: Collection[str] | None) -> Listing:
    """Folders within that are not partitions are left out, unless the option recursiveFileLookup is set."""
    is_hidden = _hiding(source)
    visible = [root for root in roots if root.is_folder or not is_hidden(root.file.name)]
    found = [
        (root, list(_files_under(root.file.url, is_hidden)) if root.is_folder else [root.file]) for root in visible
    ]
    files = [file for _, files in found for file in files]
    specs: dict[str, Spec] = {}
    if not source.options.flag("recursiveFileLookup"):
        is_lenient = source.flag("ignoreInvalidPartitionPaths", settings.IGNORE_INVALID_PARTITION_PATHS)
        specs = partitions.discover(dict.fromkeys(map(_folder, files)), _bases(roots, source), is_lenient)
        if specs:
            files = [file for file in dict.fromkeys(files) if _folder(file) in specs]
        else:
            files = [file for root, files in found for file in files if root.file.url in (file.url, _folder(file))]
    files = _filtered([file for file in files if registered is None or _folder(file) in registered], source)
    return Listing(files, [specs.get(_folder(file), {}) for file in files])


def _bases(roots: Sequence[paths.Entry], source: Format) -> set[str]:
    if (base := source.options.get("basePath")) is None:
        return {root.file.url if root.is_folder else _folder(root.file) for root in roots}
    for root in roots:
        if not f"{root.file.url}/".startswith(f"{base}/"):
            raise IllegalArgumentException(f"the option basePath is {base}, which does not hold {root.file.url}")
    return {base}


def _filtered(files: list[File], source: Format) -> list[File]:
    if (pattern := source.options.get("pathGlobFilter")) is not None:
        files = list(filter(paths.name_matcher(pattern), files))
    for option, sign in (("modifiedBefore", -1), ("modifiedAfter", 1)):
        if (text := source.options.get(option)) is not None:
            try:
                moment = dt.datetime.fromisoformat(text)
            except ValueError:
                raise AnalysisException(f"the option {option} is like 2024-01-31T13:00:00, not {text!r}") from None
            bound = moment.replace(tzinfo=moment.tzinfo or values.time_zone(source.conf.zone)).timestamp()
            files = [file for file in files if sign * (file.modified - bound) > 0]
    return files


def partition_folders(table: str, depth: int) -> dict[str, Spec]:
    """The partitions that a table's folder has, with or without files, by their paths within it."""
    is_hidden = functools.partial(_is_hidden, re.compile(settings.IGNORED_NAMES.default))
    found = [""] if paths.matching(paths.as_pattern(table)) else []
    for _ in range(depth):
        found = [
            os.path.join(parent, entry.file.name)
            for parent in found
            for entry in paths.entries_of(f"{table}/{parent}".rstrip("/"), is_hidden)
            if entry.is_folder and "=" in entry.file.name
        ]
    return {folder: partitions.spec_of(folder.split("/")) for folder in found if folder}
