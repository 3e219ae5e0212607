"""Writes a folder of part files so that it is whole or absent.

Tasks write attempts into a hidden folder. The driver picks one attempt for each partition, and the finished
folder takes the target's name in one rename, or trades places with the old target in one. Where files are added
to a folder that stays, each step is one rename, and a failure takes back the earlier steps.
A store without rename has its own way, in `objects`.
"""

import ctypes
import errno
import os
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Literal

from pyspk.errors import PathError, PySparkException
from pyspk.files import objects, stores
from pyspk.files.codecs import Codec
from pyspk.files.paths import file_system, is_local, make_folder, open_file, qualified

PREFIX = ".pyspk-staging-"
RENAME_EXCHANGE = RENAME_SWAP = 2  # in Linux and in macOS
AT_FDCWD = -100


class Staging:
    """A context that removes whatever was not committed.

    A target that exists is refused if `how` is "new". With "merge" it keeps its other files.
    """

    def __init__(self, target: str, how: Literal["new", "replace", "merge"] = "new") -> None:
        self._shown, self._how, self._holds_old_data = qualified(target), how, False
        target = os.path.realpath(target) if is_local(target) and how != "new" else target
        self._system, self._target = file_system(target)
        self._is_local, self._has_folders = is_local(target), stores.has_folders(target)
        # The target may be a mounted volume, or the only folder there that can be written.
        with self._naming_errors():
            is_inside = not self._has_folders or (how == "merge" and self._system.isdir(self._target))
        name = f"{PREFIX}{uuid.uuid4().hex}"
        self._path, self.url = (
            f"{path if is_inside else path.rpartition('/')[0]}/{name}" for path in (self._target, target)
        )
        self._output, self.output_url = f"{self._path}/output", f"{self.url}/output"

    def __enter__(self) -> "Staging":
        with self._naming_errors():
            self._refuse_existing()
            make_folder(self.output_url)
        return self

    def commit(self, parts: Mapping[str, str], mark_success: bool = True, replaced: Sequence[str] = ()) -> None:
        """Publish attempts under their final names. A merge drops what the `replaced` folders of the target held."""
        with self._naming_errors():
            (self._rename_all if self._has_folders else self._copy_all)(parts, mark_success, replaced)

    def _copy_all(self, parts: Mapping[str, str], mark_success: bool, replaced: Sequence[str]) -> None:
        present = [path for path in self._system.find(self._target) if not path.startswith(f"{self._target}/{PREFIX}")]
        copies = {f"{self._path}/{attempt}": f"{self._target}/{name}" for attempt, name in parts.items()}
        copies |= {path: self._target + path.removeprefix(self._output) for path in self._system.find(self._output)}
        doomed = (self._target,) if self._how == "replace" else tuple(f"{self._target}/{name}/" for name in replaced)
        if self._how == "new" and present:
            self._refuse_existing()
        going = [path for path in present if path.startswith(doomed)]
        objects.publish(self._system, self._path, copies, going, f"{self._target}/_SUCCESS" if mark_success else None)

    def _rename_all(self, parts: Mapping[str, str], mark_success: bool, replaced: Sequence[str]) -> None:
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
            return
        self._system.mv(source, target, recursive=True)
        if self._system.exists(source):  # WebHDFS refuses in an answer that fsspec does not read
            raise OSError(f"{source} could not be renamed to {target}")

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
            with suppress(Exception):
                self._system.rm(self._path, recursive=True)

    def _refuse_existing(self) -> None:
        if self._how == "new" and self._system.lexists(self._target):
            raise PathError(f"FileAlreadyExistsException: Output directory {self._shown} already exists")

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except PySparkException:
            raise
        except Exception as error:  # each store has its own classes
            kept = f" The old data is in {self.url}." if self._holds_old_data else ""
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
        if not is_local(url):
            raise PathError(f"cannot write {url}: {error}") from error
        if error.errno and not error.filename:  # a full disk does not say where
            error.filename = url
        raise
