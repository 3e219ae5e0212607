"""Writes a folder of part files so that it is whole or absent.

Tasks write attempts into a hidden folder beside the target. The driver picks one attempt for each
partition, and the finished folder takes the target's name in one rename.
"""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from pyspk.errors import PathError
from pyspk.files.codecs import Codec
from pyspk.files.paths import file_system, open_file, qualified


class Staging:
    """A context that removes whatever was not committed."""

    def __init__(self, target: str) -> None:
        self._system, self._target = file_system(target)
        self._shown = qualified(target)
        name = f".pyspk-staging-{uuid.uuid4().hex}"
        self._path, self.url = (f"{path.rpartition('/')[0]}/{name}" for path in (self._target, target))

    def __enter__(self) -> "Staging":
        self._refuse_existing()
        with self._naming_errors():
            self._system.makedirs(f"{self._path}/output", exist_ok=True)
        return self

    def commit(self, parts: Mapping[str, str], mark_success: bool = True) -> None:
        """Publish attempts under their final names."""
        output = f"{self._path}/output"
        with self._naming_errors():
            for attempt, name in parts.items():
                self._system.mv(f"{self._path}/{attempt}", f"{output}/{name}")
            if mark_success:
                self._system.touch(f"{output}/_SUCCESS")
            self._refuse_existing()
            self._system.mv(output, self._target, recursive=True)

    def __exit__(self, *_: object) -> None:
        for _attempt in range(2):  # a task that is being killed may add its file in between
            with suppress(OSError):
                self._system.rm(self._path, recursive=True)

    def _refuse_existing(self) -> None:
        if self._system.lexists(self._target):
            raise PathError(f"FileAlreadyExistsException: Output directory {self._shown} already exists")

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PathError(f"cannot write {self._shown}: {error}") from error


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
