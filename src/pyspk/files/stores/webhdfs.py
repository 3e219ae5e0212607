"""HDFS through its REST interface."""

import functools
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, cast
from urllib.parse import quote, urlsplit

import requests

from pyspk import settings
from pyspk.errors import MissingFileError, PathError, StoreError, StoreOutageError
from pyspk.files.stores.base import Block, Entry, File, path_of, trying_to
from pyspk.files.stores.name_service import HadoopStore
from pyspk.files.stores.ranges import RangeReader
from pyspk.files.stores.uploads import Upload
from pyspk.files.stores.users import hadoop_user, is_secure

PART_BYTES = 32 << 20
ATTEMPTS = 3  # the name node may choose another data node each time
OUTAGES = ("StandbyException", "RetriableException")


class WebHdfsStore(HadoopStore):
    def __init__(self, root: str, conf: Mapping[str, str]) -> None:
        super().__init__(root, conf)
        scheme = root.partition("://")[0].lower()
        has_tls = scheme == "swebhdfs" or (scheme == "hdfs" and conf.get("dfs.http.policy") == "HTTPS_ONLY")
        addresses = self._service.web_addresses(has_tls, keeps_port=scheme != "hdfs")
        self._servers = [f"http{'s' * has_tls}://{address}/webhdfs/v1" for address in addresses]
        self._session, self._identity = requests.Session(), {"user.name": hadoop_user(conf)}
        # A data node that cannot read a block falls silent in the middle of its answer.
        timeouts = (conf.get(f"dfs.webhdfs.socket.{kind}-timeout", "60s") for kind in ("connect", "read"))
        self._timeouts: Any = tuple(map(settings.seconds, timeouts))
        if is_secure(conf):
            from requests_kerberos import OPTIONAL, HTTPKerberosAuth

            self._session.auth, self._identity = HTTPKerberosAuth(OPTIONAL), {}

    def _request(self, action: str, url: str, method: str, address: str, **options: Any) -> requests.Response:
        """Only an answer that names Hadoop's exception means that a file is missing; a proxy may say 404 too."""
        try:
            response = self._session.request(method, address, timeout=self._timeouts, allow_redirects=False, **options)
        except requests.RequestException as error:  # its text would show a token in the address
            server = address.partition("/webhdfs/")[0]
            raise StoreOutageError(f"cannot {action} {url}: {type(error).__name__} at {server}") from None
        if response.status_code < 400:
            return response
        name, message = "", f"{response.status_code} {response.reason}"
        with suppress(ValueError, KeyError, TypeError):
            name, message = (remote := response.json()["RemoteException"])["exception"], remote["message"]
        is_outage = name in OUTAGES or response.status_code >= 500
        kind = MissingFileError if name == "FileNotFoundException" else StoreOutageError if is_outage else StoreError
        raise kind(f"cannot {action} {url}: {name} {message}")

    def _ask(self, action: str, url: str, method: str, operation: str, **fields: Any) -> requests.Response:
        """Of whichever name node is active."""

        def of_each() -> requests.Response:
            *first, last = servers = self._servers
            parameters = {"op": operation, **self._identity, **fields}
            for place, server in enumerate(first):
                with suppress(StoreOutageError):
                    return self._request(action, url, method, server + quote(path_of(url)), params=parameters)
                self._servers = [*servers[place + 1 :], *servers[: place + 1]]
            return self._request(action, url, method, last + quote(path_of(url)), params=parameters)

        return self._service.patiently(of_each)

    def _answer(self, action: str, url: str, method: str, operation: str, key: str, **fields: Any) -> Any:
        with trying_to(action, url):
            return self._ask(action, url, method, operation, **fields).json()[key]

    def _entry(self, url: str, status: Any) -> Entry:
        file = File(url, status["length"], status["modificationTime"] / 1000, status.get("blockSize", 0))
        return Entry(file, status["type"] == "DIRECTORY")

    def status(self, url: str) -> Entry | None:
        try:
            return self._entry(url, self._answer("look for", url, "GET", "GETFILESTATUS", "FileStatus"))
        except MissingFileError:
            return None

    def children(self, folder: str) -> list[Entry]:
        try:
            listed = self._answer("list", folder, "GET", "LISTSTATUS", "FileStatuses")["FileStatus"]
        except MissingFileError:
            return []
        return [self._entry(f"{folder}/{each['pathSuffix']}", each) for each in listed if each["pathSuffix"]]

    def _range(self, url: str, start: int, stop: int) -> bytes:
        def read() -> bytes:
            response = self._ask("read", url, "GET", "OPEN", offset=start, length=stop - start)
            if response.is_redirect:
                response = self._request("read", url, "GET", response.headers["Location"])
            if response.status_code != requests.codes.ok:
                raise StoreError(f"cannot read {url}: {response.status_code} {response.reason}")
            return bytes(response.content)

        for _ in range(ATTEMPTS - 1):
            with suppress(StoreOutageError):
                return read()
        return read()

    def open(self, file: File) -> IO[bytes]:
        return cast(IO[bytes], RangeReader(file, functools.partial(self._range, file.url)))

    def create(self, url: str) -> IO[bytes]:
        return cast(IO[bytes], _Appends(self, url))

    def write_first_part(self, url: str, data: bytes) -> None:
        """A data node that does not answer is left out of the next attempt."""
        fields = {"overwrite": "true", "permission": f"{self._file_mode:o}"}
        layout, failed_hosts = {"replication": self._replication, "blocksize": self._block_bytes}, list[str]()
        while True:
            excluded = ",".join(failed_hosts) or None
            address = self._data_node(url, "PUT", "CREATE", **fields, **layout, excludedatanodes=excluded)
            try:
                return self._send(url, "PUT", address, data)
            except StoreOutageError:
                if len(failed_hosts) + 1 == ATTEMPTS:
                    raise
            with trying_to("write", url):  # the name node knows its data nodes by their addresses
                failed_hosts.append(socket.gethostbyname(urlsplit(address).hostname or ""))

    def append_part(self, url: str, data: bytes) -> None:
        """It is tried once, since a second attempt could double the part."""
        self._send(url, "POST", self._data_node(url, "POST", "APPEND"), data)

    def _data_node(self, url: str, method: str, operation: str, **fields: Any) -> str:
        with trying_to("write", url):
            return str(self._ask("write", url, method, operation, **fields).headers["Location"])

    def _send(self, url: str, method: str, address: str, data: bytes) -> None:
        headers = {"Content-Type": "application/octet-stream"}
        response = self._request("write", url, method, address, data=data, headers=headers)
        if response.is_redirect:
            raise StoreError(f"cannot write {url}: {response.status_code} {response.reason}")

    def make_folder(self, url: str) -> None:
        if not self._answer("make", url, "PUT", "MKDIRS", "boolean", permission=f"{self._folder_mode:o}"):
            raise StoreError(f"cannot make {url}: the name node refuses")

    def _rename(self, source: str, target: str) -> None:
        """Without options, it would move a path into a folder that has the target's name."""
        fields = {"destination": path_of(target), "renameoptions": "NONE"}
        if (answer := self._ask("move", source, "PUT", "RENAME", **fields)).content:
            with trying_to("move", source):
                if not answer.json()["boolean"]:
                    raise StoreError(f"cannot move {source} to {target}: the name node refuses")

    def remove(self, url: str) -> None:
        if not self._answer("delete", url, "DELETE", "DELETE", "boolean", recursive="true") and self.holds(url):
            raise StoreError(f"cannot delete {url}: the name node refuses")

    def locate(self, file: File) -> list[Block]:
        found = self._answer("locate", file.url, "GET", "GETFILEBLOCKLOCATIONS", "BlockLocations")["BlockLocation"]
        return [
            Block(
                each["offset"],
                each["offset"] + each["length"],
                [*dict.fromkeys([*each["hosts"], *(name.rpartition(":")[0] for name in each["names"])])],
            )
            for each in found
        ]

    def blocks(self, file: File) -> Sequence[Block]:
        try:
            return self.locate(file)
        except PathError:
            return ()


class _Appends(Upload):
    def __init__(self, store: WebHdfsStore, url: str) -> None:
        super().__init__(PART_BYTES)
        self._store, self._url, self._is_first = store, url, True

    def _send(self, part: bytes, is_last: bool) -> None:
        write = self._store.write_first_part if self._is_first else self._store.append_part
        write(self._url, part)
        self._is_first = False
