"""Turns the paths that users write into lists of files, by Hadoop's rules."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from pyspk.errors import PathError
from pyspk.files import globs, objects, stores
from pyspk.files.globs import as_pattern as as_pattern
from pyspk.files.globs import unescaped as unescaped
from pyspk.files.stores import store_of
from pyspk.files.stores.base import Entry as Entry
from pyspk.files.stores.base import File as File
from pyspk.files.stores.base import FolderStore, ObjectStore, Store, StoreOptions, path_of, root_of
from pyspk.files.stores.base import qualified as qualified


class Version(NamedTuple):
    """Differs once a file is rewritten or replaced, even if its size and its time of modification are kept."""

    inode: int
    size: int
    changed_ns: int


def absolute(path: str | os.PathLike[str], folder: str) -> str:
    """A path or URL in the form that `File.url` has. As in Hadoop, a URL is not percent-encoded."""
    path = os.fspath(path)
    if not path:
        raise PathError("a path is empty")
    if path.startswith("file:"):
        path, folder = re.sub(r"^file:(//(localhost)?(?=/))?", "", path), folder if is_local(folder) else os.getcwd()
    elif (scheme := stores.scheme_of(folder)) and re.match(rf"{re.escape(scheme)}:(///|/(?!/))", path):
        path = "/" + path.partition(":")[2].lstrip("/")  # it leaves the host to the default
    if re.match(r"[A-Za-z][\w+.-]*://", path):
        if stores.scheme_of(path) not in (*stores.HDFS_SCHEMES, *stores.WEBHDFS_SCHEMES):
            return path.rstrip("/")
        folder, path = path, path_of(path)
    root = root_of(folder)
    whole = os.path.normpath(os.path.join(path_of(folder), path))
    return root + re.sub("^//", "/", whole).rstrip("/") if root else whole


def unambiguous(url: str) -> str:
    """As a user would have to write it: where the default file system is another, this machine's needs its scheme."""
    return qualified(url) if stores.default_folder() else url


def is_local(url: str) -> bool:
    return url.startswith("/")


def local_version(url: str) -> Version | None:
    """None for a file that is missing, or not on this machine."""
    try:
        status = os.stat(url) if is_local(url) else None
    except OSError:
        return None
    return None if status is None else Version(status.st_ino, status.st_size, status.st_ctime_ns)


def exists(url: str, options: StoreOptions = ()) -> bool:
    """What a writer that has not committed has left does not count."""
    if isinstance(store := store_of(url, options), FolderStore):
        return store.holds(url)
    assert isinstance(store, ObjectStore)
    return (found := store.status(url)) is not None and (not found.is_folder or bool(objects.under(store, url).files))


def make_folder(url: str) -> None:
    if isinstance(store := store_of(url), FolderStore):
        store.make_folder(url)


def open_file(file: File) -> IO[bytes]:
    return store_of(file.url, file.options).open(file)


def create_file(url: str) -> IO[bytes]:
    return store_of(url).create(url)


# Listing


def _in_order(files: Iterable[File], options: StoreOptions) -> list[File]:
    found = sorted(files, key=lambda file: file.url.split("/"))
    return [file._replace(options=options) for file in found] if options else found


def children(folders: Sequence[str], options: StoreOptions = ()) -> list[Entry]:
    """Folder by folder, and in each by name."""
    by_store: defaultdict[Store, list[str]] = defaultdict(list)
    for folder in dict.fromkeys(folders):
        by_store[store_of(folder, options)].append(folder)
    found: defaultdict[str, list[Entry]] = defaultdict(list)
    for store, own in by_store.items():
        for entry in sorted(_committed_children(store, own)):
            found[entry.file.folder].append(
                entry._replace(file=entry.file._replace(options=options)) if options else entry
            )
    return [entry for folder in folders for entry in found[folder.removesuffix("/")]]


def _committed_children(store: Store, folders: Sequence[str]) -> list[Entry]:
    entries: list[Entry] = []

    def list_files() -> list[File]:
        entries[:] = [entry for listed in store.each(store.children, folders) for entry in listed]
        return [entry.file for entry in entries if not entry.is_folder]

    files = objects.snapshot(store, list_files).files if isinstance(store, ObjectStore) else list_files()
    return [*(Entry(file, False) for file in files), *(entry for entry in entries if entry.is_folder)]


def files_under(
    folders: Sequence[str], is_hidden: Callable[[str], bool], options: StoreOptions = ()
) -> list[list[File]]:
    """For each folder, at any depth, and with no hidden name on the way."""
    found: dict[str, list[File]] = {folder: [] for folder in folders}
    by_store: defaultdict[Store, list[str]] = defaultdict(list)
    for folder in found:
        by_store[store_of(folder, options)].append(folder)
    for store, own in by_store.items():
        for file in _objects(store, own) if isinstance(store, ObjectStore) else _walk(store, own, is_hidden):
            folder, _, name = file.url.rpartition("/")
            while name and not is_hidden(name):
                if (folder or "/") in found:
                    found[folder or "/"].append(file)
                folder, _, name = folder.rpartition("/")
    return [_in_order(dict.fromkeys(found[folder]), options) for folder in folders]


def _objects(store: ObjectStore, folders: Sequence[str]) -> list[File]:
    return objects.snapshot(store, lambda: (f for each in store.each(store.objects_under, folders) for f in each)).files


def _walk(store: Store, folders: Sequence[str], is_hidden: Callable[[str], bool]) -> Iterator[File]:
    while folders:
        entries = [entry for listed in store.each(store.children, folders) for entry in listed]
        yield from (entry.file for entry in entries if not entry.is_folder)
        folders = [entry.file.url for entry in entries if entry.is_folder and not is_hidden(entry.file.name)]


def matching(pattern: str, options: StoreOptions = ()) -> list[Entry]:
    """The files and folders that an absolute pattern names, hidden ones too."""
    found = {entry.file.url: entry for each in globs.expand_braces(pattern) for entry in _matching(each, options)}
    return [found[url] for url in sorted(found)]


def _matching(pattern: str, options: StoreOptions) -> list[Entry]:
    urls, entries = [unescaped(root_of(pattern))], None
    store = store_of(urls[0] or "/", options)
    for name in path_of(pattern).split("/")[1:]:
        if globs.has_wildcards(name):
            matches = globs.matcher(name)
            entries = [each for each in children([url or "/" for url in urls], options) if matches(each.file.name)]
            urls = [entry.file.url for entry in entries if entry.is_folder]
        else:
            urls, entries = [f"{url}/{unescaped(name)}" for url in urls], None
    if entries is not None:
        return entries
    found = store.each(store.status, (url.rstrip("/") or "/" for url in urls))
    return [entry._replace(file=entry.file._replace(options=options)) for entry in found if entry]


def list_files(
    paths: str, folder: str, *, recursive: bool = False, skip_folders: bool = False, options: StoreOptions = ()
) -> list[File]:
    """The files that a comma-separated list of files, folders and patterns names."""
    files: list[File] = []
    for pattern in globs.split_outside_braces(paths):
        matches = matching(url := absolute(pattern, as_pattern(folder)), options)
        if not (visible := [entry for entry in matches if not _is_hidden(entry.file.name)]):
            hint = " (names that start with _ or . are hidden)" if matches else ""
            raise PathError(f"Input path does not exist: {qualified(unescaped(url))}{hint}")
        folders = [entry.file.url for entry in visible if entry.is_folder]
        within = files_under(folders, _is_hidden, options) if recursive else _files_in(folders, skip_folders, options)
        by_folder = dict(zip(folders, within))
        if not any(within) and visible[0].is_folder and not any(exists(each.file.url, options) for each in visible):
            raise PathError(f"Input path does not exist: {qualified(unescaped(url))}")
        files += [file for entry in visible for file in by_folder.get(entry.file.url, [entry.file])]
    return files


def _files_in(folders: Sequence[str], skips_folders: bool, options: StoreOptions) -> list[list[File]]:
    found: dict[str, list[File]] = {folder: [] for folder in folders}
    for entry in children(folders, options):
        if _is_hidden(entry.file.name) or (entry.is_folder and skips_folders):
            continue
        if entry.is_folder:
            raise PathError(
                f"{entry.file.qualified} is a directory. Name its files with a pattern, "
                "or set mapreduce.input.fileinputformat.input.dir.recursive in the Hadoop configuration."
            )
        found[entry.file.folder or "/"].append(entry.file)
    return list(found.values())


def _is_hidden(name: str) -> bool:
    return name.startswith(("_", "."))
