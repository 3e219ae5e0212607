"""Our own functions, as DuckDB calls them within a fragment."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa

from pyspk.errors import PySparkException
from pyspk.sql import types as t
from pyspk.sql.execution.duckdb.errors import set_aside
from pyspk.sql.types import values


class KernelCall(NamedTuple):
    function: Callable[..., Any]
    takes_arrays: bool
    takes: tuple[t.DataType, ...]
    gives: t.DataType
    is_barrier: bool = False  # DuckDB would copy the call into each filter on its result, unless it has side effects

    def compute(self, gives: Any, *arrays: Any) -> Any:
        if self.takes_arrays:
            result = self.function(*(_whole(array) for array in arrays))
            return values.retyped(result, gives)
        rows = zip(*(array.to_pylist() for array in arrays))
        return pa.array([None if None in row else self.function(*row) for row in rows], gives)


def _whole(chunked: Any) -> Any:
    return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()


def for_duckdb(name: str, kernel: KernelCall) -> Callable[..., Any]:
    gives = values.arrow_type(kernel.gives)

    def compute(*arrays: Any) -> Any:
        try:
            return kernel.compute(gives, *arrays)
        except PySparkException as error:
            raise RuntimeError(set_aside(name, error)) from None

    # DuckDB counts a function's parameters.
    parameters = [inspect.Parameter(f"a{n}", inspect.Parameter.POSITIONAL_ONLY) for n in range(len(kernel.takes))]
    vars(compute)["__signature__"] = inspect.Signature(parameters)
    return compute
