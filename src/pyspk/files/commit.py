"""Writes a folder of part files so that it is whole or absent.

Tasks write attempts into a hidden folder. The driver picks one attempt for each partition, and the finished
folder takes the target's name in one rename, or trades places with the old target in one. Where files are added
to a folder that stays, each step is one rename, and a failure takes back the earlier steps.
"""

import ctypes
import errno
import os
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Literal

from pyspk.errors import PathError
from pyspk.files.codecs import Codec
from pyspk.files.paths import file_system, is_local, open_file, qualified

RENAME_EXCHANGE = RENAME_SWAP = 2  # in Linux and in macOS
AT_FDCWD = -100


class Staging:
    """A context that removes whatever was not committed.

    A target that exists is refused if `how` is "new". With "merge" it keeps its other files.
    """

    def __init__(self, target: str, how: Literal["new", "replace", "merge"] = "new") -> None:
        self._shown, self._how = qualified(target), how
        target = os.path.realpath(target) if is_local(target) and how != "new" else target
        self._system, self._target = file_system(target)
        self._is_local = is_local(target)
        # The target may be a mounted volume, or the only folder there that can be written.
        is_inside = how == "merge" and self._system.isdir(self._target)
        name = f".pyspk-staging-{uuid.uuid4().hex}"
        self._path, self.url = (
            f"{path if is_inside else path.rpartition('/')[0]}/{name}" for path in (self._target, target)
        )
        self._output, self.output_url = f"{self._path}/output", f"{self.url}/output"
        self._holds_old_data = False

    def __enter__(self) -> "Staging":
        self._refuse_existing()
        with self._naming_errors():
            self._system.makedirs(self._output, exist_ok=True)
        return self

    def commit(self, parts: Mapping[str, str], mark_success: bool = True, replaced: Sequence[str] = ()) -> None:
        """Publish attempts under their final names. A merge drops what the `replaced` folders of the target held."""
        with self._naming_errors():
            for folder in {*replaced, *(os.path.dirname(name) for name in parts.values())} - {""}:
                self._system.makedirs(f"{self._output}/{folder}", exist_ok=True)
            for attempt, name in parts.items():
                self._move(f"{self._path}/{attempt}", f"{self._output}/{name}")
            if mark_success:
                self._system.touch(f"{self._output}/_SUCCESS")
            self._refuse_existing()
            if self._how == "merge" and self._system.lexists(self._target):
                with ExitStack() as undo:
                    self._merge("", set(replaced), undo.callback)
                    undo.pop_all()
            elif self._system.lexists(self._target):
                self._exchange(self._output, self._target)
            else:
                self._move(self._output, self._target)

    def _merge(self, folder: str, replaced: set[str], on_failure: Callable[..., object]) -> None:
        entries = self._system.ls(f"{self._output}/{folder}", detail=True)
        for entry in sorted(entries, key=lambda entry: (entry["name"].endswith("/_SUCCESS"), entry["name"])):
            name = os.path.join(folder, os.path.basename(entry["name"].rstrip("/")))
            new, old = f"{self._output}/{name}", f"{self._target}/{name}"
            if not self._system.lexists(old):
                self._move(new, old)
                on_failure(self._move, old, new)
            elif name in replaced and self._system.ls(new):
                self._exchange(new, old)
                on_failure(self._exchange, new, old)
            elif name in replaced:
                self._move(old, f"{new}.old")
                on_failure(self._move, f"{new}.old", old)
            elif entry["type"] == "directory":
                self._merge(name, replaced, on_failure)

    def _move(self, source: str, target: str) -> None:
        if self._is_local:
            os.rename(source, target)
        else:
            self._system.mv(source, target, recursive=True)

    def _exchange(self, new: str, old: str) -> None:
        if self._is_local and _exchanged_at_once(new, old):
            return
        aside = f"{new}.old"
        self._holds_old_data = True
        try:
            self._move(old, aside)
            self._move(new, old)
        except BaseException:
            if not self._system.lexists(old):
                self._move(aside, old)
            self._holds_old_data = False
            raise
        self._holds_old_data = False
        self._move(aside, new)

    def __exit__(self, *_: object) -> None:
        for _attempt in range(0 if self._holds_old_data else 2):  # a task being killed may add its file in between
            with suppress(OSError):
                self._system.rm(self._path, recursive=True)

    def _refuse_existing(self) -> None:
        if self._how == "new" and self._system.lexists(self._target):
            raise PathError(f"FileAlreadyExistsException: Output directory {self._shown} already exists")

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            kept = f" The old data is in {self.url}." * self._holds_old_data
            raise PathError(f"cannot write {self._shown}: {error}{kept}") from error


def _exchanged_at_once(first: str, second: str) -> bool:
    """False where the system or the file system cannot, as NFS cannot."""
    library, paths = ctypes.CDLL(None, use_errno=True), (os.fsencode(first), os.fsencode(second))
    if sys.platform == "darwin":
        result = library.renamex_np(*paths, RENAME_SWAP)
    elif hasattr(library, "renameat2"):
        result = library.renameat2(AT_FDCWD, paths[0], AT_FDCWD, paths[1], RENAME_EXCHANGE)
    else:
        return False
    if result and (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EXDEV):
        raise OSError(code, os.strerror(code), second)
    return not result


@contextmanager
def open_attempt(staging: str, attempt: str, codec: Codec | None) -> Iterator[IO[bytes]]:
    url = f"{staging}/{attempt}"
    try:
        with ExitStack() as stack:
            file = stack.enter_context(open_file(url, "wb"))
            yield stack.enter_context(codec.open(file, "wb")) if codec else file
    except OSError as error:
        if error.errno and not error.filename:  # a full disk does not say where
            error.filename = url
        raise
