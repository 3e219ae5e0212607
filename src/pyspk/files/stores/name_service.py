"""What HDFS's two protocols share: the name nodes behind a URL, and waiting for one to take over."""

import abc
import time
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from pyspk.errors import PathError, StoreError, StoreOutageError
from pyspk.files.stores.base import FolderStore, R

RPC_PORT, HTTP_PORT, HTTPS_PORT = 8020, 9870, 9871
SIZES = {"k": 10, "m": 20, "g": 30, "t": 40}


class NameService:
    def __init__(self, authority: str, conf: Mapping[str, str]) -> None:
        self._conf = conf
        self.authority = authority or urlsplit(conf.get("fs.defaultFS", "")).netloc
        if not self.authority:
            raise ValueError("it names no host, and fs.defaultFS names none")
        listed = conf.get(f"dfs.ha.namenodes.{self.authority}", "")
        self.members = [each.strip() for each in listed.split(",") if each.strip()]

    @property
    def rpc_address(self) -> str:
        """Or the name of the service."""
        if self.members or urlsplit(f"//{self.authority}").port:
            return self.authority
        return self._conf.get(f"dfs.namenode.rpc-address.{self.authority}") or f"{self.authority}:{RPC_PORT}"

    @property
    def write_seconds(self) -> float:
        """For a data node to time out, and then for the others to take its place."""
        return 2 * int(self._conf.get("dfs.client.socket-timeout", 60_000)) / 1000

    def web_addresses(self, is_secure: bool, keeps_port: bool) -> list[str]:
        """Hadoop's settings may give a listener the host 0.0.0.0."""
        key, default = f"dfs.namenode.http{'s' * is_secure}-address", HTTPS_PORT if is_secure else HTTP_PORT
        if keeps_port and urlsplit(f"//{self.authority}").port:
            return [self.authority]
        found = []
        for ending in [f".{self.authority}.{member}" for member in self.members] or [f".{self.authority}"]:
            host = urlsplit("//" + self._conf.get(f"dfs.namenode.rpc-address{ending}", self.authority)).hostname
            listener = urlsplit("//" + self._conf.get(key + ending, self._conf.get(key, "")))
            found.append(f"{host}:{listener.port or default}")
        return found

    def patiently(self, request: Callable[[], R]) -> R:
        """While one name node takes over from another, neither answers."""
        attempts = int(self._conf.get("dfs.client.failover.max.attempts", 15)) if self.members else 0
        base = int(self._conf.get("dfs.client.failover.sleep.base.millis", 500))
        longest = int(self._conf.get("dfs.client.failover.sleep.max.millis", 15000))
        for attempt in range(attempts):
            try:
                return request()
            except StoreOutageError:
                time.sleep(min(longest, base << attempt) / 1000)
        return request()


class HadoopStore(FolderStore):
    def __init__(self, root: str, conf: Mapping[str, str]) -> None:
        self._root, self._service = root, NameService(root.partition("://")[2], conf)
        mask = conf.get("fs.permissions.umask-mode", "022").strip()
        if not mask.isdecimal():
            raise ValueError(f"fs.permissions.umask-mode is {mask!r}. Write it in octal, such as 027.")
        self._file_mode, self._folder_mode = 0o666 & ~int(mask, 8), 0o777 & ~int(mask, 8)
        self._replication = int(conf["dfs.replication"]) if "dfs.replication" in conf else None
        size = conf.get("dfs.blocksize", conf.get("dfs.block.size", "")).strip().lower()
        self._block_bytes = int(size.rstrip("".join(SIZES))) << SIZES.get(size[-1], 0) if size else None

    @abc.abstractmethod
    def _rename(self, source: str, target: str) -> None: ...

    def rename(self, source: str, target: str) -> None:
        """A request whose answer was lost may have been carried out, and then its repetition fails."""
        if target.partition("://")[2].partition("/")[0] not in ("", self._service.authority):
            raise PathError(f"cannot move {source} to another file system, as {target}")
        try:
            self._rename(source, target)
        except PathError as error:
            try:
                is_done = not self.holds(source) and self.holds(target)
            except PathError:
                raise StoreError(f"{error}. Whether it has moved to {target} is unknown.") from error
            if not is_done:
                raise
