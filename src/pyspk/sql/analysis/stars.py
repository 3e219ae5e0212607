"""Leaves columns and nested fields out, for `* EXCEPT`."""

from collections.abc import Callable, Sequence

from pyspk.errors import AnalysisException
from pyspk.sql import types as t
from pyspk.sql.functions.casts import field_of, struct_of
from pyspk.sql.logical.expressions import Expr

Path = tuple[int, ...]  # the position of a column, and of a field in it at each depth


def path_in(data_type: t.DataType, names: Sequence[str], same: Callable[[str, str], bool]) -> Path:
    path = []
    for name in names:
        fields = data_type.fields if isinstance(data_type, t.StructType) else []
        if (at := next((at for at, field in enumerate(fields) if same(field.name, name)), None)) is None:
            raise AnalysisException.of("FIELD_NOT_FOUND", f"{t.sql_name(data_type)} has no field `{name}`")
        path.append(at)
        data_type = fields[at].dataType
    return tuple(path)


def without(columns: Sequence[Expr], paths: Sequence[Path]) -> dict[int, Expr]:
    """What is left of the columns, by their positions."""
    kept = {}
    for at, column in enumerate(columns):
        within = [path[1:] for path in paths if path[0] == at]
        if () in within and len(within) > 1:
            raise AnalysisException.of("EXCEPT_OVERLAPPING_COLUMNS", "a column or a field is left out twice")
        if () not in within:
            kept[at] = _rebuilt(column, within) if within else column
    return kept


def _rebuilt(struct: Expr, paths: Sequence[Path]) -> Expr:
    assert isinstance(struct.type, t.StructType)
    names = struct.type.names
    kept = without([field_of(struct, at) for at in range(len(names))], paths)
    fields = [t.StructField(names[at], value.type, value.nullable) for at, value in kept.items()]
    return struct_of(t.StructType(fields), list(kept.values()))
