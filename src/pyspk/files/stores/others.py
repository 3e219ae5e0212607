"""Any other store that fsspec knows. It is taken to hold only objects.

Only calls on one path are used: fsspec's others take names for patterns, and errors for absence.
"""

import datetime as dt
import io
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any, cast

import fsspec

from pyspk.files.stores.base import Entry, File, ObjectStore, in_parallel, trying_to
from pyspk.files.stores.ranges import RangeReader
from pyspk.files.stores.uploads import Upload

TIME_KEYS = ("mtime", "LastModified", "last_modified", "updated", "created")
AZURE_SCHEMES = ("abfs", "abfss", "wasb", "wasbs")
AZURE_KEYS = {  # Hadoop's, and adlfs's
    "account.key": "account_key",
    "sas.fixed.token": "sas_token",
    "account.oauth2.client.id": "client_id",
    "account.oauth2.client.secret": "client_secret",
}
PART_BYTES = 8 << 20


def _azure_options(host: str, conf: Mapping[str, str]) -> dict[str, str]:
    def setting(name: str) -> str | None:
        return conf.get(f"fs.azure.{name}.{host}") or conf.get(f"fs.azure.{name}")

    found = {theirs: value for name, theirs in AZURE_KEYS.items() if (value := setting(name))}
    if endpoint := setting("account.oauth2.client.endpoint"):  # https://HOST/TENANT/oauth2/token
        found["tenant_id"] = endpoint.split("/")[3]
    return found | ({"account_name": host.partition(".")[0]} if host else {})


class FsspecStore(ObjectStore):
    def __init__(self, root: str, conf: Mapping[str, str]) -> None:
        scheme, _, authority = root.partition("://")
        self._root, options = root, dict[str, Any](use_listings_cache=False)
        self.has_conditional_put = scheme in (*AZURE_SCHEMES, "gs", "gcs")
        if scheme in AZURE_SCHEMES:
            self._base, _, host = authority.partition("@")
            self._system = fsspec.filesystem("abfs", **options, **_azure_options(host, conf))
        else:
            self._system, self._base = fsspec.url_to_fs(root if authority else f"{root}/", **options)

    def key(self, url: str) -> str:
        return str(self._base).rstrip("/") + url.removeprefix(self._root)

    def _entry(self, url: str, found: Mapping[str, Any]) -> Entry:
        time = next((found[key] for key in TIME_KEYS if found.get(key)), 0)
        time = dt.datetime.fromisoformat(time) if isinstance(time, str) else time
        seconds = time.timestamp() if isinstance(time, dt.datetime) else time
        is_folder = found["type"] == "directory"
        return Entry(File(url, 0) if is_folder else File(url, found["size"] or 0, seconds), is_folder)

    def status(self, url: str) -> Entry | None:
        with trying_to("look for", url), suppress(FileNotFoundError, NotADirectoryError):
            return self._entry(url, self._system.info(self.key(url)))
        return None

    def children(self, folder: str) -> list[Entry]:
        with trying_to("list", folder), suppress(FileNotFoundError, NotADirectoryError):
            named = {each["name"].rstrip("/"): each for each in self._system.ls(self.key(folder), detail=True)}
            named.pop(self.key(folder), None)  # a file, or a folder's mark
            return [self._entry(f"{folder}/{name.rpartition('/')[2]}", each) for name, each in named.items()]
        return []

    def objects_under(self, folder: str) -> list[File]:
        found, folders = list[File](), [folder]
        while folders:
            entries = [entry for listed in in_parallel(self.children, folders) for entry in listed]
            found += [entry.file for entry in entries if not entry.is_folder]
            folders = [entry.file.url for entry in entries if entry.is_folder]
        return found

    def get(self, url: str) -> bytes | None:
        with trying_to("read", url), suppress(FileNotFoundError):
            return bytes(self._system.cat_file(self.key(url)))
        return None

    def open(self, file: File) -> IO[bytes]:
        def fetch(start: int, stop: int) -> bytes:
            with trying_to("read", file.url):
                data = bytes(self._system.cat_file(self.key(file.url), start=start, end=stop))
            return data[start:stop] if len(data) == file.size else data  # a web server may ignore a range

        return cast(IO[bytes], RangeReader(file, fetch))

    def create(self, url: str) -> IO[bytes]:
        with trying_to("write", url):
            self._make_room(url)
            return cast(IO[bytes], _Stream(url, self._system.open(self.key(url), "wb")))

    def _make_room(self, url: str) -> None:
        """For the stores that have folders after all. fsspec's clients of clouds, which are its asynchronous ones,
        would make a bucket."""
        if not self._system.async_impl:
            self._system.makedirs(self.key(url).rpartition("/")[0], exist_ok=True)

    def put(self, url: str, data: bytes) -> None:
        with trying_to("write", url):
            self._make_room(url)
            self._system.pipe_file(self.key(url), data)

    def put_if_absent(self, url: str, data: bytes) -> bool:
        with trying_to("write", url), suppress(FileExistsError):
            self._make_room(url)
            self._system.pipe_file(self.key(url), data, mode="create")
            return True
        return False

    def copy(self, source: File, target: str) -> None:
        with trying_to("write", target):
            self._make_room(target)
            self._system.cp_file(self.key(source.url), self.key(target))

    def delete(self, url: str) -> None:
        with trying_to("delete", url), suppress(FileNotFoundError):
            self._system.rm_file(self.key(url))


class _Stream(Upload):
    def __init__(self, url: str, file: io.IOBase) -> None:
        super().__init__(PART_BYTES)
        self._url, self._file = url, file

    def _send(self, part: bytes, is_last: bool) -> None:
        with trying_to("write", self._url):
            self._file.write(part)
            if is_last:
                self._file.close()
