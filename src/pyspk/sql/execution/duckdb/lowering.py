"""Turns a part of a plan into one query for DuckDB.

DuckDB keeps the order of rows only through projections and filters, and its sort is not stable. So a relation carries
hidden columns that it is ordered by, if something above asks for them, and a sort only puts its keys before those.
Joins and aggregates have no order: where one is needed, `optimizer/stabilize_order.py` has put a sort above them.
"""

import datetime as dt
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.datasources.file import duckdb_scan, scan_order
from pyspk.sql.execution.duckdb.engine import ORDINAL
from pyspk.sql.execution.duckdb.rendering import Key, Renderer, order_by, quoted, sql_literal
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import Attribute
from pyspk.sql.types import values

MAX_FILE_ROWS = 1 << 40
JOINS = {
    "inner": "JOIN",
    "left": "LEFT JOIN",
    "right": "RIGHT JOIN",
    "full": "FULL JOIN",
    "semi": "SEMI JOIN",
    "anti": "ANTI JOIN",
}


class Relation(NamedTuple):
    """A query with a column `c<id>` for each attribute, and those of its order."""

    sql: str
    order: Sequence[Key] = ()


def row_ordinal(piece: str) -> str:
    """The position of a row in DuckDB's scan of a file, given the number of that file or of its split."""
    return f"(CAST({piece} AS BIGINT) * {MAX_FILE_ROWS} + file_row_number)"


def within_rows(rows: range | None) -> str:
    """Limits DuckDB's scan of a file."""
    return "" if rows is None else f" WHERE file_row_number >= {rows.start:d} AND file_row_number < {rows.stop:d}"


def _file_columns(relation: logical.FileRelation) -> list[str]:
    def for_each_file(place: int, data_type: t.DataType) -> str:
        constants = [sql_literal(value, data_type) for value in relation.files.constants[place].to_pylist()]
        return f"[{', '.join(constants)}][CAST(file_index AS BIGINT) + 1]"

    columns = zip(duckdb_scan.native_columns(relation), relation.output)
    return [each if isinstance(each, str) else for_each_file(each, a.type) for each, a in columns]


def _columns(attributes: Sequence[Attribute], sources: Sequence[str]) -> list[str]:
    return [f"{source} AS c{key}" for key, source in {a.id: source for a, source in zip(attributes, sources)}.items()]


def _ordinal(sql: str) -> Key:
    return Key(sql, is_ordinal=True)


class Lowering:
    """`outside` says which nodes are another fragment's, given whether their order matters. They become inputs."""

    def __init__(self, outside: Callable[[Plan, bool], bool], now: dt.datetime) -> None:
        self._outside = outside
        self.render = Renderer(self._subquery, now)
        self.inputs: list[Plan] = []
        self.whole_leaves: list[Plan] = []  # that DuckDB reads by itself
        self._names = itertools.count()

    def query(self, plan: Plan) -> str:
        """All the rows of a plan, in order, with its columns by position."""
        relation = self._lower(plan, ordered=not self.streams(plan))
        columns = [f"CAST(c{a.id} AS {values.duck_type(a.type)}) AS p{index}" for index, a in enumerate(plan.output)]
        return f"SELECT {', '.join(columns) or 'CAST(NULL AS INTEGER)'} FROM ({relation.sql}){order_by(relation.order)}"

    def streams(self, plan: Plan) -> bool:
        """Whether DuckDB keeps its rows' order by itself."""
        while plan.children and not self._outside(plan, False):
            is_plain = isinstance(plan, logical.Project | logical.Filter | logical.Limit | logical.Generate)
            if not is_plain or any("subquery" in each.kinds for each in plan.defined.values()):
                return False
            plan = plan.child
        return True

    def _subquery(self, plan: Plan) -> str:
        row_order = self.render.row_order
        sql = f"SELECT {', '.join(map(self.render, plan.output)) or 1} FROM ({self._lower(plan, False).sql})"
        self.render.row_order = row_order
        return sql

    def _lower(self, plan: Plan, ordered: bool) -> Relation:
        method: Any = self._input if self._outside(plan, ordered) else getattr(self, f"_{type(plan).__name__.lower()}")
        relation: Relation = method(plan, ordered)
        return relation

    def _select(self, columns: Sequence[str], source: str, order: Sequence[Key] = (), tail: str = "") -> Relation:
        """`order` holds expressions over the source, which become columns."""
        names = [f"o{next(self._names)}" for _ in order]
        columns = [*columns, *(f"{key.sql} AS {name}" for key, name in zip(order, names))]
        sql = f"SELECT {', '.join(columns) or f'1 AS n{next(self._names)}'} FROM {source}{tail}"
        return Relation(sql, [key._replace(sql=name) for key, name in zip(order, names)])

    def _ranked(self, relation: Relation) -> Relation:
        """With its order as one ascending column."""
        if len(relation.order) == 1 and relation.order[0].is_ordinal:
            return relation
        return self._select(["*"], f"({relation.sql})", [_ordinal(f"row_number() OVER ({order_by(relation.order)})")])

    # Sources

    def _input(self, plan: Plan, ordered: bool) -> Relation:
        self.inputs.append(plan)
        columns = _columns(plan.output, [f"p{index}" for index in range(len(plan.output))])
        return self._select(columns, f"input{len(self.inputs) - 1}", [_ordinal(ORDINAL)] if ordered else ())

    def _range(self, plan: logical.Range, ordered: bool) -> Relation:
        self.whole_leaves.append(plan)
        numbers = plan.numbers
        source = f"range({numbers.start:d}, {numbers.stop:d}, {numbers.step:d})" if numbers else "range(0)"
        order = [_ordinal('"range"' if numbers.step > 0 else '~"range"')] if ordered else []
        return self._select(_columns(plan.output, ['"range"']), source, order)

    def _filerelation(self, plan: logical.FileRelation, ordered: bool) -> Relation:
        self.whole_leaves.append(plan)
        name, scans_sql, files_before = f"o{next(self._names)}", [], 0
        for relation, rows in scan_order.runs_of(plan):
            files = relation.files.files
            columns = _columns(plan.output, _file_columns(relation))
            if ordered:
                piece = f"file_index + {files_before:d}"
                columns.append(f"{row_ordinal(piece) if len(plan.files.files) > 1 else 'file_row_number'} AS {name}")
            source = duckdb_scan.native_source(relation, files)
            scans_sql.append(self._select(columns, source, tail=within_rows(rows)).sql)
            files_before += len(files)
        return Relation(" UNION ALL ".join(scans_sql), [_ordinal(name)] if ordered else ())

    # Row by row

    def _project(self, plan: logical.Project, ordered: bool) -> Relation:
        child = self._lower(plan.child, ordered)
        columns = _columns(plan.output, [self.render(plan.defined.get(a.id, a)) for a in plan.output])
        return self._select(columns, f"({child.sql})", child.order)

    def _filter(self, plan: logical.Filter, ordered: bool) -> Relation:
        child = self._lower(plan.child, ordered)
        return Relation(f"SELECT * FROM ({child.sql}) WHERE {self.render.condition(plan.condition)}", child.order)

    def _generate(self, plan: logical.Generate, ordered: bool) -> Relation:
        child, spec = self._lower(plan.child, ordered), plan.generator.detail
        name = f"g{next(self._names)}"
        padded = f"CASE WHEN len({name}) > 0 THEN {name} ELSE [NULL] END" if spec.outer else name
        listed = f"SELECT *, {self.render(plan.generator.args[0])} AS {name} FROM ({child.sql})"
        spread = (
            f"SELECT *, unnest({padded}) AS {name}item, generate_subscripts({padded}, 1) AS {name}place FROM ({listed})"
        )
        fields = len(plan.made) - spec.with_position
        parts = (
            [f"struct_extract_at({name}item, {index + 1})" for index in range(fields)]
            if spec.spreads
            else [f"{name}item"]
        )
        parts = [f"CASE WHEN len({name}) > 0 THEN CAST({name}place - 1 AS INTEGER) END"] * spec.with_position + parts
        columns = _columns(plan.output, [*map(self.render, plan.child.output), *parts])
        return self._select(columns, f"({spread})", [*child.order, Key(f"{name}place")] if child.order else ())

    def _repartition(self, plan: logical.Repartition, ordered: bool) -> Relation:
        """Within one fragment only the order shows."""
        child = self._lower(plan.child, ordered)
        return (
            Relation(child.sql, [Key(self.render(plan.defined[0])), *child.order])
            if ordered and plan.how == "by"
            else child
        )

    def _sort(self, plan: logical.Sort, ordered: bool) -> Relation:
        child = self._lower(plan.child, ordered and not plan.is_total)
        if not ordered:
            return child
        return self._select(["*"], f"({child.sql})", [*map(self.render.key, plan.defined.values()), *child.order])

    def _ordinal(self, plan: logical.Ordinal, ordered: bool) -> Relation:
        child = self._ranked(self._lower(plan.child, True))
        columns = ["*", *_columns(plan.made, [child.order[0].sql])]
        return self._select(columns, f"({child.sql})", child.order if ordered else ())

    def _limit(self, plan: logical.Limit, ordered: bool) -> Relation:
        streams = self.streams(plan.child)
        child = self._lower(plan.child, not streams)
        sql = (
            f"SELECT * FROM ({child.sql}){order_by(child.order)}"
            f"{f' LIMIT {plan.count:d}' if plan.count is not None else ''} OFFSET {plan.offset:d}"
        )
        if not ordered:
            return Relation(sql)
        if streams:
            return self._select(["*"], f"({sql})", [_ordinal("row_number() OVER ()")])
        return Relation(sql, child.order)

    # Across rows

    def _window(self, plan: logical.Window, ordered: bool) -> Relation:
        child = self._lower(plan.child, ordered or any(map(logical.breaks_ties, plan.defined.values())))
        self.render.row_order = child.order
        columns = ["*", *_columns(plan.made, [self.render(plan.defined[a.id]) for a in plan.made])]
        order = child.order if ordered else ()
        for window in list(plan.defined.values())[: int(ordered)]:  # Spark leaves the rows as it sorted them
            keys = window.args[1 : 1 + window.detail.partitions + window.detail.orders]
            order = [*(self.render.key(key) if key.kind == "sort" else Key(self.render(key)) for key in keys), *order]
        return self._select(columns, f"({child.sql})", order)

    def _aggregate(self, plan: logical.Aggregate, ordered: bool) -> Relation:
        keys, measures = plan.made[: plan.groups], [plan.defined[a.id] for a in plan.made[plan.groups :]]
        child = self._lower(plan.child, any(each.detail.follows_order for each in measures))
        names = {key.id: f"k{key.id}" for key in keys}
        keyed = self._select(
            ["*", *(f"{self.render(plan.defined[key])} AS {name}" for key, name in names.items())], f"({child.sql})"
        )
        self.render.row_order = child.order
        results = [
            f"GROUPING({', '.join(names[arg.detail] for arg in each.args)})"
            if each.detail.function == "grouping"
            else self.render(each)
            for each in measures
        ]
        columns = _columns(plan.made, [*names.values(), *results]) or ["count(*)"]
        return self._select(columns, f"({keyed.sql})", tail=_group_by([*names.values()], plan.sets))

    def _join(self, plan: logical.Join, ordered: bool) -> Relation:
        left, right = (self._lower(side, False).sql for side in plan.children)
        condition = self.render.condition(plan.defined[0])
        return self._select(["*"], f"({left}) {JOINS[plan.how]} ({right}) ON {condition}")

    def _union(self, plan: logical.Union, ordered: bool) -> Relation:
        branches: list[str] = []
        stack: list[Plan] = [plan]
        name = f"o{next(self._names)}"
        while stack:  # one built in a loop is as deep as it is long
            branch = stack.pop()
            if isinstance(branch, logical.Union):
                stack += reversed(branch.children)
                continue
            child = self._lower(branch, ordered)
            columns = _columns(plan.output, [self.render(a) for a in branch.output])
            if ordered:
                child = self._ranked(child) if child.order else child
                columns += [f"{len(branches)} AS {name}", f"{child.order[0].sql if child.order else 0} AS {name}row"]
            branches.append(f"(SELECT {', '.join(columns) or 1} FROM ({child.sql}))")
        return Relation(" UNION ALL ".join(branches), [Key(name), Key(f"{name}row")] * ordered)

    def _previouslevel(self, plan: logical.PreviousLevel, ordered: bool) -> Relation:
        columns = _columns(plan.output, [f"p{index}" for index in range(len(plan.output))])
        return self._select(columns, plan.name, [_ordinal("row_number() OVER ()")] if ordered else ())

    def _recursion(self, plan: logical.Recursion, ordered: bool) -> Relation:
        places = [f"p{index}" for index in range(len(plan.output))]
        anchor, step = (self.query(child) for child in plan.children)
        level = f"(SELECT max(level) FROM {plan.name}) + 1"
        needed = "true" if plan.wanted_rows is None else f"level <= {plan.wanted_rows:d}"
        problem = quoted(
            f"[RECURSION_LEVEL_LIMIT_EXCEEDED] A query recurs over {plan.levels:d} levels deep. "
            "Raise spark.sql.cteRecursionLevelLimit, or give it a MAX RECURSION LEVEL."
        )
        allowed = (
            f"CASE WHEN level > {plan.levels:d} THEN error({problem}) ELSE true END" if plan.levels >= 0 else "true"
        )
        rows = (
            f"(WITH RECURSIVE {plan.name} AS (SELECT *, 1 AS level FROM ({anchor}) UNION ALL SELECT * FROM "
            f"(SELECT *, {level} AS level FROM ({step})) WHERE CASE WHEN {needed} THEN {allowed} END) FROM {plan.name})"
        )
        return self._select(_columns(plan.output, places), rows, [Key("level"), Key("row_number() OVER ()")] * ordered)


def _group_by(keys: Sequence[str], sets: Sequence[Sequence[int]] | None) -> str:
    if sets is None:
        return f" GROUP BY {', '.join(keys) or '()'}"
    groups = [", ".join(keys[index] for index in chosen) for chosen in sets]
    wanted = "count(*) > 0"  # in Spark, even the empty set makes no group of no rows
    if len({index for chosen in sets for index in chosen}) < len(keys):  # DuckDB needs each key in some set
        groups.append(", ".join(keys))
        wanted += f" AND GROUPING({groups[-1]}) > 0"
    return f" GROUP BY GROUPING SETS ({', '.join(f'({group})' for group in groups)}) HAVING {wanted}"
