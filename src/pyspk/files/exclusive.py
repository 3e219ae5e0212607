"""Small files that appear whole, and of which only one writer can make each."""

import contextlib
import os
import uuid
from collections.abc import Iterator

from pyspk.errors import NotSupportedError, PathError
from pyspk.files.stores.base import FolderStore, ObjectStore, Store, trying_to
from pyspk.files.stores.local import LocalStore


def require_support(store: Store, url: str) -> None:
    if isinstance(store, ObjectStore) and not store.has_conditional_put:
        raise NotSupportedError(f"a table's log at {url}", "Its store cannot write a file only if that is absent.")


@contextlib.contextmanager
def _drafted(store: FolderStore, url: str, data: bytes) -> Iterator[str]:
    folder, _, name = url.rpartition("/")
    draft = f"{folder}/.{name}.{uuid.uuid4().hex}.tmp"
    store.make_folder(folder)
    try:
        with trying_to("write", url), store.create(draft) as file:
            file.write(data)
            if isinstance(store, LocalStore):  # or a loss of power could leave it there, empty
                file.flush()
                os.fsync(file.fileno())
        yield draft
    finally:
        with contextlib.suppress(PathError):
            store.remove(draft)


def put_if_absent(store: Store, url: str, data: bytes) -> bool:
    """After False or an error the file may still be this call's, since a request can be repeated."""
    if isinstance(store, ObjectStore):
        return store.put_if_absent(url, data)
    assert isinstance(store, FolderStore)
    with _drafted(store, url, data) as draft, trying_to("write", url):
        try:
            os.link(draft, url) if isinstance(store, LocalStore) else store.rename(draft, url)
        except (FileExistsError, PathError):
            if not store.holds(url):
                raise
            return False
    return True


def replace(store: Store, url: str, data: bytes) -> None:
    """In HDFS it is missing for an instant."""
    if isinstance(store, ObjectStore):
        store.put(url, data)
    elif isinstance(store, FolderStore):
        with _drafted(store, url, data) as draft:
            if not isinstance(store, LocalStore):
                store.remove(url)
            store.rename(draft, url)
