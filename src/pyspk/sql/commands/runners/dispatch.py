"""Finds a command's runner, by the class in its first annotation."""

import functools
from typing import Any

from pyspk.sql import types as t
from pyspk.sql.analysis import local_relations
from pyspk.sql.logical.commands import Command
from pyspk.sql.logical.plans import Plan
from pyspk.sql.session.state import SessionState
from pyspk.sql.types import inference

KEYS_AND_VALUES = "key string not null, value string not null"


@functools.singledispatch
def execute(command: Command, state: SessionState) -> Plan | None:
    """Gives the rows of its result, if it has any."""
    raise AssertionError(f"nothing runs {type(command).__name__}")


runner = execute.register


def result(columns: str, rows: list[Any]) -> Plan:
    schema = t.DataType.fromDDL(columns)
    assert isinstance(schema, t.StructType)
    return local_relations.local(schema, inference.batch_of_rows(rows, schema, verifies=False))
