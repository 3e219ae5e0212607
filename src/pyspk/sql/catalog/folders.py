"""The folders that hold tables, on any file system."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence

from pyspk.errors import PathError, StoreError
from pyspk.files import objects, paths
from pyspk.files.commit import Staging, open_attempt
from pyspk.files.paths import File, is_local
from pyspk.files.stores import store_of
from pyspk.files.stores.base import FolderStore, ObjectStore, root_of

COPIED_BYTES = 8 << 20


def contains(folder: str, url: str) -> bool:
    """Whether a path is this folder or lies within it."""
    outer, inner = (os.path.realpath(each) if is_local(each) else each for each in (folder, url))
    return f"{inner}/".startswith(f"{outer.rstrip('/')}/")


def overlap(first: str, second: str) -> bool:
    return contains(first, second) or contains(second, first)


def is_empty(url: str) -> bool:
    """Or missing."""
    if isinstance(store := store_of(url), ObjectStore):
        if (found := store.status(url)) is None or not found.is_folder:
            return found is None
        return all(file.url == f"{url}/" for file in objects.under(store, url).files)
    return (found := store.status(url)) is None or (found.is_folder and not store.children(url))


def has_data_files(url: str) -> bool:
    return any(paths.files_under([url], lambda name: name.startswith(("_", ".")) and "=" not in name))


def make(url: str) -> None:
    paths.make_folder(url)


def remove(url: str) -> None:
    if isinstance(store := store_of(url), ObjectStore):
        objects.remove(store, url)
    elif isinstance(store, FolderStore):
        store.remove(url)


def clear(table: str, folders: Sequence[str]) -> None:
    """They stay, with no files. Under a table in a store of objects they are all emptied at once."""
    within = [folder for folder in folders if contains(table, folder)]
    if within and isinstance(store := store_of(table), ObjectStore):
        objects.publish(store, objects.Change(table, {}, within))
        folders = [folder for folder in folders if folder not in within]
    for folder in folders:
        if isinstance(store := store_of(folder), ObjectStore):
            objects.remove(store, folder)
        else:
            for entry in store.children(folder):
                remove(entry.file.url)


def remove_if_empty(url: str) -> None:
    if is_empty(url):
        remove(url)


@contextlib.contextmanager
def moving(source: str, target: str) -> Iterator[None]:
    """The files are at the target, which was missing or empty, while the catalog is told. If that fails they go back.

    A store of objects copies them, so the source is whole until the caller removes it.
    """
    if root_of(source) != root_of(target):
        raise PathError(f"cannot move {paths.qualified(source)} to another store, as {paths.qualified(target)}")
    remove_if_empty(target)
    make(target.rpartition("/")[0])
    with contextlib.ExitStack() as undo:
        if isinstance(store := store_of(source), ObjectStore):
            files = {target + file.url.removeprefix(source): file for file in objects.under(store, source).files}
            objects.publish(store, objects.Change(target, files, is_new=True))
            undo.callback(remove, target)
        elif isinstance(store, FolderStore) and store.holds(source):
            store.rename(source, target)
            undo.callback(store.rename, target, source)
        yield
        undo.pop_all()


def remove_left(url: str, outcome: str) -> None:
    """After the catalog has changed."""
    try:
        remove(url)
    except PathError as error:
        raise StoreError(f"{outcome}, but files are left in {paths.qualified(url)}: {error}") from error


def load(files: Sequence[File], names: Sequence[str], folder: str, replaces: bool) -> None:
    """Copy them all in under these names, or none."""
    with Staging(folder, "replace" if replaces else "merge") as staging:
        for number, file in enumerate(files):
            with paths.open_file(file) as source, open_attempt(staging.url, f"attempt-{number}", None) as sink:
                shutil.copyfileobj(source, sink, COPIED_BYTES)
        staging.commit({f"attempt-{number}": name for number, name in enumerate(names)}, mark_success=False)
