"""Writes rows as records. A task ends only once the broker has acknowledged each."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from pyspk.errors import AnalysisException, SparkRuntimeException
from pyspk.runtime.workspace import Workspace
from pyspk.sql import types as t
from pyspk.sql.codecs.options import Options
from pyspk.sql.datasources.kafka import clients
from pyspk.sql.datasources.kafka.reading import HEADERS
from pyspk.sql.logical.builders import literal, null
from pyspk.sql.logical.expressions import Attribute, Expr
from pyspk.sql.logical.providers import TaskWriter, Write
from pyspk.sql.types import values

TYPES: dict[str, Sequence[t.DataType]] = {
    "topic": [t.STRING],
    "value": [t.BINARY, t.STRING],
    "key": [t.BINARY, t.STRING],
}
TYPES |= {"partition": [t.INT], "headers": [HEADERS]}
ANY_PARTITION = -1


class KafkaWrite(Write):
    def __init__(self, options: Options, columns: Sequence[Attribute]) -> None:
        self._settings, given = clients.settings_for(options, "producer"), dict[str, Expr]({a.name: a for a in columns})
        if topic := options.text("topic", "").strip():
            given["topic"] = literal(topic)
        for name, kinds in TYPES.items():
            if name in ("topic", "value") and name not in given:
                raise AnalysisException(
                    f"A write to Kafka needs the column `{name}`{', or the option' * (name == 'topic')}."
                )
            if name in given and given[name].type.simpleString() not in [kind.simpleString() for kind in kinds]:
                raise AnalysisException(f"For Kafka, the column `{name}` is {' or '.join(map(t.sql_name, kinds))}.")
        self._columns = [given.get(name) or null(kinds[0]) for name, kinds in TYPES.items()]

    def columns(self) -> Sequence[Expr]:
        return self._columns

    def task_writer(self) -> TaskWriter:
        return functools.partial(_produce, self._settings)

    def commit(self, messages: Sequence[Any]) -> None:
        """The records are there already."""

    def abort(self, messages: Sequence[Any]) -> None:
        """Records cannot be taken back."""


def _produce(settings: dict[str, Any], batches: Iterable[Any], partition: int, task: Workspace) -> None:
    kafka, errors = clients.library(), list[Any]()
    of_connections = clients.ConnectionErrors()
    callbacks = {"on_delivery": lambda error, _: errors.append(error), "error_cb": of_connections}
    with of_connections.explaining():
        producer = kafka.Producer(settings | callbacks)
        for batch in batches:
            if batch.column(0).null_count:
                raise SparkRuntimeException("A row for Kafka has a null topic.")
            for topic, value, key, number, headers in zip(*map(values.stored_values, batch.columns)):
                pairs = [(each["key"], each["value"]) for each in headers or ()]
                while not errors:
                    try:
                        producer.produce(topic, value, key, ANY_PARTITION if number is None else number, headers=pairs)
                        break
                    except BufferError:
                        producer.poll(0.01)
            producer.poll(0)
            if errors:
                break
        while not errors and producer.flush(0.1):  # a callback's exception does not end a wait
            pass
        if errors:
            producer.purge()
            raise kafka.KafkaException(errors[0])
