"""Writes a folder of part files so that it is whole or absent.

Tasks write attempts into a hidden folder. The driver picks one attempt for each partition, and the finished
folder takes the target's name in one rename, or trades places with the old target in one. Where files are added
to a folder that stays, each step is one rename, and a failure takes back the earlier steps.
A store without rename has its own way, in `objects`.
"""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Literal

from pyspk.errors import PathError, StoreError
from pyspk.files import objects, paths
from pyspk.files.codecs import Codec
from pyspk.files.stores import store_of
from pyspk.files.stores.base import FolderStore, ObjectStore, StoreOptions, path_of, qualified

RETRIED_BLOCK_SIZES = ("256m", "1g", "4g")


class Staging:
    """A context that removes whatever was not committed.

    A target that exists is refused if `how` is "new". With "merge" it keeps its other files.
    """

    def __init__(
        self, target: str, how: Literal["new", "replace", "merge"] = "new", options: StoreOptions = ()
    ) -> None:
        self._shown, self._how, self._options, self._holds_old_data = qualified(target), how, options, False
        self._target = os.path.realpath(target) if paths.is_local(target) and how != "new" else target
        self._store = store_of(target, options)
        # The target may be a mounted volume, or the only folder there that can be written.
        is_inside = isinstance(self._store, ObjectStore) or (
            how == "merge" and (found := self._store.status(self._target)) is not None and found.is_folder
        )
        if not is_inside and path_of(self._target) == "/":
            raise PathError(f"cannot write {self._shown}: it is the root of its file system")
        self.url = (
            f"{self._target if is_inside else self._target.rpartition('/')[0]}/{objects.STAGING}{uuid.uuid4().hex}"
        )
        self.output_url = f"{self.url}/output"

    def __enter__(self) -> "Staging":
        self._refuse_existing()
        if isinstance(self._store, FolderStore):
            with self._naming_errors():
                self._store.make_folder(self.output_url)
        return self

    def commit(self, parts: Mapping[str, str], mark_success: bool = True, replaced: Sequence[str] = ()) -> None:
        """Publish attempts under their final names. A merge drops what the `replaced` folders of the target held."""
        if isinstance(self._store, ObjectStore):
            self._copy_all(self._store, parts, mark_success, replaced)
        elif isinstance(self._store, FolderStore):
            with self._naming_errors():
                self._rename_all(self._store, parts, mark_success, replaced)

    def _copy_all(self, store: ObjectStore, parts: Mapping[str, str], mark: bool, replaced: Sequence[str]) -> None:
        with self._naming_errors():
            staged = {file.url.removeprefix(f"{self.url}/"): file for file in store.objects_under(self.url)}
            if lost := parts.keys() - staged.keys():
                raise PathError(f"the staged file {min(lost)} has been deleted")
        copies = {f"{self._target}/{name}": staged[attempt] for attempt, name in parts.items()}
        copies |= {
            self._target + key.removeprefix("output"): staged[key] for key in staged if key.startswith("output/")
        }
        folders = [self._target] if self._how == "replace" else [f"{self._target}/{name}" for name in replaced]
        try:
            objects.publish(store, objects.Change(self._target, copies, folders, self._how == "new", mark))
        except objects.AlreadyExists:
            raise self._already_exists() from None

    def _rename_all(self, store: FolderStore, parts: Mapping[str, str], mark: bool, replaced: Sequence[str]) -> None:
        folders = {*replaced, *(os.path.dirname(name) for name in parts.values())} - {""}
        store.each(store.make_folder, (f"{self.output_url}/{folder}" for folder in folders))
        store.each(lambda attempt: store.rename(f"{self.url}/{attempt}", f"{self.output_url}/{parts[attempt]}"), parts)
        if mark:
            store.create(f"{self.output_url}/{objects.SUCCESS}").close()
        self._refuse_existing()
        if self._how == "new" or not store.holds(self._target):
            store.rename(self.output_url, self._target)
        elif self._how == "replace":
            self._exchange(store, self.output_url, self._target)
        else:
            with ExitStack() as undo:
                self._merge(store, "", set(replaced), undo.callback)
                undo.pop_all()

    def _merge(self, store: FolderStore, folder: str, replaced: set[str], on_failure: Callable[..., object]) -> None:
        entries = store.children(f"{self.output_url}/{folder}".rstrip("/"))
        for entry in sorted(entries, key=lambda entry: (entry.file.name == objects.SUCCESS, entry.file.name)):
            name = os.path.join(folder, entry.file.name)
            new, old = f"{self.output_url}/{name}", f"{self._target}/{name}"
            if not store.holds(old):
                store.rename(new, old)
                on_failure(self._undo, store.rename, old, new)
            elif name in replaced and store.children(new):
                self._exchange(store, new, old)
                on_failure(self._undo, self._exchange, store, new, old)
            elif name in replaced:
                store.rename(old, f"{new}.old")
                on_failure(self._undo, store.rename, f"{new}.old", old)
            elif entry.is_folder:
                self._merge(store, name, replaced, on_failure)

    def _undo(self, step: Callable[..., None], *arguments: object) -> None:
        try:
            step(*arguments)
        except BaseException:
            self._holds_old_data = True
            raise

    def _exchange(self, store: FolderStore, new: str, old: str) -> None:
        if store.exchange(new, old):
            return
        aside, held_before = f"{new}.old", self._holds_old_data
        self._holds_old_data = True
        try:
            store.rename(old, aside)
            store.rename(new, old)
        except BaseException:
            if not store.holds(old):
                store.rename(aside, old)
            self._holds_old_data = held_before
            raise
        self._holds_old_data = held_before
        with suppress(PathError):  # only an undo needs the old data there
            store.rename(aside, new)

    def __exit__(self, *_: object) -> None:
        for _attempt in range(0 if self._holds_old_data else 2):  # a task being killed may add its file in between
            with suppress(PathError):
                if isinstance(self._store, ObjectStore):
                    self._store.each(self._store.delete, [file.url for file in self._store.objects_under(self.url)])
                elif isinstance(self._store, FolderStore):
                    self._store.remove(self.url)

    def _already_exists(self) -> PathError:
        return objects.AlreadyExists(f"FileAlreadyExistsException: Output directory {self._shown} already exists")

    def _refuse_existing(self) -> None:
        if self._how == "new" and paths.exists(self._target, self._options):
            raise self._already_exists()

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except objects.AlreadyExists:
            raise
        except (PathError, OSError) as error:
            outcome = "Nothing was changed."
            if self._holds_old_data:
                outcome = f"It is left half changed, and what it lacks of the old data is in {self.url}."
            elif isinstance(error, StoreError) and "is unknown" in str(error):
                outcome, self._holds_old_data = f"Any old data that it lacks is in {self.url}.", True
            raise StoreError(f"cannot write {self._shown}: {str(error).rstrip('.')}. {outcome}") from error


@contextmanager
def open_attempt(staging: str, attempt: str, codec: Codec | None, options: StoreOptions = ()) -> Iterator[IO[bytes]]:
    url = f"{staging}/{attempt}"
    try:
        with ExitStack() as stack:
            file = stack.enter_context(store_of(url, options).create(url))
            yield stack.enter_context(codec.open(file, "wb")) if codec else file
    except OSError as error:
        if paths.is_local(url) and error.errno and not error.filename:  # a full disk does not say where
            error.filename = url
        raise


def options_for_attempt(options: StoreOptions, attempt_number: int) -> StoreOptions:
    """In HDFS only a file's first block can go round a data node that has just died, so retries have larger ones."""
    return (*options, *(("dfs.blocksize", size) for size in RETRIED_BLOCK_SIZES[:attempt_number][-1:]))
