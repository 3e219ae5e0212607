"""The connection to a metastore, over Thrift."""

import os
import re
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from pyspk import settings
from pyspk.errors import NotSupportedError, PySparkRuntimeError
from pyspk.files.stores.users import hadoop_user

try:
    import thriftpy2
    from thriftpy2 import rpc, transport
    from thriftpy2.thrift import TApplicationException, TException
except ImportError:
    raise ModuleNotFoundError(
        "A metastore needs pyspk's extra [hive]: pip install '.[hive]' in its checkout."
    ) from None

thrift = thriftpy2.load(os.path.join(os.path.dirname(__file__), "metastore.thrift"), "pyspk_metastore_thrift")
REFUSED = ("hive.metastore.sasl.enabled", "hive.metastore.use.SSL", "hive.metastore.thrift.compact.protocol.enabled")
DEFAULT_PORT = 9083


class Client:
    """Its calls raise `thrift.Missing` and `thrift.Taken` as they are, and any other failure as ours."""

    def __init__(self, conf: Mapping[str, str]) -> None:
        def is_on(key: str, default: bool = False) -> bool:
            return conf.get(key, str(default)).strip().lower() == "true"

        for key in filter(is_on, REFUSED):
            raise NotSupportedError(f"a metastore with {key}")
        self._uris = [each.strip() for each in conf["hive.metastore.uris"].split(",") if each.strip()]
        for uri in self._uris:
            if not re.fullmatch(r"thrift://[^/]+/?", uri):
                raise PySparkRuntimeError(f"hive.metastore.uris has {uri!r}, which is not like thrift://HOST:PORT")
        timeout = conf.get("hive.metastore.client.socket.timeout", "600").strip()
        self._milliseconds = int(1000 * settings.seconds(timeout + "s" * timeout.isdecimal()))
        self._is_framed = is_on("hive.metastore.thrift.framed.transport.enabled")
        self.user, self._names_user = hadoop_user(conf), is_on("hive.metastore.execute.setugi", default=True)
        self._lock, self._kept = threading.Lock(), None

    def _connect(self) -> Any:
        factory = transport.TFramedTransportFactory if self._is_framed else transport.TBufferedTransportFactory
        problems = []
        for uri in self._uris:
            address = urlsplit(uri)
            try:
                connection = rpc.make_client(
                    thrift.Metastore,
                    address.hostname,
                    address.port or DEFAULT_PORT,
                    trans_factory=factory(),
                    timeout=self._milliseconds,
                )
                if self._names_user:
                    connection.set_ugi(self.user, [])
                return connection
            except (OSError, TException) as error:
                problems.append(f"{uri}: {getattr(error, 'message', error)}")
        raise PySparkRuntimeError(f"cannot reach the metastore at {'; '.join(problems)}")

    def _call(self, connection: Any, method: str, *arguments: Any) -> Any:
        try:
            return getattr(connection, method)(*arguments)
        except (thrift.Refused, TApplicationException) as error:
            raise PySparkRuntimeError(f"The metastore refuses {method}: {error.message or error}") from None

    def ask(self, method: str, *arguments: Any) -> Any:
        """A question is repeated on a new connection, since a server drops those that are idle."""
        with self._lock:
            for is_last in (False, True):
                connection, self._kept = self._kept or self._connect(), None
                try:
                    answer = self._call(connection, method, *arguments)
                except thrift.Missing:
                    self._kept = connection
                    raise
                except (OSError, transport.TTransportException) as error:
                    connection.close()
                    if is_last:
                        raise PySparkRuntimeError(f"The metastore did not answer {method}: {error}") from None
                else:
                    self._kept = connection
                    return answer
        raise AssertionError

    def change(self, method: str, *arguments: Any) -> None:
        """It has a connection of its own, and is never repeated."""
        connection = self._connect()
        try:
            self._call(connection, method, *arguments)
        except (OSError, transport.TTransportException) as error:
            raise PySparkRuntimeError(
                f"The metastore did not answer {method}, so whether it was carried out is unknown: {error}"
            ) from None
        finally:
            connection.close()
