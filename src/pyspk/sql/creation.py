"""The plans of `createDataFrame`."""

import functools
import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from pyspk.api.rdd import RDD
from pyspk.errors import PySparkTypeError, PySparkValueError
from pyspk.sql import exchange, inference, logical, sources, values
from pyspk.sql import types as t
from pyspk.sql.analysis import selection
from pyspk.sql.ddl import parse_type
from pyspk.sql.expressions import attributes_of
from pyspk.sql.logical import Plan
from pyspk.sql.physical.batches import chunks
from pyspk.sql.state import State

SAMPLE_ROWS, PICKLE_BATCH = 100, 1024


def create(state: State, data: Any, schema: Any, ratio: float | None, verifies: bool) -> Plan:
    schema = parse_type(schema) if isinstance(schema, str) else schema
    if schema is not None and not isinstance(schema, t.DataType | list | tuple):
        raise PySparkTypeError(
            f"[NOT_EXPECTED_TYPE] a schema is a type, its DDL or a list of names, not a {type(schema).__name__}"
        )
    names = list(schema) if isinstance(schema, list | tuple) else []
    typed = schema if isinstance(schema, t.DataType) else None
    if "numpy" in sys.modules and isinstance(data, sys.modules["numpy"].ndarray):
        if data.ndim not in (1, 2):
            raise PySparkValueError("[INVALID_NDARRAY_DIMENSION] an array needs one or two dimensions")
        columns = [data] if data.ndim == 1 else list(data.T)
        data = pa.table(columns, ["value"] if len(columns) == 1 else [f"_{n + 1}" for n in range(len(columns))])
    if isinstance(data, pa.Table) or ("pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)):
        plan = _from_columns(
            state,
            data,
            typed if typed is None or isinstance(typed, t.StructType) else t.StructType().add("value", typed),
        )
    else:
        if typed is not None and not isinstance(typed, t.StructType):
            data = data.map(lambda value: (value,)) if isinstance(data, RDD) else [(value,) for value in data]
            typed = t.StructType().add("value", typed)
        plan = (
            _from_rdd(data, typed, names, ratio, verifies)
            if isinstance(data, RDD)
            else _from_rows(state, list(data), typed, names, verifies)
        )
    if len(names) > len(plan.output):
        raise PySparkValueError(f"[AXIS_LENGTH_MISMATCH] {len(names)} names were given for {len(plan.output)} columns")
    names += [a.name for a in plan.output[len(names) :]]
    return plan if names == [a.name for a in plan.output] else selection.aliased(plan, [], names)


def _from_columns(state: State, table: Any, schema: t.StructType | None) -> Plan:
    if not isinstance(table, pa.Table) and schema is None:
        columns = [(str(name), *exchange.inferred(series)) for name, series in table.items()]
        schema = t.StructType([t.StructField(name, data_type) for name, _, data_type in columns])
        arrays = [exchange.from_arrow(array, data_type, state.zone) for _, array, data_type in columns]
        batch = values.batch_of(arrays, len(table) if arrays else 0)
    elif not isinstance(table, pa.Table) and schema is not None:
        batch = exchange.from_pandas(table, schema, state.zone, by_name=False)
    else:
        schema = values.spark_schema(table.schema) if schema is None else schema
        batch = exchange.from_table(table, schema, state.zone, by_name=False)
    count = max(1, min(batch.num_rows, state.parallelism))
    return sources.local(schema, batch, [index * batch.num_rows // count for index in range(count + 1)])


def _from_rows(
    state: State, rows: Sequence[Any], schema: t.StructType | None, names: Sequence[str], verifies: bool
) -> Plan:
    verifies = verifies and schema is not None
    if schema is None:
        schema = inference.infer_schema(rows, names)
    # The partitions are those of `parallelize`, which seeded draws depend on.
    size = max(1, min(len(rows) // state.parallelism, PICKLE_BATCH))
    bounds = [
        min(len(rows), index * -(-len(rows) // size) // state.parallelism * size)
        for index in range(state.parallelism + 1)
    ]
    return sources.local(schema, inference.batch_of_rows(rows, schema, verifies), bounds, is_sized=False)


def _from_rdd(
    rdd: RDD[Any], schema: t.StructType | None, names: Sequence[str], ratio: float | None, verifies: bool
) -> Plan:
    verifies = verifies and schema is not None
    if schema is None and ratio is not None:
        sample = rdd.sample(False, ratio) if ratio < 0.99 else rdd
        schema = sample.map(functools.partial(inference.schema_of_row, names=names)).reduce(inference.merged)
    elif schema is None:
        first = rdd.take(SAMPLE_ROWS)
        schemas = itertools.accumulate((inference.schema_of_row(row, names) for row in first), inference.merged)
        schema = next(itertools.filterfalse(inference.is_undetermined, schemas), None) or inference.infer_schema(
            first, names
        )
    assert schema is not None
    batches = rdd.mapPartitions(functools.partial(_batches, schema, verifies))
    batches.getNumPartitions()  # its functions are captured now, as in PySpark
    return logical.ExistingRDD(made=attributes_of(schema), batches=batches._node)


def _batches(schema: t.StructType, verifies: bool, rows: Iterable[Any]) -> Iterator[Any]:
    return (inference.batch_of_rows(chunk, schema, verifies) for chunk in chunks(rows))
