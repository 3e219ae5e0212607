"""The options `kafka.*`, which are those of Java's client, as librdkafka's. Each is translated or refused."""

import contextlib
import importlib
import logging
import re
from collections.abc import Iterator
from typing import Any

from pyspk.errors import IllegalArgumentException, NotSupportedError, StoreError
from pyspk.sql.codecs.options import Options

SAME = {
    *("bootstrap.servers", "client.id", "client.rack", "client.dns.lookup", "security.protocol", "sasl.mechanism"),
    *("ssl.key.password", "metadata.max.age.ms", "connections.max.idle.ms", "retry.backoff.ms"),
    *("reconnect.backoff.ms", "reconnect.backoff.max.ms"),
}
OF_CONSUMERS = {
    "group.id",
    "isolation.level",
    "fetch.min.bytes",
    "fetch.max.bytes",
    "max.partition.fetch.bytes",
    "check.crcs",
}
OF_PRODUCERS = {
    "acks",
    "retries",
    "linger.ms",
    "batch.size",
    "compression.type",
    "enable.idempotence",
    "delivery.timeout.ms",
}
OF_PRODUCERS |= {"max.in.flight.requests.per.connection"}
RENAMED = {"max.request.size": "message.max.bytes", "request.timeout.ms": "socket.timeout.ms"}
RENAMED |= {"ssl.truststore.certificates": "ssl.ca.pem", "ssl.keystore.key": "ssl.key.pem"}
RENAMED |= {"ssl.keystore.certificate.chain": "ssl.certificate.pem"}
TUNING = {
    *("max.poll.records", "max.poll.interval.ms", "session.timeout.ms", "heartbeat.interval.ms", "fetch.max.wait.ms"),
    *("buffer.memory", "max.block.ms", "receive.buffer.bytes", "send.buffer.bytes", "default.api.timeout.ms"),
}
SPARKS_OWN = {"auto.offset.reset", "enable.auto.commit", "interceptor.classes"}
SPARKS_OWN |= {f"{part}.{way}serializer" for part in ("key", "value") for way in ("", "de")}
# librdkafka's own defaults would skip lost offsets, commit, and read only committed records.
FOR_CONSUMERS: dict[str, Any] = {
    "auto.offset.reset": "error",
    "enable.auto.commit": "false",
    "isolation.level": "read_uncommitted",
}
FOR_CONSUMERS |= {"enable.partition.eof": "true", "check.crcs": "true", "group.id": "pyspk-kafka-source"}
FOR_CONSUMERS |= {"fetch.wait.max.ms": "10", "fetch.queue.backoff.ms": "5", "enable.auto.offset.store": "false"}
FOR_PRODUCERS: dict[str, Any] = {
    "partitioner": "murmur2_random",
    "delivery.timeout.ms": "120000",
    "delivery.report.only.error": True,
}
LOGIN = re.compile(r"\s*\S*\.(?:Plain|Scram)LoginModule\s+\w+\s+(.*);\s*", re.DOTALL)
LOGIN_OPTION = re.compile(r"""\s*(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s"';]+))\s*""")
# Its codes for SASL and TLS are also those of a connection that a restart has cut, so the text decides.
REFUSAL = re.compile(
    "SASL authentication error|Unsupported SASL mechanism|certificate verify failed"
    "|alert (bad certificate|certificate (required|unknown|expired)|unknown ca)"
)


def library() -> Any:
    try:
        return importlib.import_module("confluent_kafka")
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "Kafka needs pyspk's extra [kafka]: pip install '.[kafka]' in its checkout."
        ) from None


class ConnectionErrors:
    """A client's `error_cb`. librdkafka tells only it why a connection failed, while polled, and connects again."""

    def __init__(self) -> None:
        self._last = ""

    def __call__(self, error: Any) -> None:
        if REFUSAL.search(error.str()):  # which Java's client does not retry either
            raise StoreError(f"Kafka answered: {error.str()}")
        if error.code() != library().KafkaError._ALL_BROKERS_DOWN:
            self._last = f" The last error of a connection was: {error.str()}"

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except library().KafkaException as error:
            raise StoreError(f"Kafka answered: {error.args[0].str()}.{self._last}") from None


def settings_for(options: Options, role: str) -> dict[str, Any]:
    """Of a "consumer", a "producer" or an "admin"."""
    given = {key.removeprefix("kafka."): value for key, value in options.given.items() if key.startswith("kafka.")}
    if not given.get("bootstrap.servers"):
        raise IllegalArgumentException("Kafka needs the option kafka.bootstrap.servers.")
    own = {"consumer": OF_CONSUMERS, "producer": OF_PRODUCERS}.get(role, set())
    found: dict[str, Any] = {**{"consumer": FOR_CONSUMERS, "producer": FOR_PRODUCERS}.get(role, {}), **_security(given)}
    for key, value in given.items():
        if key in SPARKS_OWN:
            raise IllegalArgumentException(f"The option kafka.{key} is the engine's own to set.")
        if key in SAME or key in own or key in RENAMED:
            found[RENAMED.get(key, key)] = value
        elif key not in OF_CONSUMERS | OF_PRODUCERS | TUNING:
            raise NotSupportedError(f"the option kafka.{key}")
    if role == "producer" and found.get("acks", "all") in ("all", "-1") and found.get("retries") != "0":
        found.setdefault("enable.idempotence", "true")
    return found | {"logger": logging.getLogger("pyspk.kafka"), "log_level": 3}


def _security(given: dict[str, str]) -> dict[str, str]:
    """It takes the options that it translates."""
    found = {
        "ssl.endpoint.identification.algorithm": given.pop("ssl.endpoint.identification.algorithm", "https").lower()
        or "none"
    }
    if (text := given.pop("sasl.jaas.config", None)) is not None:
        login = LOGIN.fullmatch(text)
        pairs = {
            name: re.sub(r"\\(.)", r"\1", first) or second or third
            for name, first, second, third in LOGIN_OPTION.findall(login[1] if login else "")
        }
        if pairs.keys() != {"username", "password"}:
            raise NotSupportedError(
                "this kafka.sasl.jaas.config", "PLAIN and SCRAM work, with a username and a password."
            )
        found |= {f"sasl.{name}": value for name, value in pairs.items()}
    for store in ("truststore", "keystore"):
        kind, path = given.pop(f"ssl.{store}.type", "JKS").upper(), given.pop(f"ssl.{store}.location", None)
        password = given.pop(f"ssl.{store}.password", "")
        if path is None:
            continue
        if kind == "PEM":
            found |= dict.fromkeys(
                ["ssl.ca.location"] if store == "truststore" else ["ssl.key.location", "ssl.certificate.location"], path
            )
        elif (store, kind) == ("keystore", "PKCS12"):
            found |= {"ssl.keystore.location": path, "ssl.keystore.password": password}
        else:
            raise NotSupportedError(f"a kafka.ssl.{store}.location of the type {kind}", "Export it as PEM.")
    return found
