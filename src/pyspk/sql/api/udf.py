"""Users' Python functions as column expressions."""

import copy
import functools
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, overload

from pyspk import settings
from pyspk.errors import NotSupportedError, PySparkTypeError
from pyspk.sql import types as t
from pyspk.sql.api.column import Column, column_node
from pyspk.sql.execution.python.user_functions import Kind, UserFunction
from pyspk.sql.logical import syntax
from pyspk.sql.types.ddl import as_type

if TYPE_CHECKING:
    from pyspk.sql.api.session import SparkSession

ARROW_HINT = re.compile(r"\b(?:pa|pyarrow(?:\.lib)?)\.\w*Array\b")


class PandasUDFType:
    """The kinds of `pandas_udf`, for a function whose type hints do not tell its kind."""

    SCALAR, GROUPED_MAP, GROUPED_AGG, SCALAR_ITER = Kind.SERIES, Kind.GROUPS, Kind.AGGREGATE, Kind.SERIES_ITERATOR
    GROUPED_AGG_ITER = Kind.AGGREGATE_ITERATOR


class ArrowUDFType:
    """The kinds of `arrow_udf`, for a function whose type hints do not tell its kind."""

    SCALAR, SCALAR_ITER, GROUPED_AGG = Kind.ARRAYS, Kind.ARRAY_ITERATOR, Kind.ARRAY_AGGREGATE
    GROUPED_AGG_ITER = Kind.ARRAY_AGGREGATE_ITERATOR


class UserDefinedFunction:
    """A Python function as `udf` wraps it. Calling it with Columns or columns' names gives a Column."""

    def __init__(
        self,
        func: Callable[..., Any],
        returnType: t.DataType | str = t.STRING,
        name: str | None = None,
        evalType: int = Kind.STRICT,
        deterministic: bool = True,
    ) -> None:
        if not callable(func):
            raise PySparkTypeError.of("NOT_EXPECTED_TYPE", f"a UDF needs a function, not a {type(func).__name__}")
        functools.update_wrapper(self, func, updated=())
        self.func, self.returnType, self.evalType, self.deterministic = (
            func,
            as_type(returnType),
            evalType,
            deterministic,
        )
        self.__name__ = name or getattr(func, "__name__", type(func).__name__)
        self._captured: UserFunction | None = None

    def _capture(self) -> UserFunction:
        """The function's variables are taken at its first use, as in PySpark."""
        if self._captured is None:
            self._captured = UserFunction(self.__name__, self.func, self.returnType, Kind(self.evalType))
        if self.deterministic:
            return self._captured
        varying = copy.copy(self._captured)  # so that two calls are not merged
        varying.is_deterministic = False
        return varying

    def __call__(self, *args: Any, **kwargs: Any) -> Column:
        named = [syntax.Keyword(name, column_node(value)) for name, value in kwargs.items()]
        return Column(syntax.UserCall(self._capture(), [*map(column_node, args), *named]))

    def asNondeterministic(self) -> "UserDefinedFunction":
        """Marks the function as one whose results vary, so that two calls of it are never merged."""
        self.deterministic = False
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_captured": None}


Decorator = Callable[[Callable[..., Any]], UserDefinedFunction]


def coerces_by_default(setting: settings.Setting[bool]) -> bool:
    """As in PySpark, a function that is defined before there is a session does not, whatever the setting."""
    from pyspk.sql.api.session import SparkSession

    session = SparkSession._instantiatedSession
    return session is not None and bool(session._state.setting(setting))


@overload
def udf(
    f: Callable[..., Any], returnType: t.DataType | str = ..., *, useArrow: bool | None = None
) -> UserDefinedFunction: ...


@overload
def udf(
    f: t.DataType | str | None = None, returnType: t.DataType | str = ..., *, useArrow: bool | None = None
) -> Decorator: ...


def udf(f: Any = None, returnType: t.DataType | str = t.STRING, *, useArrow: bool | None = None) -> Any:
    """Makes a Python function callable on columns, a row at a time. It works as a decorator too.

    Null arrives as None. The result is text unless `returnType` says otherwise.
    """
    if f is None or isinstance(f, str | t.DataType):
        return functools.partial(udf, returnType=returnType if f is None else f, useArrow=useArrow)
    hints = " ".join(map(str, getattr(f, "__annotations__", {}).values()))
    if useArrow is None and ("Series" in hints or ARROW_HINT.search(hints)):
        kind = _hinted_kind(f, PandasUDFType if "Series" in hints else ArrowUDFType)
    else:
        coerces = coerces_by_default(settings.ARROW_UDF) if useArrow is None else useArrow
        kind = Kind.COERCED if coerces else Kind.STRICT
    return UserDefinedFunction(f, returnType, evalType=kind)


def _hinted_kind(function: Callable[..., Any], family: type[PandasUDFType | ArrowUDFType]) -> Kind:
    hints = getattr(function, "__annotations__", {})
    gives = str(hints.get("return", "Series"))
    if "Iterator" in gives:
        return family.SCALAR_ITER
    if "Series" in gives or "DataFrame" in gives or ARROW_HINT.search(gives):
        return family.SCALAR
    return family.GROUPED_AGG_ITER if "Iterator" in str(hints) else family.GROUPED_AGG


def _over_columns(family: type[PandasUDFType | ArrowUDFType], f: Any, returnType: Any, functionType: int | None) -> Any:
    if f is None or isinstance(f, str | t.DataType):
        kind = returnType if isinstance(returnType, int) else functionType
        return functools.partial(_over_columns, family, returnType=returnType if f is None else f, functionType=kind)
    return UserDefinedFunction(f, returnType, evalType=functionType or _hinted_kind(f, family))


@overload
def pandas_udf(
    f: Callable[..., Any], returnType: Any = None, functionType: int | None = None
) -> UserDefinedFunction: ...


@overload
def pandas_udf(
    f: t.DataType | str | None = None, returnType: Any = None, functionType: int | None = None
) -> Decorator: ...


def pandas_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    """Makes a function over pandas Series callable on columns, a batch at a time. It works as a decorator too.

    Its type hints tell whether it maps Series, maps an iterator of them, or aggregates them into one value.
    """
    return _over_columns(PandasUDFType, f, returnType, functionType)


@overload
def arrow_udf(
    f: Callable[..., Any], returnType: Any = None, functionType: int | None = None
) -> UserDefinedFunction: ...


@overload
def arrow_udf(
    f: t.DataType | str | None = None, returnType: Any = None, functionType: int | None = None
) -> Decorator: ...


def arrow_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    """Makes a function over Arrow arrays callable on columns, a batch at a time. It works as a decorator too.

    Its type hints tell whether it maps arrays, maps an iterator of them, or aggregates them into one value.
    """
    return _over_columns(ArrowUDFType, f, returnType, functionType)


class UDFRegistration:
    """What `spark.udf` gives: it names Python functions for a session's SQL."""

    def __init__(self, sparkSession: "SparkSession") -> None:
        self.sparkSession = sparkSession

    def register(
        self, name: str, f: Callable[..., Any], returnType: t.DataType | str | None = None
    ) -> UserDefinedFunction:
        """Lets SQL call a function or a UDF by `name`, and gives it back as a UDF. A UDF takes no `returnType`."""
        if not isinstance(f, UserDefinedFunction):
            f = UserDefinedFunction(f, t.STRING if returnType is None else returnType, name)
        elif returnType is not None:
            raise PySparkTypeError.of("CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF", "a UDF has its return type already")
        self.sparkSession._state.functions[name.lower()] = UserDefinedFunction(
            f.func, f.returnType, name, f.evalType
        )._capture()
        return f

    def registerJavaFunction(self, *args: object, **kwargs: object) -> NoReturn:
        """Raises NotImplementedError: there is no JVM to run Java functions."""
        raise NotSupportedError("Java functions", "There is no JVM.")

    registerJavaUDAF = registerJavaFunction
