"""Turns the paths that users write into lists of files, by Hadoop's rules."""

import datetime as dt
import fnmatch
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from pyspk.errors import PathError, PySparkException
from pyspk.files import objects, stores

MAX_ALTERNATIVES = 100_000  # that the braces of one pattern may stand for


class File(NamedTuple):
    url: str  # an absolute path on this machine, or a URL with a scheme
    size: int
    modified: float = 0  # in seconds since 1970, where it was asked for

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def qualified(self) -> str:
        return qualified(self.url)


class Version(NamedTuple):
    """Differs once a file is rewritten or replaced, even if its size and its time of modification are kept."""

    inode: int
    size: int
    changed_ns: int


class Entry(NamedTuple):
    file: File
    is_folder: bool


def absolute(path: str | os.PathLike[str], folder: str) -> str:
    """A path or URL in the form that `File.url` has. As in Hadoop, a URL is not percent-encoded."""
    path = os.fspath(path)
    if not path:
        raise PathError("a path is empty")
    if path.startswith("file:"):
        path, folder = re.sub(r"^file:(//(localhost)?(?=/))?", "", path), folder if is_local(folder) else os.getcwd()
    if re.match(r"[A-Za-z][\w+.-]*://", path):
        return path.rstrip("/")
    root = re.match(r"[^/]+//[^/]*|", folder)[0]  # type: ignore[index]
    return root + os.path.normpath(os.path.join(folder.removeprefix(root), path))


def is_local(url: str) -> bool:
    return url.startswith("/")


def local_version(url: str) -> Version | None:
    """None for a file that is missing, or not on this machine."""
    try:
        status = os.stat(url) if is_local(url) else None
    except OSError:
        return None
    return None if status is None else Version(status.st_ino, status.st_size, status.st_ctime_ns)


def qualified(url: str) -> str:
    return f"file:{url}" if is_local(url) else url


def file_system(url: str) -> tuple[Any, str]:
    """The fsspec file system that holds a URL, and the path within it."""
    return stores.reach(url)


def make_folder(url: str) -> None:
    """A store of objects needs none, and fsspec would make a bucket."""
    if stores.has_folders(url):
        system, path = file_system(url)
        system.makedirs(path, exist_ok=True)


def open_file(url: str, mode: str) -> IO[bytes]:
    if is_local(url):
        return open(url, mode)
    system, path = file_system(url)
    file: IO[bytes] = system.open(path, mode)
    return file


def list_files(paths: str, folder: str, *, recursive: bool = False, skip_folders: bool = False) -> list[File]:
    """The files that a comma-separated list of files, folders and patterns names."""
    files: list[File] = []
    for pattern in _split_outside_braces(paths):
        url = absolute(pattern, as_pattern(folder))
        if is_local(url) and as_pattern(url) == url and os.path.isfile(url) and not _is_hidden(url):
            files.append(File(url, os.path.getsize(url)))  # loading fsspec would take longer than many jobs do
            continue
        listing = _Listing(url, recursive, skip_folders)
        with _naming_errors(listing):
            files += listing.files()
    return files


def matching(pattern: str) -> list[Entry]:
    """The files and folders that an absolute pattern names, hidden ones too."""
    listing = _Listing(pattern)
    with _naming_errors(listing):
        return [listing.entry(each) for each in listing.matches()]


def entries_of(folder: str, is_hidden: Callable[[str], bool]) -> list[Entry]:
    listing = _Listing(as_pattern(folder))
    with _naming_errors(listing):
        return [listing.entry(each) for each in listing.contents(file_system(folder)[1], is_hidden)]


def name_matcher(pattern: str) -> Callable[[File], bool]:
    options = [_for_fsspec(option) for option in _expand_braces(pattern)]
    return lambda file: any(fnmatch.fnmatchcase(file.name, option) for option in options)


@contextmanager
def _naming_errors(listing: "_Listing") -> Iterator[None]:
    try:
        yield
    except PySparkException:
        raise
    except Exception as error:  # each store has its own classes
        raise PathError(f"cannot list {listing.shown}: {error}") from error


class _Listing:
    def __init__(self, pattern: str, recursive: bool = False, skip_folders: bool = False) -> None:
        self._system, self._pattern = file_system(pattern)
        self._prefix = pattern.removesuffix(self._pattern) if pattern.endswith(self._pattern) else None
        self._recursive, self._skip_folders = recursive, skip_folders
        self.shown = qualified(unescaped(pattern))

    def matches(self) -> list[dict[str, Any]]:
        found = {entry["name"]: entry for option in _expand_braces(self._pattern) for entry in self._match(option)}
        return [found[name] for name in sorted(found)]

    def contents(self, folder: str, is_hidden: Callable[[str], bool]) -> list[dict[str, Any]]:
        listed = objects.committed(self._system, lambda: self._system.ls(folder, detail=True))
        # Some tools mark a folder in a store of objects with an empty object of its name.
        listed = sorted(
            (each for each in listed if each["name"].rstrip("/") != folder.rstrip("/")), key=lambda each: each["name"]
        )
        return [
            self._followed(entry) for entry in listed if not is_hidden(entry["name"].rstrip("/").rpartition("/")[2])
        ]

    def entry(self, found: dict[str, Any]) -> Entry:
        modified = next(
            (found[key] for key in ("mtime", "LastModified", "created") if found.get(key)),
            found.get("modificationTime", 0) / 1000,
        )
        seconds = modified.timestamp() if isinstance(modified, dt.datetime) else modified
        return Entry(self._file(found)._replace(modified=seconds), found["type"] == "directory")

    def files(self) -> Iterator[File]:
        matches = self.matches()
        visible = [entry for entry in matches if not _is_hidden(entry["name"])]
        if not visible:
            hint = " (names that start with _ or . are hidden)" if matches else ""
            raise PathError(f"Input path does not exist: {self.shown}{hint}")
        for entry in visible:
            yield from self._files_in(entry) if entry["type"] == "directory" else [self._file(entry)]

    def _match(self, pattern: str) -> list[dict[str, Any]]:
        if re.search(r"[*?\[]", re.sub(r"\\.", "", pattern)):
            entries = self._system.glob(_for_fsspec(pattern), detail=True).values()
            return [self._followed(entry) for entry in entries]
        try:
            return [self._followed(self._system.info(unescaped(pattern)))]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _followed(self, entry: dict[str, Any]) -> dict[str, Any]:
        if entry.get("islink") and not _is_hidden(entry["name"]):
            return {**self._system.info(os.path.realpath(entry["name"])), "name": entry["name"]}
        return entry

    def _files_in(self, folder: dict[str, Any]) -> Iterator[File]:
        for entry in self.contents(folder["name"], _is_hidden):
            if entry["type"] != "directory":
                yield self._file(entry)
            elif self._recursive:
                yield from self._files_in(entry)
            elif not self._skip_folders:
                raise PathError(
                    f"{qualified(self._file(entry).url)} is a directory. Name its files with a pattern, "
                    "or set mapreduce.input.fileinputformat.input.dir.recursive in the Hadoop configuration."
                )

    def _file(self, entry: dict[str, Any]) -> File:
        url = self._system.unstrip_protocol(entry["name"]) if self._prefix is None else self._prefix + entry["name"]
        return File(url, entry["size"] or 0)


def _is_hidden(path: str) -> bool:
    return path.rstrip("/").rpartition("/")[2].startswith(("_", "."))


def as_pattern(path: str) -> str:
    """The pattern that matches just this path."""
    return re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", path)


def unescaped(pattern: str) -> str:
    return re.sub(r"\\(.)", r"\1", pattern)


def _for_fsspec(pattern: str) -> str:
    """Hadoop escapes with a backslash, negates a class with ^, and has no ** of its own."""

    def translate(match: re.Match[str]) -> str:
        if match[1]:
            return f"[{match[1]}]" if match[1] in "*?[" else match[1]
        return "[!" if match[0] == "[^" else "*"

    return re.sub(r"\\(.)|\[\^|\*+", translate, pattern)


def _split_outside_braces(text: str) -> list[str]:
    parts, depth = [""], 0
    for token in re.findall(r"\\.|.", text, re.DOTALL):
        depth += (token == "{") - (token == "}")
        if token == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def _expand_braces(pattern: str) -> list[str]:
    done, pending = [], [pattern]
    while pending:
        text = pending.pop()
        innermost = re.search(r"(?<!\\)\{((?:\\.|[^{}\\])*)\}", text)
        if innermost is None:
            done.append(text)
            continue
        options = _split_outside_braces(innermost[1])
        pending += [text[: innermost.start()] + option + text[innermost.end() :] for option in options]
        if len(done) + len(pending) > MAX_ALTERNATIVES:
            raise PathError(f"the pattern {pattern} stands for more than {MAX_ALTERNATIVES:,} paths")
    return done
