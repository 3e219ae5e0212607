"""Reads a range of one partition's offsets, which may have gaps."""

import contextlib
import itertools
import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from pyspk.errors import StoreError
from pyspk.sql import types as t
from pyspk.sql.codecs.options import Options
from pyspk.sql.datasources.kafka import clients, offsets
from pyspk.sql.datasources.kafka.offsets import Offsets
from pyspk.sql.types import values

HEADERS = t.ArrayType(t.StructType().add("key", t.STRING).add("value", t.BINARY))
COLUMNS = {"key": t.BINARY, "value": t.BINARY, "topic": t.STRING, "partition": t.INT, "offset": t.LONG}
COLUMNS |= {"timestamp": t.TIMESTAMP, "timestampType": t.INT}
BATCH_RECORDS, BATCH_BYTES = 1 << 15, 8 << 20


class Range(NamedTuple):
    topic: str
    partition: int
    start: int
    stop: int


def schema_for(options: Options) -> t.StructType:
    columns = {**COLUMNS, **({"headers": HEADERS} if options.flag("includeHeaders") else {})}
    return t.StructType([t.StructField(name, kind) for name, kind in columns.items()])


def ranges(options: Options, start: Offsets, end: Offsets) -> list[Range]:
    for key in start.keys() - end.keys():
        offsets.lost(options, f"The partition {key} is gone.")
    for key in (key for key in end if end[key] < start[key]):
        offsets.lost(options, f"The offset of {key} has gone back from {start[key]} to {end[key]}.")
    whole = [Range(*key, start[key], end[key]) for key in sorted(end) if start[key] < end[key]]
    total, least = sum(each.stop - each.start for each in whole), options.number("minPartitions", 0)
    found = []
    for each in whole:
        size = each.stop - each.start
        count = max(
            1,
            round(size / total * least) if least > len(whole) else 1,
            math.ceil(size / options.number("maxRecordsPerPartition", size)),
        )
        cuts = sorted({each.start + size * at // count for at in range(count + 1)})
        found += [each._replace(start=first, stop=last) for first, last in itertools.pairwise(cuts)]
    return found


def read(options: Options, columns: Sequence[int], part: Range) -> Iterator[Any]:
    names, of_connections = schema_for(options).names, clients.ConnectionErrors()
    settings = clients.settings_for(options, "consumer") | {"error_cb": of_connections}
    with of_connections.explaining():
        for messages in _messages(options, settings, part):
            yield values.batch_of([_column(names[at], messages, part) for at in columns], len(messages))


def _messages(options: Options, settings: dict[str, Any], part: Range) -> Iterator[list[Any]]:
    kafka, key, position, count = clients.library(), part[:2], part.start, 256
    patience = options.number("kafkaConsumer.pollTimeoutMs", 120_000) / 1000
    with contextlib.closing(kafka.Consumer(settings)) as consumer:
        consumer.assign([kafka.TopicPartition(*key, position)])
        heard = time.monotonic()
        while position < part.stop:
            polled = consumer.consume(min(count, part.stop - position), 0.05)
            errors = [*filter(kafka.Message.error, polled)]
            records = [each for each in polled if not each.error()] if errors else polled
            if records:
                position = records[-1].offset() + 1
                count = max(1, min(BATCH_RECORDS, 4 * count, BATCH_BYTES // (len(records[-1]) + 1)))
                if (
                    kept := records
                    if position <= part.stop
                    else [each for each in records if each.offset() < part.stop]
                ):
                    yield kept
            for message in errors if position < part.stop else ():
                position = _after_error(options, consumer, message, part, position)
            if polled:
                heard = time.monotonic()
            elif time.monotonic() - heard > patience:
                raise StoreError(
                    f"Kafka has sent nothing of {key} from the offset {position} for {patience:g} seconds."
                )


def _after_error(options: Options, consumer: Any, message: Any, part: Range, position: int) -> int:
    """Where the reading goes on. What is left before the end of a partition is the marks of transactions."""
    kafka, error = clients.library(), message.error()
    if error.code() == kafka.KafkaError._PARTITION_EOF:
        if message.offset() < part.stop:
            if consumer.get_watermark_offsets(kafka.TopicPartition(*part[:2]), offsets.WAIT_SECONDS)[1] >= part.stop:
                return position  # a new leader was still catching up
            offsets.lost(options, f"The partition {part[:2]} ends at {message.offset()}, before {part.stop}.")
        return part.stop
    if error.code() not in (kafka.KafkaError._AUTO_OFFSET_RESET, kafka.KafkaError.OFFSET_OUT_OF_RANGE):
        raise kafka.KafkaException(error)
    offsets.lost(options, f"The partition {part[:2]} no longer has the offset {position}.")
    low, _ = consumer.get_watermark_offsets(kafka.TopicPartition(*part[:2]), offsets.WAIT_SECONDS)
    if not position < low < part.stop:
        return part.stop
    consumer.assign([kafka.TopicPartition(*part[:2], low)])
    return int(low)


def _column(name: str, messages: Sequence[Any], part: Range) -> Any:
    message = clients.library().Message
    match name:
        case "key" | "value" | "offset":
            return pa.array([*map(getattr(message, name), messages)], values.arrow_type(COLUMNS[name]))
        case "topic" | "partition":
            return pa.repeat(pa.scalar(getattr(part, name), values.arrow_type(COLUMNS[name])), len(messages))
        case "timestamp":
            return pa.array([ms * 1000 for _, ms in map(message.timestamp, messages)], pa.timestamp("us"))
        case "timestampType":  # Java's numbers are one lower
            return pa.array([kind - 1 for kind, _ in map(message.timestamp, messages)], pa.int32())
    return pa.array([each.headers() or None for each in messages], values.arrow_type(HEADERS))
