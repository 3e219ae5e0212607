"""Random tables and random queries over them. A seed gives the same on every machine, and this imports no engine."""

import datetime as dt
import itertools
import random
import re
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa

NAN, INF = float("nan"), float("inf")
MOMENTS = ["1970-01-01 00:00:00", "1969-12-31 23:59:59.5", "2024-02-29 12:30:45.123456", "2038-01-19 03:14:08"]
TEXTS = [
    "",
    " ",
    "a",
    "A",
    "ab",
    " ab ",
    "b,a,,c",
    "é",
    "straße",
    "😀x",
    "12",
    "-7",
    " 3 ",
    "1.5",
    "1e3",
    "NaN",
    "true",
]
DOUBLES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -2.5, 1e-7, 123456789.125, 3e9, 1e19, 1.7e308, 5e-324, NAN, INF, -INF]
# `tame` doubles add up to the same in any order.
VALUES = {
    "int": (pa.int32(), [0, 1, -1, 2, 3, 7, 100, -100, 2**31 - 1, -(2**31)]),
    "small": (pa.int32(), [0, 1, 2, 3, -1, -2, 5]),
    "long": (pa.int64(), [0, 1, -1, 2, 3, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]),
    "double": (pa.float64(), DOUBLES),
    "tame": (pa.float64(), [0.0, -0.0, 0.25, 1.0, -1.5, 2.5, 8.0, 1024.0, 3.0, 7.75, NAN]),
    "float": (pa.float32(), [0.0, -0.0, 1.0, 0.1, -2.5, 16777217.0, 3.4e38, NAN, -INF]),
    "decimal": (pa.decimal128(9, 2), [*map(Decimal, ["0", "1", "-1", "0.05", "2.50", "-2.55", "9999999.99"])]),
    "wide": (pa.decimal128(30, 10), [*map(Decimal, ["0", "3", "-0.0000000001", "1.0000000005", "9" * 20])]),
    "string": (pa.string(), [*TEXTS, "2024-02-29", "2024-02-30", "99999999999"]),
    "boolean": (pa.bool_(), [True, False]),
    "date": (pa.date32(), [*map(dt.date.fromisoformat, ["1970-01-01", "2024-02-29", "2023-01-31", "1900-12-31"])]),
    "timestamp": (pa.timestamp("us", "UTC"), [dt.datetime.fromisoformat(f"{text}Z") for text in MOMENTS]),
    "ints": (pa.list_(pa.int32()), [[], [1], [3, 1, 2], [1, None, 1], [None], [0, -1, 7]]),
    "doubles": (pa.list_(pa.float64()), [[], [NAN, 1.0], [0.5, None], [NAN, NAN, -INF], [2.5, 1.0, 2.5]]),
    "pair": (
        pa.struct([("n", pa.int32()), ("x", pa.float64())]),
        [{"n": n, "x": x} for n in (None, 1, 2) for x in (None, NAN, 0.5)],
    ),
}
LITERALS = {
    "int": ["0", "1", "-1", "2", "10", "2147483647"],
    "small": ["0", "1", "2", "-1", "3"],
    "long": ["0L", "1L", "-3L", "9223372036854775807L"],
    "double": ["0d", "-0d", "1d", "2.5d", "1e300d", "double('nan')", "double('inf')"],
    "tame": ["0d", "0.5d", "2d"],
    "float": ["0.1f", "float('nan')"],
    "decimal": ["0.0", "1.5", "-0.25", "100.00"],
    "wide": ["12345678901234567890.123"],
    "string": ["''", "'a'", "'ab'", "' '", "'12'", "','"],
    "boolean": ["true", "false"],
    "date": ["date'2024-02-29'", "date'1970-01-01'"],
    "timestamp": ["timestamp'2024-02-29 12:00:00'"],
    "ints": ["array(1, 2)"],
    "doubles": ["array(1d, double('nan'))"],
    "pair": ["named_struct('n', 1, 'x', 0.5d)"],
}
NUMBERS = ("int", "small", "long", "double", "tame", "float", "decimal", "wide")
SCALARS = (*NUMBERS, "string", "boolean", "date", "timestamp")
HAVE_ZEROS = ("double", "tame", "float")
# A hole names a type. `number`, `scalar` and `any` pick one, and `same` is the one that was last picked.
FORMS = {
    "int": "({int} + {int}); ({int} - {small}); ({int} * {small}); ({int} % {int}); pmod({int}, {small}); (- {int}); "
    "abs({int}); cast({number} as int); cast({string} as int); try_cast({scalar_text} as int); length({string}); "
    "instr({string}, {string}); year({date}); dayofweek({date}); weekofyear({date}); hour({timestamp}); size({ints}); "
    "datediff({date}, {date}); hash({any}, {scalar}); try_element_at({ints}, nullif({small}, 0)); "
    "get({ints}, {small}); "
    "array_max({ints}); {pair}.n; ({int} & {int}); shiftleft({int}, {small}); try_add({int}, {int}); ascii({string}); "
    "aggregate({ints}, 0, (a, e) -> a + e); round({int}, -1); locate({string}, {string}, {small}); int({boolean})",
    "small": "({int} % 4); pmod({int}, 3); int(sign({small}))",
    "long": "({long} + {int}); ({long} * {small}); ({long} div {int}); ({long} % {long}); cast({number} as long); "
    "floor({double}); ceil({double}); xxhash64({any}); unix_seconds({timestamp}); cast({timestamp} as long); "
    "array_position({ints}, {small}); try_multiply({long}, {long}); cast({string} as long); bit_count({long}) + 0L",
    "double": "({double} + {number}); ({double} - {double}); ({double} * {number}); ({int} / {int}); (- {double}); "
    "({double} / {number}); ({double} % {double}); abs({double}); sqrt({double}); cast({number} as double); "
    "cast({string} as double); round({double}, 1); bround({double}); rint({double}); nanvl({double}, {double}); "
    "signum({double}); try_divide({long}, {int}); {pair}.x; get({doubles}, {small}); array_min({doubles}) + 0d; "
    "months_between({date}, {date}); pmod({double}, {tame}); {tame}",
    "tame": "({tame} + {tame}); (- {tame}); ({tame} * {small}); double({small}); nanvl({tame}, 1d)",
    "float": "cast({number} as float); ({float} + {float}); ({float} * {float}); abs({float})",
    "decimal": "({decimal} + {decimal}); ({decimal} - {int}); ({decimal} * {decimal}); ({decimal} / {decimal}); "
    "({decimal} % {decimal}); round({decimal}, 1); bround({decimal}, 1); cast({number} as decimal(9, 2)); "
    "cast({string} as decimal(6, 1)); floor({decimal}); abs({decimal}); try_divide({decimal}, {small})",
    "wide": "({wide} + {decimal}); ({wide} * {decimal}); ({wide} / {wide}); ({wide} - {long}); round({wide}, 3); "
    "cast({number} as decimal(30, 10)); ({wide} * {wide})",
    "string": "upper({string}); lower({string}); trim({string}); ({string} || {string}); cast({any} as string); "
    "substring({string}, {small}, {small}); concat_ws('-', {string}, {scalar_text}); replace({string}, {string}, 'x'); "
    "lpad({string}, {small} + 2, {string}); reverse({string}); left({string}, {small}); repeat({string}, {small}); "
    "regexp_replace({string}, '[a-z]+', '<$0>'); regexp_extract({string}, '([0-9]+)', 1); initcap({string}); "
    "date_format({timestamp}, 'yyyy/MM/dd HH:mm'); md5({string}); hex({long}); array_join({ints}, ',', '?'); "
    "to_json({pair}); substring_index({string}, ',', {small}); translate({string}, 'ab', 'x'); "
    "get(split({string}, ','), {small})",
    "boolean": "({any} = {same}); ({any} < {same}); ({any} >= {same}); ({any} <=> {same}); ({any} <> {same}); "
    "({number} = {number}); ({number} < {number}); ({number} > {number}); ({string} = {int}); ({any} is null); "
    "({boolean} and {boolean}); ({boolean} or {boolean}); (not {boolean}); isnan({double}); ({string} like 'a%'); "
    "({scalar} in ({same}, {same}, null)); ({scalar} not in ({same}, {same})); ({scalar} between {same} and {same}); "
    "({double} in (0d, 1d, 2.5d, 3d, 4d, 5d, 6d, 7d, 8d, 9d, 10d, double('nan'))); contains({string}, {string}); "
    "array_contains({ints}, {small}); array_contains({doubles}, {double}); arrays_overlap({ints}, {ints}); "
    "exists({ints}, e -> e > {small}); cast({number} as boolean); try_cast({string} as boolean); "
    "({date} < {timestamp}); ({string} rlike '^[ 0-9]+$')",
    "date": "date_add({date}, {small}); add_months({date}, {small}); last_day({date}); trunc({date}, 'month'); "
    "cast({timestamp} as date); try_cast({string} as date); next_day({date}, 'mon')",
    "timestamp": "cast({date} as timestamp); date_trunc('hour', {timestamp}); ({timestamp} + interval 36 hours); "
    "timestamp_seconds({int}); from_utc_timestamp({timestamp}, 'Europe/Paris'); try_to_timestamp({string})",
    "ints": "array({int}, {small}); sort_array({ints}); array_distinct({ints}); array_union({ints}, {ints}); "
    "array_except({ints}, {ints}); array_intersect({ints}, {ints}); concat({ints}, {ints}); reverse({ints}); "
    "transform({ints}, e -> e * {small}); filter({ints}, e -> e <> {small}); slice({ints}, 1, 2); "
    "array_remove({ints}, {small}); array_append({ints}, {small}); array_compact({ints})",
    "doubles": "array({double} + 0d, {tame} + 0d); sort_array({doubles}, false); array_distinct({doubles}); "
    "array_union({doubles}, {doubles}); array_except({doubles}, {doubles}); array_sort({doubles})",
    "pair": "named_struct('n', {small}, 'x', {double} + 0d)",
}
CHOICES = "coalesce({T}, {T}); if({boolean}, {T}, {T}); case when {boolean} then {T} end; nullif({T}, {T})"
MEASURES = {
    "long": "count(*); count({any}); count(distinct {any}); sum({int}); count_if({boolean}); bit_xor({long}); "
    "sum(distinct {small}); count(distinct {scalar}, {scalar})",
    "tame": "sum({tame})",
    "double": "avg({small}); avg({tame}); percentile({tame}, 0.5) + 0d; median({small})",
    "wide": "sum({decimal}); avg({decimal}); sum({wide})",
    "boolean": "bool_and({boolean}); bool_or({boolean})",
}
OVER_WINDOWS = {"long": "count({any}); sum({small})", "tame": "sum({tame})"}
FRAMES = ["", " rows between 1 preceding and 1 following", " rows between current row and unbounded following"]
JOINS = ["inner", "left", "right", "full", "left semi", "left anti"]
TABLES = {"t": 40, "u": 12, "e": 0}  # and their rows


def table(name):
    draw = random.Random(name)
    columns = {
        f"{name}_{kind}": pa.array([draw.choice([*values, None]) for _ in range(TABLES[name])], arrow)
        for kind, (arrow, values) in VALUES.items()
    }
    return pa.table(columns)


class Query(NamedTuple):
    sql: str
    ansi: bool
    shows_places: bool  # so that Spark leaves its rows open, and only has to give the same each time


class Relation(NamedTuple):
    sql: str  # that can stand after FROM
    columns: dict  # the type of each


def query(seed, shows_places=False):
    generator = Generator(seed)
    relation = generator.relation(generator.draw.choice([0, 1, 1, 2, 2, 3]))
    if shows_places:
        relation = generator.placed(relation)
    return Query(f"select * from {relation.sql}", generator.draw.random() < 0.3, shows_places)


class Generator:
    def __init__(self, seed):
        self.draw = random.Random(seed)
        self._names = itertools.count()

    # Expressions

    def expression(self, kind, columns, depth):
        if depth and self.draw.random() < 0.85:
            forms = CHOICES.replace("{T}", f"{{{kind}}}") if self.draw.random() < 0.2 else FORMS[kind]
            return self._filled(forms, columns, depth - 1)
        names = [name for name, own in columns.items() if own == kind]
        return self.draw.choice(names if names and self.draw.random() < 0.85 else LITERALS[kind])

    def _filled(self, forms, columns, depth):
        picked = []

        def fill(hole):
            families = {"number": NUMBERS, "scalar": SCALARS, "scalar_text": SCALARS, "any": [*VALUES]}
            if hole[1] in families:
                picked.append(self._kind(columns, families[hole[1]]))
            kind = picked[-1] if hole[1] in (*families, "same") else hole[1]
            text = self.expression(kind, columns, self.draw.randint(0, depth))
            return f"string({text})" if hole[1] == "scalar_text" else text

        return re.sub(r"\{(\w+)\}", fill, self.draw.choice(forms.split("; ")))

    def _kind(self, columns, among=tuple(VALUES)):
        return self.draw.choice([kind for kind in among if kind in columns.values()] or among)

    def _some(self, source, most, depth=2):
        kinds = [self._kind(source.columns) for _ in range(self.draw.randint(1, most))]
        return [(self.expression(kind, source.columns, self.draw.randint(0, depth)), kind) for kind in kinds]

    def _keys(self, source, most):
        """Columns, since Spark reads a number in GROUP BY or ORDER BY as a position."""
        names = self.draw.sample([*source.columns], min(len(source.columns), self.draw.randint(1, most)))
        return [(name, source.columns[name]) for name in names]

    def _test(self, columns):
        """Most random tests hold for few rows, so half are turned round."""
        test = self.expression("boolean", columns, self.draw.randint(1, 2))
        return test if self.draw.random() < 0.5 else f"(({test}) is not true)"

    def _order(self, source, is_total):
        """With `is_total`, rows that tie are alike in every column."""
        directions = ["", " desc", " nulls last", " desc nulls first"]
        keys = [name + self.draw.choice(directions) for name, _ in self._keys(source, 2)]
        if is_total:
            keys += [f"{name}, string({name})" if kind in HAVE_ZEROS else name for name, kind in source.columns.items()]
        return ", ".join(keys)

    def _extreme(self, source):
        kind = self._kind(source.columns)
        return f"{self.draw.choice(['min', 'max'])}({self.expression(kind, source.columns, 1)})", kind

    def _without_sign_of_zero(self, text, kind):
        """Of two zeros that tie, Spark may pick either."""
        return (f"({text} + {'0f' if kind == 'float' else '0d'})" if kind in HAVE_ZEROS else text), kind

    # Relations

    def _select(self, items, rest, distinct=""):
        columns = {f"c{next(self._names)}": kind for _, kind in items}
        listed = ", ".join(f"{text} {name}" for (text, _), name in zip(items, columns))
        return Relation(f"(select {distinct}{listed} from {rest})", columns)

    def relation(self, depth):
        if not depth:
            return self._scan()
        steps = [self._project, self._filter, self._aggregate, self._aggregate, self._join, self._join, self._window]
        steps += [self._distinct, self._set_operation, self._explode, self._subquery, self._top]
        return self.draw.choice(steps)(self.relation(depth - 1))

    def _scan(self):
        name = self.draw.choices([*TABLES], [20, 10, 1])[0]
        source = Relation(name, {f"{name}_{kind}": kind for kind in VALUES})
        where = f" where {self._test(source.columns)}" if self.draw.random() < 0.3 else ""
        return self._select([*self._keys(source, 6), *self._some(source, 3, depth=3)], name + where)

    def _project(self, source):
        return self._select([*self._keys(source, 3), *self._some(source, 3)], source.sql)

    def _filter(self, source):
        return self._select(source.columns.items(), f"{source.sql} where {self._test(source.columns)}")

    def _distinct(self, source):
        return self._select(self._keys(source, 3), source.sql, "distinct ")

    def _measure(self, source):
        if self.draw.random() < 0.15:
            gather = self.draw.choice(["collect_list", "collect_set"])
            return f"sort_array({gather}({self.expression('small', source.columns, 1)}))", "ints"
        if self.draw.random() < 0.3:
            return self._without_sign_of_zero(*self._extreme(source))
        kind = self.draw.choice([*MEASURES])
        text = self._filled(MEASURES[kind], source.columns, 1)
        if text.endswith(")") and self.draw.random() < 0.2:
            text += f" filter (where {self._test(source.columns)})"
        return text, kind

    def _aggregate(self, source):
        keys = self._keys(source, 2) if self.draw.random() < 0.8 else []
        names = ", ".join(name for name, _ in keys)
        grouping = self.draw.choice([names, names, names, f"rollup({names})", f"cube({names})"])
        rest = f"{source.sql} group by {grouping}" if keys else source.sql
        if self.draw.random() < 0.15:
            rest += " having count(*) > 1"
        return self._select([*keys, *(self._measure(source) for _ in range(self.draw.randint(1, 3)))], rest)

    def _matched(self, left, right):
        """An equality of a column of each, if they have a type in common."""
        pairs = [(a, b) for a in left.columns for b in right.columns if left.columns[a] == right.columns[b]]
        return self.draw.choice([" = ", " = ", " <=> "]).join(self.draw.choice(pairs)) if pairs else "true"

    def _join(self, left):
        right, how = self.relation(self.draw.choice([0, 0, 1])), self.draw.choice(JOINS)
        both, on = left.columns | right.columns, self._matched(left, right)
        if on == "true" or self.draw.random() < 0.3:
            on += f" and {self._test(both)}"
        joined = Relation(f"{left.sql} {how} join {right.sql} on {on}", left.columns if " " in how else both)
        return self._select(self._keys(joined, 8), joined.sql)

    def _window(self, source):
        partition = f"partition by {self._keys(source, 1)[0][0]} " if self.draw.random() < 0.7 else ""
        with_ties, total = (f"{partition}order by {self._order(source, is_total)}" for is_total in (False, True))
        kind, (name, own) = self.draw.choice([*OVER_WINDOWS]), self._keys(source, 1)[0]
        measure, (extreme, of) = self._filled(OVER_WINDOWS[kind], source.columns, 1), self._extreme(source)
        items = [
            (f"{self.draw.choice(['rank', 'dense_rank'])}() over ({with_ties})", "int"),
            (f"{self.draw.choice(['row_number()', 'ntile(3)'])} over ({total})", "int"),
            (f"{self.draw.choice(['lag', 'lead', 'first', 'last'])}({name}) over ({total})", own),
            (f"{measure} over ({self.draw.choice([partition, with_ties, total + self.draw.choice(FRAMES)])})", kind),
            self._without_sign_of_zero(f"{extreme} over ({total}{self.draw.choice(FRAMES)})", of),
        ]
        return self._select([*source.columns.items(), self.draw.choice(items)], source.sql)

    def _set_operation(self, source):
        left, other = self._select(self._keys(source, 3), source.sql), self._scan()
        right = self._select([(self.expression(k, other.columns, 1), k) for k in left.columns.values()], other.sql)
        how = self.draw.choice(["union all", "union", "intersect", "except", "intersect all", "except all"])
        return left._replace(sql=f"({left.sql} {how} {right.sql})")

    def _explode(self, source):
        place, item = f"c{next(self._names)}", f"c{next(self._names)}"
        items, outer = self.expression("ints", source.columns, 1), self.draw.choice(["", "outer "])
        rest = f"{source.sql} lateral view {outer}posexplode({items}) as {place}, {item}"
        return self._select([*self._keys(source, 3), (place, "small"), (item, "int")], rest)

    def _subquery(self, source):
        inner, (name, kind) = self._scan(), self._keys(source, 1)[0]
        matched, negation = self._matched(source, inner), self.draw.choice(["", "not "])
        tests = [
            f"{negation}exists (select 1 from {inner.sql} where {matched})",
            f"{name} {negation}in (select {self.expression(kind, inner.columns, 1)} from {inner.sql})",
            f"(select count(*) from {inner.sql} where {matched}) > 1",
            f"{name} < (select max({self.expression(kind, inner.columns, 1)}) from {inner.sql})",
        ]
        return self._select(source.columns.items(), f"{source.sql} where {self.draw.choice(tests)}")

    def _top(self, source):
        rest = f"(select * from {source.sql} order by {self._order(source, True)} limit {self.draw.randint(1, 9)})"
        return self._select(source.columns.items(), rest)

    def placed(self, source):
        """A last step that shows where rows are."""
        everything, [(key, _)], [(name, kind)] = [*source.columns.items()], self._keys(source, 1), self._keys(source, 1)
        steps = [
            ([*everything, ("monotonically_increasing_id()", "long"), ("rand(3)", "double")], source.sql),
            (everything, f"{source.sql} tablesample (50 percent) repeatable (7)"),
            (everything, f"{source.sql} limit 5"),
            (everything, f"{source.sql} order by {key} limit 5"),
            ([(f"first({name})", kind), (f"collect_list({name})", "list")], f"{source.sql} group by {key}"),
            ([*everything, (f"row_number() over (order by {key})", "int")], source.sql),
        ]
        return self._select(*self.draw.choice(steps))
