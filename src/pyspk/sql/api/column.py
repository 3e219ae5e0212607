"""A column expression, which is resolved when a frame uses it."""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from pyspk.api.application import user_line
from pyspk.errors import IllegalArgumentException, PySparkTypeError, PySparkValueError
from pyspk.sql import types as t
from pyspk.sql.logical import syntax
from pyspk.sql.logical.builders import literal
from pyspk.sql.logical.expressions import Literal
from pyspk.sql.logical.syntax import name_parts
from pyspk.sql.types.ddl import as_type

if TYPE_CHECKING:
    from pyspk.sql.api.window import WindowSpec


def literal_node(value: Any) -> syntax.Node:
    """A Column as it is, and anything else as a constant."""
    if isinstance(value, Column):
        return value._jc
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1:
        return syntax.Call("array", [literal_node(item) for item in value])
    return syntax.Resolved(literal(value.value if isinstance(value, enum.Enum) else value))


def column_node(value: Any) -> syntax.Node:
    """A Column as it is, and text as a column's name."""
    if isinstance(value, str):
        return syntax.parse_name(value)
    if not isinstance(value, Column):
        raise PySparkTypeError.of(
            "NOT_EXPECTED_TYPE", f"expected a Column or a column's name, not a {type(value).__name__}"
        )
    return value._jc


def spread(items: Sequence[Any]) -> list[Any]:
    """Several arguments, or one list of them."""
    return list(items[0] if len(items) == 1 and isinstance(items[0], list | tuple | set) else items)


def column_nodes(items: Sequence[Any]) -> list[syntax.Node]:
    return [column_node(item) for item in spread(items)]


def _operator(name: str, reverse: bool = False) -> Callable[..., "Column"]:
    def method(self: "Column", other: Any) -> "Column":
        operands = [self._jc, literal_node(other)]
        return Column(syntax.Call(name, operands[::-1] if reverse else operands))

    return method


def _unary(name: str) -> Callable[["Column"], "Column"]:
    return lambda self: Column(syntax.Call(name, [self._jc]))


def _ordering(ascending: bool, nulls_first: bool) -> Callable[["Column"], "Column"]:
    return lambda self: Column(
        syntax.Ordered(self._jc.child if isinstance(self._jc, syntax.Ordered) else self._jc, ascending, nulls_first)
    )


class Column:
    def __init__(self, jc: syntax.Node) -> None:
        self._jc = jc
        if isinstance(jc, syntax.Call | syntax.Cast | syntax.Text) and jc.site is None:
            jc.note_site(user_line())

    __add__, __radd__ = _operator("+"), _operator("+")
    __sub__, __rsub__ = _operator("-"), _operator("-", reverse=True)
    __mul__, __rmul__ = _operator("*"), _operator("*")
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reverse=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", reverse=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", reverse=True)
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __eq__, __ne__ = _operator("="), _operator("!=")  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    __neg__, __invert__ = _unary("negative"), _unary("not")
    eqNullSafe = _operator("<=>")
    bitwiseAND, bitwiseOR, bitwiseXOR = _operator("&"), _operator("|"), _operator("^")
    contains, startswith, endswith = _operator("contains"), _operator("startswith"), _operator("endswith")
    like, ilike, rlike = _operator("like"), _operator("ilike"), _operator("rlike")
    isNull, isNotNull, isNaN = _unary("isnull"), _unary("isnotnull"), _unary("isnan")
    asc = asc_nulls_first = _ordering(True, True)
    desc = desc_nulls_last = _ordering(False, False)
    asc_nulls_last, desc_nulls_first = _ordering(True, False), _ordering(False, True)
    getItem = getField = _operator("[]")
    __array_ufunc__ = None  # so that a NumPy number on the left leaves the operation to us

    def __getitem__(self, key: Any) -> "Column":
        if not isinstance(key, slice):
            return Column(syntax.Call("[]", [self._jc, literal_node(key)]))
        if key.step is not None:
            raise PySparkValueError.of("SLICE_WITH_STEP", "a slice of a column cannot have a step")
        return self.substr(key.start, key.stop)

    def __getattr__(self, name: str) -> "Column":
        if name.startswith("__") or name == "_jc":
            raise AttributeError(name)
        return self[name]

    def substr(self, startPos: "int | Column", length: "int | Column") -> "Column":
        if type(startPos) is not type(length):
            raise PySparkTypeError.of("NOT_SAME_TYPE", "startPos and length must both be ints or both be Columns")
        return Column(syntax.Call("substr", [self._jc, literal_node(startPos), literal_node(length)]))

    def isin(self, *cols: Any) -> "Column":
        if len(cols) == 1 and hasattr(type(cols[0]), "_subquery"):
            values = self._jc.args if isinstance(self._jc, syntax.Call) and self._jc.name == "struct" else [self._jc]
            return Column(cols[0]._subquery("in", values))
        return Column(syntax.Call("in", [self._jc, *map(literal_node, spread(cols))]))

    def between(self, lowerBound: Any, upperBound: Any) -> "Column":
        return Column(syntax.Call("and", [(self >= lowerBound)._jc, (self <= upperBound)._jc]))

    def withField(self, fieldName: str, col: "Column") -> "Column":
        return Column(syntax.Call(".with", [self._jc, _path(fieldName), column_node(col)]))

    def dropFields(self, *fieldNames: str) -> "Column":
        node = self._jc
        for name in fieldNames:
            node = syntax.Call(".without", [node, _path(name)])
        return Column(node)

    def alias(self, *alias: str, metadata: Mapping[str, Any] | None = None) -> "Column":
        if not all(isinstance(name, str) for name in alias):
            raise PySparkTypeError.of("NOT_EXPECTED_TYPE", f"an alias is text, not {alias!r}")
        if metadata and len(alias) != 1:
            raise PySparkValueError.of("ONLY_ALLOWED_FOR_SINGLE_COLUMN", "metadata goes with one name")
        return Column(syntax.Alias(self._jc, alias, metadata))

    name = alias

    def cast(self, dataType: t.DataType | str) -> "Column":
        return Column(syntax.Cast(self._jc, as_type(dataType)))

    astype = cast

    def try_cast(self, dataType: t.DataType | str) -> "Column":
        return Column(syntax.Cast(self._jc, as_type(dataType), tries=True))

    def _branches(self, method: str) -> Sequence[syntax.Node]:
        if not isinstance(self._jc, syntax.Call) or self._jc.name != "case" or len(self._jc.args) % 2:
            raise IllegalArgumentException(f"{method}() can follow only when(), and nothing can follow otherwise()")
        return self._jc.args

    def when(self, condition: "Column", value: Any) -> "Column":
        if not isinstance(condition, Column):
            raise PySparkTypeError.of(
                "NOT_EXPECTED_TYPE", f"the condition must be a Column, not a {type(condition).__name__}"
            )
        return Column(syntax.Call("case", [*self._branches("when"), condition._jc, literal_node(value)]))

    def otherwise(self, value: Any) -> "Column":
        return Column(syntax.Call("case", [*self._branches("otherwise"), literal_node(value)]))

    def over(self, window: "WindowSpec") -> "Column":
        if not hasattr(type(window), "_frame"):
            raise PySparkTypeError.of("NOT_EXPECTED_TYPE", f"expected a WindowSpec, not {window!r}")
        return Column(syntax.Over(self._jc, window._partition, window._order, window._frame))

    def outer(self) -> "Column":
        return Column(syntax.Outer(self._jc))

    def transform(self, f: Callable[["Column"], "Column"]) -> "Column":
        return f(self)

    def __bool__(self) -> NoReturn:
        raise PySparkValueError.of(
            "CANNOT_CONVERT_COLUMN_INTO_BOOL",
            "Cannot convert column into bool: use & for and, | for or, and ~ for not.",
        )

    def __contains__(self, item: object) -> NoReturn:
        raise PySparkValueError.of(
            "CANNOT_APPLY_IN_FOR_COLUMN", "`in` does not work on a column: use contains or array_contains."
        )

    def __iter__(self) -> NoReturn:
        raise PySparkTypeError.of("NOT_ITERABLE", "Column is not iterable.")

    def __repr__(self) -> str:
        return f"Column<'{self._jc.toString()}'>"


def _path(name: str) -> syntax.Node:
    return syntax.Resolved(Literal(t.ArrayType(t.STRING), False, text=name, value=list(name_parts(name))))
