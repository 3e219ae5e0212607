"""Functions that make several rows of one."""

from pyspk.sql import types as t
from pyspk.sql.functions.casts import struct_of
from pyspk.sql.functions.collections.maps import map_entries
from pyspk.sql.functions.collections.nested import array_type
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import null
from pyspk.sql.logical.expressions import Expr, Generator


def _register_generator(name: str) -> None:
    @function(name)
    def generator(b: Binder, col: Expr) -> Expr:
        outer, is_inline = name.endswith("_outer"), name.startswith("inline")
        spreads = is_inline or isinstance(col.type, t.MapType)
        items = map_entries(b, col) if spreads and not is_inline else col
        of = array_type(b, items)
        columns = [("col", of.elementType, of.containsNull)]
        if spreads:
            if not isinstance(of.elementType, t.StructType):
                raise b.wrong_type(col, "an array of structs")
            columns = [(field.name, field.dataType, field.nullable or of.containsNull) for field in of.elementType]
        columns = [("pos", t.INT, False), *columns] if name.startswith("pos") else columns
        shape = tuple((title, data_type, nullable or outer) for title, data_type, nullable in columns)
        return Generator(
            of, True, (items,), columns=shape, spreads=spreads, with_position=name.startswith("pos"), outer=outer
        )


@function("stack")
def stack(b: Binder, count: Expr, first: Expr, *rest: Expr) -> Expr:
    """Deals the values into `count` rows, with nulls for those that are missing."""
    if count.type != t.INT or (rows := b.constant(count) or 0) < 1:
        raise b.mismatch("the number of rows has to be a positive INT", "VALUE_OUT_OF_RANGE")
    cells = [first, *rest]
    width = -(-len(cells) // rows)
    cells += [null(t.NULL)] * (rows * width - len(cells))
    row = t.StructType()
    for position in range(width):
        types = {cell.type.toNullable() for cell in cells[position::width]} - {t.NULL}
        if len(types) > 1:
            names = " and ".join(sorted(map(t.sql_name, types)))
            raise b.mismatch(f"column {position} would be both {names}", "STACK_COLUMN_DIFF_TYPES")
        row.add(f"col{position}", types.pop() if types else t.NULL)
    structs = [
        struct_of(row, [b.cast(cell, field.dataType) for cell, field in zip(cells[start : start + width], row)])
        for start in range(0, len(cells), width)
    ]
    return b.call("inline", b.call("array", *structs))


for _name in ("explode", "posexplode", "inline"):
    _register_generator(_name)
    _register_generator(f"{_name}_outer")
