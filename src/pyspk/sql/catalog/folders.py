"""The folders that hold tables, on any file system."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import Any

from pyspk.errors import PathError
from pyspk.files.paths import File, file_system, is_local, make_folder, qualified


@contextlib.contextmanager
def _reaching(url: str, action: str) -> Iterator[tuple[Any, str]]:
    try:
        yield file_system(url)
    except OSError as error:
        raise PathError(f"cannot {action} {qualified(url)}: {error}") from error


def contains(folder: str, url: str) -> bool:
    """Whether a path is this folder or lies within it."""
    outer, inner = (os.path.realpath(each) if is_local(each) else each for each in (folder, url))
    return f"{inner}/".startswith(f"{outer.rstrip('/')}/")


def overlap(first: str, second: str) -> bool:
    return contains(first, second) or contains(second, first)


def names_in(url: str) -> list[str]:
    with _reaching(url, "list") as (system, path):
        found = system.ls(path, detail=False) if system.exists(path) else []
    return sorted(name.rstrip("/").rpartition("/")[2] for name in found)


def data_files(url: str) -> list[str]:
    """At any depth, relative to the folder."""
    with _reaching(url, "list") as (system, path):
        found = [name.removeprefix(path).lstrip("/") for name in system.find(path)]
    return sorted(name for name in found if not name.rpartition("/")[2].startswith(("_", ".")))


def make(url: str) -> None:
    with _reaching(url, "make"):
        make_folder(url)


def remove(url: str) -> None:
    """Of a link, only the link goes."""
    with _reaching(url, "delete") as (system, path):
        if is_local(url) and os.path.islink(url):
            os.unlink(url)
        elif system.exists(path):
            system.rm(path, recursive=True)


def clear(url: str) -> None:
    for name in names_in(url):
        remove(f"{url}/{name}")


def remove_if_empty(url: str) -> None:
    if not names_in(url):
        remove(url)


def move(source: str, target: str) -> None:
    """The target is missing or empty."""
    remove_if_empty(target)
    make(target.rpartition("/")[0])
    with _reaching(source, "move") as (system, path):
        if system.exists(path):
            system.mv(path, file_system(target)[1], recursive=True)


def copy(file: File, target: str) -> None:
    with _reaching(file.url, "copy") as (system, path), system.open(path, "rb") as source:
        target_system, target_path = file_system(target)
        with target_system.open(target_path, "wb") as sink:
            shutil.copyfileobj(source, sink)
