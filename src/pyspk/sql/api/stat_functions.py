"""Summaries of a frame's columns."""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pyspk.errors import AnalysisException, IllegalArgumentException, PySparkValueError
from pyspk.sql import types as t
from pyspk.sql.analysis import local_relations
from pyspk.sql.api.column import Column, column_node, literal_node
from pyspk.sql.execution.errors import unwrapping_errors
from pyspk.sql.logical import syntax
from pyspk.sql.types import values

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame

MAX_TRANSPOSED_ROWS = 500
LEAST_SUPPORT = 1e-4
DESCRIPTION = ("count", "mean", "stddev", "min", "max")
SUMMARY = ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")


def _call(name: str, *args: Any, distinct: bool = False) -> Column:
    return Column(syntax.Call(name, [literal_node(arg) for arg in args], distinct))


def _statistic(name: str, column: Column, is_text: bool) -> Column:
    number = column.try_cast(t.DOUBLE) if is_text else column
    if name.endswith("%") and name[:-1].replace(".", "", 1).isdecimal():
        return _call("percentile_approx", number, float(name[:-1]) / 100)
    if name in ("count", "count_distinct", "approx_count_distinct", "min", "max"):
        return _call(
            name.replace("count_distinct", "count") if name == "count_distinct" else name,
            column,
            distinct=name == "count_distinct",
        )
    if name not in ("mean", "stddev"):
        raise IllegalArgumentException(f"{name} is not a recognised statistic")
    return _call(name, number)


def _as_texts(row: "DataFrame") -> list[str | None]:
    """Each type is cast once, as an array: DuckDB's time to plan many casts grows with the square of their number."""
    columns = row._plan.output
    types = [*dict.fromkeys(a.type for a in columns)]
    arrays = [_call("array", *(row._column(a) for a in columns if a.type == each)) for each in types]
    (found,) = row.select([each.cast(t.ArrayType(t.STRING)) for each in arrays]).take(1)
    texts = dict(zip(types, map(iter, found)))
    return [next(texts[a.type]) for a in columns]


def summary(frame: "DataFrame", statistics: Sequence[str]) -> "DataFrame":
    columns = [a for a in frame._plan.output if isinstance(a.type, t.NumericType | t.StringType)]
    cells = [
        _statistic(name.lower(), frame._column(a), isinstance(a.type, t.StringType))
        for a in columns
        for name in statistics
    ]
    row = iter(_as_texts(frame.agg(*cells)) if cells else ())
    table = {"summary": statistics, **{str(index): [next(row) for _ in statistics] for index in range(len(columns))}}
    return frame._of(local_relations.text_rows(table)).toDF("summary", *(a.name for a in columns))


def transposed(frame: "DataFrame", index: Column) -> "DataFrame":
    """The other columns become rows, under the index's values in order."""
    others = frame.drop(index)
    cells = _call("array", *(others[position] for position in range(len(others.columns))))
    table = frame.filter(index.isNotNull()).sort(index).select(index.cast(t.STRING), cells)
    if len(rows := table.take(MAX_TRANSPOSED_ROWS + 1)) > MAX_TRANSPOSED_ROWS:
        raise AnalysisException.of(
            "TRANSPOSE_EXCEED_ROW_LIMIT", f"at most {MAX_TRANSPOSED_ROWS} rows can become columns"
        )
    common = table.schema[1].dataType.elementType
    schema = t.StructType([t.StructField("key", t.STRING, False), *(t.StructField(row[0], common) for row in rows)])
    return frame.sparkSession.createDataFrame(list(zip(others.columns, *(row[1] for row in rows))), schema)


class DataFrameStatFunctions:
    """What `df.stat` gives: statistics of a DataFrame's columns."""

    def __init__(self, df: "DataFrame") -> None:
        self.df = df

    def _number(self, name: str) -> Column:
        if not isinstance(data_type := self.df._resolver().resolve(column_node(name)).type, t.NumericType):
            raise IllegalArgumentException(f"the column {name} is {data_type.simpleString()}, and not a number")
        return Column(column_node(name)).cast(t.DOUBLE)

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> list[Any]:
        """Gives a numeric column's quantiles, or a list of them for each of several columns.

        Probabilities go from 0 to 1. A `relativeError` of 0 asks for exact answers.
        """
        from pyspk.sql.api.quantiles import number_columns, quantiles

        if relativeError < 0 or not all(0 <= each <= 1 for each in probabilities):
            raise PySparkValueError("probabilities must be from 0 to 1, and relativeError at least 0")
        names = [col] if isinstance(col, str) else col
        batches = self.df._state.execution(self.df.select(*map(self._number, names))._plan).batches()
        found = quantiles(batches, number_columns, len(names), probabilities, relativeError)
        return found[0] if isinstance(col, str) else found

    def _of_pair(self, name: str, first: str, second: str, otherwise: float) -> float:
        pair = [_call("coalesce", self._number(each), 0.0) for each in (first, second)]
        result = self.df.agg(_call(name, *pair)).take(1)[0][0]
        return otherwise if result is None else float(result)

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """Gives Pearson's correlation of two numeric columns, in which null counts as 0. There is no other method."""
        if method not in (None, "pearson"):
            raise PySparkValueError.of("VALUE_NOT_PEARSON", f"the only method is pearson, not {method!r}")
        return self._of_pair("corr", col1, col2, float("nan"))

    def cov(self, col1: str, col2: str) -> float:
        """Gives the sample covariance of two numeric columns, in which null counts as 0."""
        return self._of_pair("covar_samp", col1, col2, 0.0)

    def crosstab(self, col1: str, col2: str) -> "DataFrame":
        """Counts the pairs of values, with a row for each value of `col1` and a column for each of `col2`."""
        row, column = (_call("coalesce", self.df[name].cast(t.STRING), "null") for name in (col1, col2))
        pairs = self.df.select(row.alias("row"), _call("replace", column, "`", "").alias("column"))
        return pairs.groupBy(pairs["row"].alias(f"{col1}_{col2}")).pivot("column").count().fillna(0)

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> "DataFrame":
        """Finds each column's values that make up at least `support` of the rows (0.01), and perhaps others too."""
        from pyspk.sql.functions.aggregates.frequent_items import counted_in, merged

        if not LEAST_SUPPORT <= (support := support or 0.01) <= 1:
            raise IllegalArgumentException(f"support must be from {LEAST_SUPPORT} to 1, not {support}")
        chosen, room = self.df.select(*cols), int(1 / support)
        types = [field.dataType for field in chosen.schema]
        batches = self.df._state.execution(chosen._plan).batches()
        with unwrapping_errors():
            parts = batches.mapPartitions(functools.partial(counted_in, types, room)).collect()
        found = [
            list(map(values.skipping_none(values.loader(of)), merged(of, room, [part[n] for part in parts])))
            for n, of in enumerate(types)
        ]
        fields = zip(cols, chosen.schema)
        schema = t.StructType(
            [
                t.StructField(f"{name}_freqItems", t.ArrayType(field.dataType, field.nullable), False)
                for name, field in fields
            ]
        )
        return self.df.sparkSession.createDataFrame([found], schema)

    def sampleBy(self, col: Column | str, fractions: Mapping[Any, float], seed: int | None = None) -> "DataFrame":
        """Samples rows with a probability for each value of `col`. A value that `fractions` lacks is left out."""
        if not all(0 <= share <= 1 for share in fractions.values()):
            raise IllegalArgumentException(f"fractions must be from 0 to 1, not {fractions}")
        branches = [
            part
            for key, share in fractions.items()
            for part in (Column(column_node(col)).eqNullSafe(key), float(share))
        ]
        return self.df.filter(
            _call("rand", *([] if seed is None else [seed])) < (_call("case", *branches, 0.0) if branches else 0.0)
        )
