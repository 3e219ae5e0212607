"""The partitions that the options choose, and their offsets in the broker."""

import contextlib
import importlib
import json
import re
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from pyspk.errors import IllegalArgumentException, SparkRuntimeException
from pyspk.sql.codecs.options import Options
from pyspk.sql.datasources.kafka import clients

Partition = tuple[str, int]
Offsets = dict[Partition, int]
EARLIEST, LATEST = -2, -1
FIRST_WAIT_SECONDS, WAIT_SECONDS = 2, 20
T = TypeVar("T")
STRATEGIES = ("assign", "subscribe", "subscribePattern")


def from_json(value: Mapping[str, Mapping[str, int]]) -> Offsets:
    return {(topic, int(number)): int(offset) for topic, parts in value.items() for number, offset in parts.items()}


def as_json(offsets: Offsets) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for (topic, number), offset in sorted(offsets.items()):
        found.setdefault(topic, {})[str(number)] = offset
    return found


def _given(options: Options, name: str) -> Offsets:
    try:
        if name == "assign":
            return {
                (topic, int(n)): 0 for topic, numbers in json.loads(options.text(name, "")).items() for n in numbers
            }
        return from_json(json.loads(options.text(name, "")))
    except (ValueError, TypeError, AttributeError):
        raise IllegalArgumentException(
            f"The option {name} is not JSON by topic and partition: {options.get(name)!r}."
        ) from None


def check(options: Options, is_stream: bool) -> None:
    if sum(options.get(name) is not None for name in STRATEGIES) != 1 or not (options.get(*STRATEGIES) or "").strip(
        ", "
    ):
        raise IllegalArgumentException(f"Kafka needs exactly one of the options {', '.join(STRATEGIES)}.")
    clients.settings_for(options, "consumer")
    if is_stream and options.get("endingOffsets", "endingTimestamp", "endingOffsetsByTimestamp"):
        raise IllegalArgumentException("A stream has no ending offsets.")
    for name, word, number in (("startingOffsets", "latest", LATEST), ("endingOffsets", "earliest", EARLIEST)):
        text = options.text(name, "").strip().lower()
        listed = _given(options, name) if text not in ("", "earliest", "latest") else {}
        if not is_stream and (text == word or number in listed.values()):
            raise IllegalArgumentException(f"The {name} of a batch query cannot be the {word}.")


def lost(options: Options, what: str) -> None:
    if options.flag("failOnDataLoss", True):
        raise SparkRuntimeException.of(
            "KAFKA_DATA_LOSS",
            f"{what} Records may have been lost. With failOnDataLoss=false the query goes on without them.",
        )


class Broker:
    def __init__(self, options: Options) -> None:
        self._options, self._kafka = options, clients.library()
        self._admin_module: Any = importlib.import_module("confluent_kafka.admin")
        self._errors = clients.ConnectionErrors()
        own = {"allow.auto.create.topics": "false", "error_cb": self._errors}
        with self._errors.explaining():
            self._admin = self._admin_module.AdminClient(clients.settings_for(options, "admin") | own)

    def _retried(self, ask: Callable[[], T]) -> T:
        """Just after a restart or an election, a broker refuses for a moment."""
        for _ in range(int(self._options.number("fetchOffset.numRetries", 3))):
            with contextlib.suppress(self._kafka.KafkaException):
                return ask()
            self._admin.poll(0)
            time.sleep(self._options.number("fetchOffset.retryIntervalMs", 1000) / 1000)
        with self._errors.explaining():
            return ask()

    def _topics(self, only: str | None = None) -> Any:
        """The first wait is short, since a refused login shows only when the client is polled."""
        with contextlib.suppress(self._kafka.KafkaException):
            return self._admin.list_topics(only, FIRST_WAIT_SECONDS).topics
        self._admin.poll(0)
        return self._admin.list_topics(only, WAIT_SECONDS).topics

    def _numbers(self, topic: str) -> list[int]:
        if (found := self._topics(topic)[topic]).error:
            raise self._kafka.KafkaException(
                self._kafka.KafkaError(found.error.code(), f"{topic}: {found.error.str()}")
            )
        return [*found.partitions]

    def partitions(self) -> list[Partition]:
        if self._options.get("assign") is not None:
            return [*_given(self._options, "assign")]
        names = [name.strip() for name in self._options.text("subscribe", "").split(",") if name.strip()]
        if (pattern := self._options.get("subscribePattern")) is not None:
            topics = self._retried(self._topics)
            names = [name for name in topics if re.search(pattern, name) and not name.startswith("__")]
        return self._retried(lambda: sorted({(name, number) for name in names for number in self._numbers(name)}))

    def _looked_up(self, wanted: Offsets) -> Offsets:
        """Each is `EARLIEST`, `LATEST` or a time. A time after all the records gives `LATEST`."""
        spec, levels = self._admin_module.OffsetSpec, self._kafka.IsolationLevel
        ends = {EARLIEST: spec.earliest(), LATEST: spec.latest()}
        asked = {self._kafka.TopicPartition(*key): ends.get(n) or spec.for_timestamp(n) for key, n in wanted.items()}
        level = levels[self._options.text("kafka.isolation.level", "read_uncommitted").upper()]

        def ask() -> Offsets:
            answers = self._admin.list_offsets(asked, isolation_level=level, request_timeout=WAIT_SECONDS)
            return {(key.topic, key.partition): answer.result().offset for key, answer in answers.items()}

        return self._retried(ask) if asked else {}

    def ends(self, partitions: Iterable[Partition], which: int) -> Offsets:
        return self._looked_up(dict.fromkeys(partitions, which))

    def chosen(self, side: str, default: int) -> Offsets:
        """By the options that start with `side`, which is "starting" or "ending"."""
        options, partitions = self._options, self.partitions()
        text = options.text(f"{side}Offsets", "").strip().lower()
        if (moment := options.get(f"{side}Timestamp")) or options.get(f"{side}OffsetsByTimestamp"):
            times = dict.fromkeys(partitions, int(moment)) if moment else _given(options, f"{side}OffsetsByTimestamp")
            wanted = self._looked_up(times)
            is_strict = (
                side == "starting" and options.text("startingOffsetsByTimestampStrategy", "error").lower() != "latest"
            )
            if is_strict and LATEST in wanted.values():
                raise IllegalArgumentException("A partition has no record from the starting timestamp on.")
        elif text in ("", "earliest", "latest"):
            wanted = dict.fromkeys(partitions, {"": default, "earliest": EARLIEST, "latest": LATEST}[text])
        else:
            wanted = _given(options, f"{side}Offsets")
        if wanted.keys() != {*partitions}:
            raise IllegalArgumentException(f"The {side} offsets have to name exactly the partitions {partitions}.")
        return wanted | self._looked_up({key: n for key, n in wanted.items() if n < 0})
