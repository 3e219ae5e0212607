"""HDFS through its own protocol, which the package hdfs-native speaks."""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, cast

import hdfs_native

from pyspk.errors import MissingFileError, PathError
from pyspk.files.stores.base import Block, Entry, File, R, path_of
from pyspk.files.stores.hdfs_calls import call_once
from pyspk.files.stores.hdfs_upload import HdfsUpload
from pyspk.files.stores.name_service import HadoopStore
from pyspk.files.stores.ranges import RangeReader
from pyspk.files.stores.users import PRINCIPAL, keytab_here
from pyspk.files.stores.webhdfs import WebHdfsStore


class HdfsStore(HadoopStore):
    def __init__(self, root: str, conf: Mapping[str, str]) -> None:
        super().__init__(root, conf)
        login = {"kerberos_principal": conf.get(PRINCIPAL), "kerberos_keytab": keytab_here(conf)}
        url = root if root.startswith("viewfs:") else f"hdfs://{self._service.rpc_address}"
        self._client = call_once("reach", root, lambda: hdfs_native.Client(url, dict(conf), **login))
        self._conf, self._locates = conf, not root.startswith("viewfs:")

    def _call(self, action: str, url: str, request: Callable[[], R]) -> R:
        return self._service.patiently(lambda: call_once(action, url, request))

    def _entry(self, url: str, status: Any) -> Entry:
        return Entry(File(url, status.length, status.modification_time / 1000, status.blocksize or 0), status.isdir)

    def status(self, url: str) -> Entry | None:
        try:
            return self._entry(url, self._call("look for", url, lambda: self._client.get_file_info(path_of(url))))
        except MissingFileError:
            return None

    def children(self, folder: str) -> list[Entry]:
        try:
            listed = self._call("list", folder, lambda: list(self._client.list_status(path_of(folder))))
        except MissingFileError:
            return []
        others = (each for each in listed if each.path != path_of(folder))  # a file lists itself
        return [self._entry(f"{folder}/{each.path.rpartition('/')[2]}", each) for each in others]

    def open(self, file: File) -> IO[bytes]:
        reader = self._call("read", file.url, lambda: self._client.read(path_of(file.url)))

        def fetch(start: int, stop: int) -> bytes:
            size = min(stop, len(reader)) - start
            return (
                call_once("read", file.url, lambda: b"".join(reader.read_range_stream(start, size)))
                if size > 0
                else b""
            )

        return cast(IO[bytes], RangeReader(file, fetch))

    def create(self, url: str) -> IO[bytes]:
        options = hdfs_native.WriteOptions(self._block_bytes, self._replication, self._file_mode, True, False)
        return cast(IO[bytes], HdfsUpload(url, self._client, self._service, options))

    def make_folder(self, url: str) -> None:
        self._call("make", url, lambda: self._client.mkdirs(path_of(url), self._folder_mode, True))

    def _rename(self, source: str, target: str) -> None:
        self._call("move", source, lambda: self._client.rename(path_of(source), path_of(target)))

    def remove(self, url: str) -> None:
        if not self._call("delete", url, lambda: self._client.delete(path_of(url), True)) and self.holds(url):
            raise PathError(f"cannot delete {url}: the name node refuses")

    @functools.cached_property
    def _web(self) -> WebHdfsStore:
        return WebHdfsStore(self._root, {**self._conf, "dfs.client.failover.max.attempts": "0"})

    def blocks(self, file: File) -> Sequence[Block]:
        """hdfs-native does not tell them, and WebHDFS does."""
        try:
            return self._web.locate(file) if self._locates else ()
        except MissingFileError:
            return ()
        except (PathError, ImportError) as error:
            if self._locates:
                logging.getLogger("pyspk").warning("Tasks will run without regard to HDFS's blocks: %s", error)
            self._locates = False
            return ()
