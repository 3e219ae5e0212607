"""This machine's own file systems."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO

from pyspk.files.stores.base import Entry, File, FolderStore, R, T, trying_to

RENAME_EXCHANGE = RENAME_SWAP = 2  # in Linux and in macOS
AT_FDCWD = -100
ABSENT = (FileNotFoundError, NotADirectoryError)


def _entry(path: str, status: os.stat_result) -> Entry:
    return Entry(File(path, status.st_size, status.st_mtime), stat.S_ISDIR(status.st_mode))


class LocalStore(FolderStore):
    def status(self, url: str) -> Entry | None:
        with trying_to("list", url), suppress(*ABSENT):
            return _entry(url, os.stat(url))
        return None

    def children(self, folder: str) -> list[Entry]:
        """A link that leads nowhere is listed as the file that it is, so that reading it fails."""
        found = []
        with trying_to("list", folder), suppress(*ABSENT), os.scandir(folder or "/") as listed:
            for each in listed:
                with suppress(FileNotFoundError):  # it has just gone
                    is_followed = not each.is_symlink() or os.path.exists(each.path)
                    found.append(_entry(each.path, each.stat(follow_symlinks=is_followed)))
        return found

    def open(self, file: File) -> IO[bytes]:
        with trying_to("read", file.url):
            return open(file.url, "rb")

    def create(self, url: str) -> IO[bytes]:
        return open(url, "wb")

    def each(self, request: Callable[[T], R], items: Iterable[T]) -> list[R]:
        return [*map(request, items)]

    def make_folder(self, url: str) -> None:
        with trying_to("make", url):
            os.makedirs(url or "/", exist_ok=True)

    def rename(self, source: str, target: str) -> None:
        with trying_to("move", source):
            os.rename(source, target)

    def remove(self, url: str) -> None:
        """Of a link, only the link goes."""
        import shutil

        with trying_to("delete", url):
            if os.path.isdir(url) and not os.path.islink(url):
                shutil.rmtree(url)
            elif self.holds(url):
                os.unlink(url)

    def holds(self, url: str) -> bool:
        with trying_to("list", url), suppress(*ABSENT):
            return bool(os.lstat(url))
        return False

    def exchange(self, first: str, second: str) -> bool:
        """NFS cannot."""
        import ctypes

        library, paths = ctypes.CDLL(None, use_errno=True), (os.fsencode(first), os.fsencode(second))
        if sys.platform == "darwin":
            result = library.renamex_np(*paths, RENAME_SWAP)
        elif hasattr(library, "renameat2"):
            result = library.renameat2(AT_FDCWD, paths[0], AT_FDCWD, paths[1], RENAME_EXCHANGE)
        else:
            return False
        if result and (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EXDEV):
            with trying_to("replace", second):
                raise OSError(code, os.strerror(code))
        return not result
