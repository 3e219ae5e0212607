"""A frame: a logical plan, and the methods that make others from it or run it."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, overload

import pyarrow as pa

from pyspk import settings
from pyspk.api.rdd import RDD
from pyspk.api.sampling import seed_or_random
from pyspk.errors import (
    AnalysisException,
    IllegalArgumentException,
    NotSupportedError,
    PySparkAttributeError,
    PySparkIndexError,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
)
from pyspk.runtime.closures import Snapshot
from pyspk.runtime.storage_level import StorageLevel
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.analysis import columns, equality, generator_aliases, joins, python_plans, reshape, selection, watermarks
from pyspk.sql.analysis.context import Context
from pyspk.sql.analysis.resolver import Item, Resolver
from pyspk.sql.api import display, stat_functions
from pyspk.sql.api.column import Column, column_node, column_nodes, literal_node, spread
from pyspk.sql.api.correlated_subquery import Subqueries, may_correlate
from pyspk.sql.api.group import GroupedData, struct_schema
from pyspk.sql.api.java_dataframe import JavaFrame
from pyspk.sql.api.na_functions import NO_VALUE, DataFrameNaFunctions, Subset
from pyspk.sql.api.observation import Observation, plan_of_metrics
from pyspk.sql.api.stat_functions import DataFrameStatFunctions
from pyspk.sql.api.udtf import TableArg
from pyspk.sql.execution import batches, row_columns
from pyspk.sql.execution.batches import one_batch
from pyspk.sql.execution.errors import unwrapping_errors
from pyspk.sql.execution.python import user_functions
from pyspk.sql.logical import Plan, streams, syntax, tree_text
from pyspk.sql.logical.expressions import Attribute, attributes_of, schema_of
from pyspk.sql.logical.providers import UNKNOWN_SIZE
from pyspk.sql.logical.syntax import name_parts
from pyspk.sql.optimizer.goal import Seen
from pyspk.sql.parser.expressions import parse_expression
from pyspk.sql.session.cache import tables_of
from pyspk.sql.types import conversion, values
from pyspk.sql.types.coercion import is_orderable

if TYPE_CHECKING:
    import pandas as pd

    from pyspk.sql.api.merge_writer import MergeIntoWriter
    from pyspk.sql.api.plotting import PySparkPlotAccessor
    from pyspk.sql.api.readwriter import DataFrameWriter, DataFrameWriterV2
    from pyspk.sql.api.session import SparkSession
    from pyspk.sql.api.streaming import DataStreamWriter

UNSUPPORTED = {"pandas_api", "metadataColumn", "executionInfo"}


class DataFrame(Subqueries):
    """A table of named, typed columns, held as a plan that runs only when an action such as `collect` needs it.

    Transformations give a new DataFrame and leave this one as it is. `df["name"]` and `df.name` give a Column.
    """

    is_cached = False
    _outer: Resolver | None = None  # of the query around a subquery

    def __init__(self, jdf: Plan | JavaFrame, sql_ctx: "SparkSession") -> None:
        self._plan: Plan = jdf.frame._plan if isinstance(jdf, JavaFrame) else jdf
        self._session = getattr(sql_ctx, "sparkSession", sql_ctx)
        self._state = self._session._state

    def _of(self, plan: Plan) -> "DataFrame":
        frame = DataFrame(plan, self._session)
        frame._outer = self._outer
        return frame

    def _within(self, outer: Resolver | None) -> "DataFrame":
        plan, around = self._plan, outer
        while around is not None:
            plan, around = joins.apart_from(around.plan, plan), around.context.outer
        frame = self._of(plan)
        frame._outer = outer
        return frame

    @property
    def _context(self) -> Context:
        return self._state.context()._replace(outer=self._outer)

    def _resolver(self) -> Resolver:
        return Resolver(self._context, self._plan)

    def _built(self, items: Sequence[Item]) -> "DataFrame":
        return self._of(selection.build(self._context, self._plan, items))

    def _column(self, attribute: Attribute) -> Column:
        return Column(syntax.Resolved(attribute, self._plan))

    # Facts

    @property
    def _jdf(self) -> JavaFrame:
        return JavaFrame(self)

    @property
    def sparkSession(self) -> "SparkSession":
        """The session that this DataFrame belongs to."""
        return self._session

    sql_ctx = sparkSession

    @functools.cached_property
    def schema(self) -> t.StructType:
        """The columns' names, types and nullability, known without running the query."""
        return schema_of(self._plan.output)

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in order."""
        return [a.name for a in self._plan.output]

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        """Each column's name with its type as text, such as `("id", "bigint")`."""
        return [(a.name, a.type.simpleString()) for a in self._plan.output]

    def printSchema(self, level: int | None = None) -> None:
        """Prints the schema as a tree, down to `level` levels of nesting if that is given."""
        print(t.schema_tree(schema_of(self._plan.output), level))

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        """Prints the physical plan, or with `extended=True` the logical plans too.

        `mode` is simple, extended, codegen, cost or formatted. A stream shows only its analyzed plan.
        The mode analyze runs the query, and shows each operator's time, rows and bytes.
        """
        mode = extended if isinstance(extended, str) else mode or ("extended" if extended else "simple")
        if mode not in ("simple", "extended", "codegen", "cost", "formatted", "analyze"):
            raise IllegalArgumentException(f"Unknown explain mode: {mode}")
        if mode == "analyze":
            print(self._state.execution(self._plan).analyze())
        elif self.isStreaming:  # only a batch has a physical plan
            print(f"== Analyzed Logical Plan ==\n{tree_text.as_tree(tree_text.describe(self._plan))}\n")
        else:
            print(self._state.execution(self._plan).explain(mode))

    def isLocal(self) -> bool:
        """Tells whether this DataFrame is just rows that the driver already holds."""
        return isinstance(self._plan, logical.LocalRelation) and self._plan.is_sized

    def inputFiles(self) -> list[str]:
        """Lists the files of the tables that the query reads, each once."""
        return [*dict.fromkeys(file for table in tables_of(self._plan) for file in table.input_files())]

    def __repr__(self) -> str:
        if self._state.setting(settings.EAGER_EVAL):
            return self._show_string(*self._eager_size())
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def _repr_html_(self) -> str | None:
        if not self._state.setting(settings.EAGER_EVAL):
            return None
        count, limit = self._eager_size()
        return display.as_html(self.limit(count + 1)._batch(), self.schema, self._state.sql_conf, count, limit)

    def _eager_size(self) -> tuple[int, int]:
        return max(self._state.setting(settings.EAGER_ROWS), 0), self._state.setting(settings.EAGER_TRUNCATE)

    def __reduce__(self) -> NoReturn:
        raise PySparkRuntimeError("a DataFrame can be used only in the driver, not in a function that tasks run")

    def __copy__(self) -> "DataFrame":
        return self._of(self._plan)

    # Columns

    @overload
    def __getitem__(self, item: str | int) -> Column: ...

    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> "DataFrame": ...

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, str):
            if re.fullmatch("`.+`", item) and self._state.setting(settings.QUOTED_REGEX_COLUMN_NAMES):
                return self.colRegex(item)
            node = syntax.parse_name(item)
            if isinstance(node, syntax.Star):
                return Column(
                    node if node.of else syntax.Star(columns=[self._column(a)._jc for a in self._plan.output])
                )
            value = self._resolver().resolve(node)
            column = Column(syntax.Resolved(value, self._plan))
            return column if isinstance(value, Attribute) else column.alias(name_parts(item)[-1])
        if isinstance(item, int):
            return self._column(self._plan.output[item])
        if not isinstance(item, Column | list | tuple):
            raise PySparkTypeError.of("NOT_EXPECTED_TYPE", f"a DataFrame cannot be indexed by a {type(item).__name__}")
        return self.filter(item) if isinstance(item, Column) else self.select(*item)

    def __getattr__(self, name: str) -> Column:
        if name != "_plan" and any(a.name == name for a in self._plan.columns.named(name)):
            return self[f"`{name.replace('`', '``')}`"]
        if name in UNSUPPORTED:
            raise NotSupportedError(f"DataFrame.{name}")
        raise PySparkAttributeError.of(
            "ATTRIBUTE_NOT_SUPPORTED", f"A DataFrame has no attribute `{name}`, and this one no such column."
        )

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *filter(str.isidentifier, self.columns)})

    def _ipython_key_completions_(self) -> list[str]:
        return self.columns

    def colRegex(self, colName: str) -> Column:
        """Selects the columns whose names match a regular expression that is written between backticks."""
        is_pattern = len(colName) > 1 and colName[0] == colName[-1] == "`"
        return Column(syntax.Star(pattern=colName[1:-1])) if is_pattern else self[colName]

    @may_correlate
    def select(self, *cols: Any) -> "DataFrame":
        """Gives a DataFrame of these Columns or columns' names. `"*"` stands for all the columns."""
        return self._of(generator_aliases.select(self._context, self._plan, column_nodes(cols)))

    def selectExpr(self, *expr: Any) -> "DataFrame":
        """Gives a DataFrame of expressions that are written in SQL, such as `"price * 2 as doubled"`."""
        return self._of(
            generator_aliases.select(self._context, self._plan, [parse_expression(text) for text in spread(expr)])
        )

    def withColumn(self, colName: str, col: Column) -> "DataFrame":
        """Adds a column at the end, or replaces the one of that name where it stands."""
        return self.withColumns({colName: col})

    @may_correlate
    def withColumns(self, colsMap: Mapping[str, Column]) -> "DataFrame":
        """Adds or replaces several columns at once, from a dict of names to Columns."""
        for name, col in colsMap.items():
            if not isinstance(col, Column) or not isinstance(name, str):
                raise PySparkTypeError.of(
                    "NOT_EXPECTED_TYPE",
                    f"expected a name and a Column, not {name!r} and a {type(col).__name__}; lit() makes one",
                )
        return self._of(columns.assigned(self._context, self._plan, {name: col._jc for name, col in colsMap.items()}))

    def withColumnRenamed(self, existing: str, new: str) -> "DataFrame":
        """Renames a column. If there is none of that name, nothing changes."""
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> "DataFrame":
        """Renames columns by a dict of old names to new ones, and ignores names that it does not find."""
        return self._of(columns.renamed(self._context, self._plan, colsMap))

    def withMetadata(self, columnName: str, metadata: Mapping[str, Any]) -> "DataFrame":
        """Replaces the metadata of one column."""
        chosen = self._resolver().resolve(column_node(columnName))
        return self._built([Item(a, [a.name], metadata) if a.key == chosen.key else Item(a) for a in self._plan.output])

    def toDF(self, *cols: str) -> "DataFrame":
        """Renames all the columns by position. There must be as many names as columns."""
        if len(cols) != len(self._plan.output):
            raise IllegalArgumentException(
                f"The number of columns doesn't match: {list(cols)} were given for {self.columns}"
            )
        return self._built([Item(a, [name], a.metadata) for a, name in zip(self._plan.output, cols)])

    def drop(self, *cols: Any) -> "DataFrame":
        """Removes columns, and ignores names that it does not find."""
        unwanted = [col if isinstance(col, str) else column_node(col) for col in cols]
        return self._of(columns.dropped(self._context, self._plan, unwanted))

    def to(self, schema: t.StructType) -> "DataFrame":
        """Picks, orders and casts the columns by name, so that they fit `schema`."""
        return self._of(columns.conformed(self._context, self._plan, schema))

    def alias(self, alias: str) -> "DataFrame":
        """Names the DataFrame, so that `"alias.column"` can tell the sides of a join apart."""
        return self._of(selection.aliased_table(self._plan, [alias]))

    def transform(self, func: Callable[..., "DataFrame"], *args: Any, **kwargs: Any) -> "DataFrame":
        """Gives `func(self, *args, **kwargs)`, so that a function of your own fits into a chain of calls."""
        return func(self, *args, **kwargs)

    def zipWithIndex(self, indexColName: str = "index") -> "DataFrame":
        """Adds a last column that numbers the rows from 0, without gaps."""
        schema = schema_of(self._plan.output).add(indexColName, t.LONG, False)
        return self._session.createDataFrame(self.rdd.zipWithIndex().map(lambda pair: (*pair[0], pair[1])), schema)

    # Rows

    @may_correlate
    def filter(self, condition: Column | str) -> "DataFrame":
        """Keeps the rows for which a Column or a SQL condition is true. A null condition drops the row."""
        node = parse_expression(condition) if isinstance(condition, str) else column_node(condition)
        return self._of(selection.where(self._context, self._plan, node))

    where = filter

    def _by_position(self, cols: Sequence[Any]) -> list[syntax.Node]:
        """Numbers count columns from one. To sort by, a negative one is descending."""
        if any(isinstance(col, int) and not 0 < abs(col) <= len(self._plan.output) for col in spread(cols)):
            raise PySparkIndexError.of("INDEX_OUT_OF_RANGE", f"positions go from 1 to {len(self._plan.output)}")
        return [
            (self[col - 1] if col > 0 else self[-col - 1].desc())._jc if isinstance(col, int) else column_node(col)
            for col in spread(cols)
        ]

    def _sorted(self, cols: Sequence[Any], ascending: Any, is_global: bool) -> "DataFrame":
        if not (keys := self._by_position(cols)):
            raise PySparkValueError.of("CANNOT_BE_EMPTY", "At least one column must be specified.")
        directions = ascending if isinstance(ascending, list | tuple) else itertools.repeat(ascending)
        keys = [key if direction else Column(key).desc()._jc for key, direction in zip(keys, directions)]
        return self._of(selection.sort(self._context, self._plan, keys, is_global))

    def sort(self, *cols: Any, ascending: Any = True, **_: object) -> "DataFrame":
        """Orders all the rows by Columns, names, or positions that start at 1.

        `ascending` is one bool, or a list with one for each key. A negative position sorts descending.
        """
        return self._sorted(cols, ascending, is_global=True)

    orderBy = sort

    def sortWithinPartitions(self, *cols: Any, ascending: Any = True) -> "DataFrame":
        """Orders the rows of each partition by the keys that `sort` takes, and moves none to another."""
        return self._sorted(cols, ascending, is_global=False)

    def limit(self, num: int) -> "DataFrame":
        """Keeps at most the first `num` rows."""
        return self._of(selection.limit(self._plan, num))

    def offset(self, num: int) -> "DataFrame":
        """Skips the first `num` rows."""
        return self._of(selection.limit(self._plan, None, num))

    def distinct(self) -> "DataFrame":
        """Keeps one of each set of equal rows."""
        return self.dropDuplicates()

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> "DataFrame":
        """Keeps one row for each combination of values in the columns `subset`, or in all columns."""
        if isinstance(subset, str):
            raise PySparkTypeError.of("NOT_EXPECTED_TYPE", "subset is a list of names")
        keys = (
            None
            if subset is None
            else [a for name in subset for a in columns.required(self._context, self._plan, name)]
        )
        return self._of(selection.distinct(self._context, self._plan, keys))

    drop_duplicates = dropDuplicates

    @property
    def isStreaming(self) -> bool:
        """Whether the rows come from a stream, in which case `writeStream` runs the query."""
        return streams.is_streaming(self._plan)

    def withWatermark(self, eventTime: str, delayThreshold: str) -> "DataFrame":
        """Declares how late a stream's rows may come, so that older state can be dropped.

        `eventTime` names a timestamp column, and `delayThreshold` is text such as `"10 minutes"`.
        """
        [column, *_] = columns.required(self._context, self._plan, eventTime)
        return self._of(watermarks.with_watermark(self._plan, column, delayThreshold))

    def dropDuplicatesWithinWatermark(self, subset: Sequence[str] | None = None) -> "DataFrame":
        """Drops a stream's duplicates that come within the watermark's delay. It raises if this is no stream."""
        if not self.isStreaming:
            raise AnalysisException("dropDuplicatesWithinWatermark is for streams.")
        plan = self.dropDuplicates(subset)._plan
        return self._of(plan.with_children(plan.children[0].replace(is_within_watermark=True)))

    def sample(self, withReplacement: Any = None, fraction: Any = None, seed: int | None = None) -> "DataFrame":
        """Picks each row at random with the probability `fraction`, so the number of rows varies.

        `withReplacement` may be left out, as in `sample(0.1, 42)`. If it is true, a row may come several times.
        """
        if isinstance(withReplacement, float):
            withReplacement, fraction, seed = False, withReplacement, seed if fraction is None else fraction
        if not isinstance(fraction, float):
            raise PySparkTypeError.of("NOT_EXPECTED_TYPE", f"the fraction of a sample is a float, not {fraction!r}")
        if not withReplacement:
            return self._of(reshape.sample(self._context, self._plan, 0, fraction, seed))
        return self._of(reshape.sample_with_replacement(self._plan, fraction, seed_or_random(seed)))

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list["DataFrame"]:
        """Deals the rows at random into DataFrames whose sizes are roughly in proportion to `weights`."""
        if any(weight < 0 for weight in weights) or not sum(weights):
            raise PySparkValueError.of("VALUE_NOT_POSITIVE", f"weights must be positive, not {weights}")
        keys = [self._column(a) for a in self._plan.output if is_orderable(a.type)]
        plan, seed = (
            (self.sortWithinPartitions(*keys) if keys else self)._plan,
            seed_or_random(seed),
        )
        bounds = itertools.accumulate((weight / sum(weights) for weight in weights), initial=0.0)
        return [
            self._of(reshape.sample(self._context, plan, low, high, seed)) for low, high in itertools.pairwise(bounds)
        ]

    # Several frames

    def join(self, other: "DataFrame", on: Any = None, how: str | None = None) -> "DataFrame":
        """Joins on a condition, or on names of columns that both sides have, which then appear once.

        `how` is inner (the default), cross, left, right, full, semi or anti, or a longer spelling such as left_outer.
        """
        keys = list(on) if isinstance(on, list | tuple) else [] if on is None else [on]
        if keys and all(isinstance(key, str) for key in keys):
            return self._of(joins.join_using(self._context, self._plan, other._plan, how or "inner", keys))
        condition = functools.reduce(lambda a, b: syntax.Call("and", [a, b]), column_nodes(keys)) if keys else None
        return self._of(joins.join_on(self._context, self._plan, other._plan, how or "inner", condition))

    def crossJoin(self, other: "DataFrame") -> "DataFrame":
        """Pairs each row with every row of `other`."""
        return self.join(other)

    def union(self, other: "DataFrame") -> "DataFrame":
        """Appends the rows of `other`, matching columns by position and keeping duplicates."""
        return self._of(joins.union(self._context, self._plan, other._plan))

    unionAll = union

    def unionByName(self, other: "DataFrame", allowMissingColumns: bool = False) -> "DataFrame":
        """Appends the rows of `other`, matching columns by name.

        A column that one side lacks raises, or with `allowMissingColumns` is null there.
        """
        return self._of(joins.union_by_name(self._context, self._plan, other._plan, allowMissingColumns))

    def _compared(self, other: "DataFrame", intersects: bool, keeps_copies: bool) -> "DataFrame":
        return self._of(joins.intersect_or_except(self._context, self._plan, other._plan, intersects, keeps_copies))

    def intersect(self, other: "DataFrame") -> "DataFrame":
        """Gives the distinct rows that are in both DataFrames."""
        return self._compared(other, intersects=True, keeps_copies=False)

    def intersectAll(self, other: "DataFrame") -> "DataFrame":
        """Gives the rows that are in both DataFrames, each as often as the side with fewer copies has it."""
        return self._compared(other, intersects=True, keeps_copies=True)

    def subtract(self, other: "DataFrame") -> "DataFrame":
        """Gives the distinct rows that are not in `other`."""
        return self._compared(other, intersects=False, keeps_copies=False)

    def exceptAll(self, other: "DataFrame") -> "DataFrame":
        """Removes one copy of a row for each copy in `other`, and keeps the remaining duplicates."""
        return self._compared(other, intersects=False, keeps_copies=True)

    def lateralJoin(self, other: "DataFrame", on: Column | None = None, how: str | None = None) -> "DataFrame":
        """Joins each row to a DataFrame that may use that row's columns through `Column.outer`."""
        right = other._within(self._resolver())._plan
        return self._of(
            python_plans.lateral_join(self._context, self._plan, right, how or "inner", None if on is None else on._jc)
        )

    def nearestByJoin(
        self,
        other: "DataFrame",
        rankingExpression: Column,
        numResults: int,
        mode: str,
        direction: str,
        *,
        joinType: str = "inner",
    ) -> "DataFrame":
        """Joins each row to the `numResults` rows of `other` that rank best for it.

        `direction` is distance, where the least is best, or similarity. `mode` is approx or exact, and both rank every
        pair. `joinType` is inner or leftouter.
        """
        from pyspk.sql.api.nearest_join import nearest

        return nearest(self, other, rankingExpression, int(numResults), mode, direction, joinType)

    def asTable(self) -> TableArg:
        """Makes this DataFrame an argument for a table function, which can then be partitioned and ordered."""
        return TableArg(syntax.TableArgument(lambda _: self._plan))

    def zip(self, other: "DataFrame") -> "DataFrame":
        """Puts the columns of `other` beside these. Both have to be selections of columns from the same DataFrame."""
        return self._of(equality.side_by_side(self._plan, other._plan))

    def sameSemantics(self, other: "DataFrame") -> bool:
        """Tells whether both DataFrames have the same plan. False does not mean that their rows differ."""
        return equality.canonical_form(self._plan) == equality.canonical_form(other._plan)

    def semanticHash(self) -> int:
        """Gives a hash of the plan, which within one process is equal wherever `sameSemantics` holds."""
        return hash(equality.canonical_form(self._plan)) % (1 << 31)

    # Groups and summaries

    def groupBy(self, *cols: Any) -> GroupedData:
        """Groups the rows for aggregation by Columns, names, or positions that start at 1. Null is a key too."""
        return GroupedData(self, self._by_position(cols))

    groupby = groupBy

    def rollup(self, *cols: Any) -> GroupedData:
        """Groups by each leading part of the keys, which gives subtotals and a grand total."""
        return GroupedData(self, keys := self._by_position(cols), selection.rollup(len(keys)))

    def cube(self, *cols: Any) -> GroupedData:
        """Groups by every subset of the keys, the empty one included."""
        return GroupedData(self, keys := self._by_position(cols), selection.cube(len(keys)))

    def groupingSets(self, groupingSets: Sequence[Sequence[Any]], *cols: Any) -> GroupedData:
        """Groups by each of the listed sets of keys. `cols` has to hold every key that a set uses."""
        resolve, keys = self._resolver().resolve, column_nodes(cols)
        positions = {resolve(key).key: index for index, key in enumerate(keys)}
        sets = [[resolve(node).key for node in column_nodes(chosen)] for chosen in groupingSets]
        if not all(key in positions for chosen in sets for key in chosen):
            raise AnalysisException.of(
                "GROUPING_COLUMN_MISMATCH", "each column of a grouping set has to be among the keys"
            )
        return GroupedData(self, keys, [[positions[key] for key in chosen] for chosen in sets])

    @may_correlate
    def agg(self, *exprs: Any) -> "DataFrame":
        """Aggregates all the rows into one, by aggregate Columns or by a dict such as `{"price": "max"}`."""
        return self.groupBy().agg(*exprs)

    def unpivot(self, ids: Any, values: Any, variableColumnName: str, valueColumnName: str) -> "DataFrame":
        """Turns the columns `values` into rows that hold a column's name and its value, beside the columns `ids`.

        If `values` is None, it stands for all the other columns. Null values are kept.
        """
        keys, cells = (None if cols is None else self._resolver().items(column_nodes([cols])) for cols in (ids, values))
        rows = None if cells is None else [reshape.melted([cell]) for cell in cells]
        return self._of(
            reshape.unpivot(
                self._context, self._plan, keys, rows, (variableColumnName, valueColumnName), keeps_nulls=True
            )
        )

    melt = unpivot

    def transpose(self, indexColumn: Any = None) -> "DataFrame":
        """Turns rows into columns, named by the values of `indexColumn` or else of the first column.

        It runs the query at once, and raises for more than 500 rows.
        """
        return stat_functions.transposed(self, self[0] if indexColumn is None else Column(column_node(indexColumn)))

    def observe(self, observation: Observation | str, *exprs: Column) -> "DataFrame":
        """Computes aggregates while the rows pass, for an `Observation`, or under a name for a stream's progress."""
        measured = plan_of_metrics(self, exprs)
        if isinstance(observation, Observation):
            return self._of(observation._observe(self, measured))
        if self.isStreaming:
            return self._of(streams.CollectMetrics(self._plan, observation, measured))
        return self._of(self._plan)  # under a mere name, only listeners would get them

    def describe(self, *cols: Any) -> "DataFrame":
        """Gives the count, mean, standard deviation, minimum and maximum of numeric and text columns, as text."""
        return stat_functions.summary(self.select(*cols) if spread(cols) else self, stat_functions.DESCRIPTION)

    def summary(self, *names: Any) -> "DataFrame":
        """Gives statistics of the numeric and text columns, as text: by default those of `describe` and the quartiles.

        A name is count, count_distinct, approx_count_distinct, mean, stddev, min, max, or a percentile such as `"75%"`.
        """
        return stat_functions.summary(self, spread(names) or stat_functions.SUMMARY)

    @property
    def na(self) -> DataFrameNaFunctions:
        """The methods that drop, fill and replace missing values."""
        return DataFrameNaFunctions(self)

    def dropna(self, how: str = "any", thresh: int | None = None, subset: Subset = None) -> "DataFrame":
        """Drops the rows in which `"any"` or `"all"` of the columns `subset` are null or NaN.

        `thresh` overrides `how`, and keeps the rows that have at least so many values.
        """
        return self.na.drop(how, thresh, subset)

    def fillna(self, value: Any, subset: Subset = None) -> "DataFrame":
        """Replaces null and NaN in the columns whose type suits `value`, or by a dict of names to values."""
        return self.na.fill(value, subset)

    def replace(self, to_replace: Any, value: Any = NO_VALUE, subset: Subset = None) -> "DataFrame":
        """Swaps values for others: one value, a list, or a dict of old to new. All are numbers, text or bools alike."""
        return self.na.replace(to_replace, value, subset)

    @property
    def stat(self) -> DataFrameStatFunctions:
        """The methods for quantiles, correlation, cross tables and stratified samples."""
        return DataFrameStatFunctions(self)

    @property
    def plot(self) -> "PySparkPlotAccessor":
        """Draws charts with plotly."""
        from pyspk.sql.api.plotting import PySparkPlotAccessor

        return PySparkPlotAccessor(self)

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> list[Any]:
        """Gives a numeric column's quantiles, or a list of them for each of several columns.

        Probabilities go from 0 to 1. A `relativeError` of 0 asks for exact answers.
        """
        return self.stat.approxQuantile(col, probabilities, relativeError)

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """Gives Pearson's correlation of two numeric columns, in which null counts as 0. There is no other method."""
        return self.stat.corr(col1, col2, method)

    def cov(self, col1: str, col2: str) -> float:
        """Gives the sample covariance of two numeric columns, in which null counts as 0."""
        return self.stat.cov(col1, col2)

    def crosstab(self, col1: str, col2: str) -> "DataFrame":
        """Counts the pairs of values, with a row for each value of `col1` and a column for each of `col2`."""
        return self.stat.crosstab(col1, col2)

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> "DataFrame":
        """Finds each column's values that make up at least `support` of the rows (0.01), and perhaps others too."""
        return self.stat.freqItems(cols, support)

    def sampleBy(self, col: Column | str, fractions: Mapping[Any, float], seed: int | None = None) -> "DataFrame":
        """Samples rows with a probability for each value of `col`. A value that `fractions` lacks is left out."""
        return self.stat.sampleBy(col, fractions, seed)

    # Partitions and storage

    def _repartitioned(self, how: str, first: Any, cols: Sequence[Any]) -> "DataFrame":
        count, keys = (
            (first, column_nodes(cols))
            if isinstance(first, int)
            else (self._state.shuffle_partitions, column_nodes([first, *cols]))
        )
        if not keys and how != "hash":
            raise PySparkValueError.of("CANNOT_BE_EMPTY", "At least one column must be specified.")
        how, is_default = how if keys else "round_robin", not isinstance(first, int)
        return self._of(reshape.repartition(self._context, self._plan, how, count, keys, is_default))

    def repartition(self, numPartitions: Any, *cols: Any) -> "DataFrame":
        """Shuffles the rows into partitions by a hash of `cols`, or evenly without any. The number may be left out."""
        return self._repartitioned("hash", numPartitions, cols)

    def repartitionByRange(self, numPartitions: Any, *cols: Any) -> "DataFrame":
        """Shuffles the rows so that each partition holds one range of the keys. The number may be left out."""
        return self._repartitioned("range", numPartitions, cols)

    def repartitionById(self, numPartitions: int, partitionIdCol: Any) -> "DataFrame":
        """Sends each row to the partition that an integer column names, modulo `numPartitions`."""
        return self._repartitioned("id", numPartitions, [partitionIdCol])

    def coalesce(self, numPartitions: int) -> "DataFrame":
        """Merges partitions down to at most `numPartitions`, without a shuffle."""
        return self._of(reshape.repartition(self._context, self._plan, "coalesce", numPartitions))

    def hint(self, name: str, *parameters: Any) -> "DataFrame":
        """Applies a hint about partitions, such as coalesce, repartition or rebalance. Others change nothing."""
        arguments = [column_node(each) if isinstance(each, str) else literal_node(each) for each in spread(parameters)]
        return self._of(reshape.hinted(self._context, self._plan, name, arguments, self._state.shuffle_partitions))

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> Self:
        """Has the rows kept at `storageLevel` once they are computed, for later queries to reuse."""
        self._state.cache(self._plan, storageLevel)
        self.is_cached = True
        return self

    def cache(self) -> Self:
        """Has the rows kept in memory, or else on disk, once they are computed, for later queries to reuse."""
        return self.persist()

    def unpersist(self, blocking: bool = False) -> Self:
        """Discards the cached rows. With `blocking` it waits until they are gone."""
        self._state.cache_manager.uncache(self._plan, blocking)
        self.is_cached = False
        return self

    @property
    def storageLevel(self) -> StorageLevel:
        """How the rows are cached, which is `StorageLevel.NONE` if they are not."""
        return self._state.cache_manager.storage_level(self._plan)

    def _checkpointed(self, mark: Callable[[RDD[Any]], None], eager: bool) -> "DataFrame":
        stored = self._state.execution(self._plan).batches(Seen.NOTHING)  # stored rows keep their places
        mark(stored)
        with unwrapping_errors():
            size = stored.map(lambda batch: batch.nbytes).sum() if eager else UNKNOWN_SIZE
        return self._of(logical.ExistingRDD(self._plan.output, stored._node, size, is_stored=eager))

    def checkpoint(self, eager: bool = True) -> "DataFrame":
        """Saves the rows under the folder of `SparkContext.setCheckpointDir`, and gives a DataFrame that reads them.

        Unless `eager`, they are saved at the first action.
        """
        return self._checkpointed(RDD.checkpoint, eager)

    def localCheckpoint(self, eager: bool = True, storageLevel: StorageLevel | None = None) -> "DataFrame":
        """Keeps the rows in the executors' storage, and gives a DataFrame that reads them and has no earlier plan."""
        return self._checkpointed(
            lambda stored: (stored.persist(storageLevel) if storageLevel else stored).localCheckpoint(), eager
        )

    # Views

    def _view(self, name: str, is_global: bool, replace: bool) -> None:
        if len(parts := name_parts(name)) > 1:
            raise AnalysisException.of(
                "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", f"a temporary view's name has no dots, and {name} has"
            )
        self._state.add_view(parts[0], self._plan, is_global, replace)

    def createTempView(self, name: str) -> None:
        """Names the DataFrame for this session's SQL, and raises if a temporary view has that name."""
        self._view(name, is_global=False, replace=False)

    def createOrReplaceTempView(self, name: str) -> None:
        """Names the DataFrame for this session's SQL, in place of any temporary view of that name."""
        self._view(name, is_global=False, replace=True)

    registerTempTable = createOrReplaceTempView

    def createGlobalTempView(self, name: str) -> None:
        """Names the DataFrame `global_temp.name` for all the application's sessions, and raises if that is taken."""
        self._view(name, is_global=True, replace=False)

    def createOrReplaceGlobalTempView(self, name: str) -> None:
        """Names the DataFrame `global_temp.name` for all the application's sessions, in place of any such view."""
        self._view(name, is_global=True, replace=True)

    # Python functions over partitions

    def _mapped(
        self, run: Callable[..., Iterator[Any]], func: Callable[..., Any], schema: t.StructType | str, barrier: bool
    ) -> "DataFrame":
        gives = struct_schema(schema)
        function = functools.partial(run, Snapshot(func), schema_of(self._plan.output), gives, self._state.sql_conf)
        return self._of(logical.MapBatches(self._plan, attributes_of(gives), function, run.__name__, barrier))

    def mapInPandas(self, func: Callable[..., Any], schema: t.StructType | str, barrier: bool = False) -> "DataFrame":
        """Calls `func` for each partition with an iterator of pandas DataFrames. It yields others that fit `schema`."""
        return self._mapped(user_functions.map_in_pandas, func, schema, barrier)

    def mapInArrow(self, func: Callable[..., Any], schema: t.StructType | str, barrier: bool = False) -> "DataFrame":
        """Calls `func` for each partition with an iterator of Arrow batches. It yields others that fit `schema`."""
        return self._mapped(user_functions.map_in_arrow, func, schema, barrier)

    @functools.cached_property
    def rdd(self) -> RDD[t.Row]:
        """The rows as an RDD of `Row`."""
        source = self._state.execution(self._plan).batches()
        return source._then(row_columns.to_rows_step(schema_of(self._plan.output)))

    def toJSON(self, use_unicode: bool = True) -> RDD[Any]:
        """Gives an RDD with each row as JSON text, or as bytes if `use_unicode` is false."""
        whole = syntax.Call("struct", [syntax.Star()])
        texts = self.select(Column(syntax.Call("to_json", [whole]))).rdd
        return texts.map(lambda row: row[0] if use_unicode else row[0].encode())

    # Actions

    def mergeInto(self, table: str, condition: Any) -> "MergeIntoWriter":
        """Starts a MERGE of these rows into a table, whose rows they match by `condition`."""
        from pyspk.sql.api.merge_writer import MergeIntoWriter

        return MergeIntoWriter(self, table, condition)

    def writeTo(self, table: str) -> "DataFrameWriterV2":
        """Starts a write to a named table, which a call such as `create` or `append` then carries out."""
        from pyspk.sql.api.readwriter import DataFrameWriterV2

        return DataFrameWriterV2(self, table)

    @property
    def write(self) -> "DataFrameWriter":
        """A new writer that saves the rows to files or a table. It raises for a stream."""
        from pyspk.sql.api.readwriter import DataFrameWriter

        if self.isStreaming:
            raise AnalysisException.of("CALL_ON_STREAMING_DATASET_UNSUPPORTED", "A stream is written by writeStream.")
        return DataFrameWriter(self)

    @property
    def writeStream(self) -> "DataStreamWriter":
        """A new writer that starts a streaming query. It raises unless this is a stream."""
        from pyspk.sql.api.streaming import DataStreamWriter

        if not self.isStreaming:
            raise AnalysisException.of(
                "WRITE_STREAM_NOT_ALLOWED", "writeStream is for streams. This DataFrame has write."
            )
        return DataStreamWriter(self)

    def _batch(self) -> Any:
        return self._state.batch_of(self._plan)

    def collect(self) -> list[t.Row]:
        """Runs the query and brings all its rows into the driver's memory."""
        schema = schema_of(self._plan.output)
        return [row for batch in self._state.execution(self._plan).collect() for row in values.rows_of(batch, schema)]

    def count(self) -> int:
        """Runs the query and gives the number of its rows."""
        return int(self.groupBy().count().collect()[0][0])

    def isEmpty(self) -> bool:
        """Tells whether there are no rows, by asking for only one."""
        return not self.select().take(1)

    def take(self, num: int) -> list[t.Row]:
        """Gives the first `num` rows as a list, or all if there are fewer."""
        return self.limit(num).collect()

    @overload
    def head(self, n: None = None) -> t.Row | None: ...

    @overload
    def head(self, n: int) -> list[t.Row]: ...

    def head(self, n: int | None = None) -> t.Row | list[t.Row] | None:
        """Gives the first row, or None if there is none. With `n`, it gives a list of up to so many rows."""
        return next(iter(self.take(1)), None) if n is None else self.take(n)

    def first(self) -> t.Row | None:
        """Gives the first row, or None if there is none."""
        return self.head()

    def tail(self, num: int) -> list[t.Row]:
        """Gives the last `num` rows as a list, or all if there are fewer."""
        if num < 0:
            raise AnalysisException.of("INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE", f"a tail cannot have {num} rows")
        last = functools.partial(batches.last_rows, num)
        with unwrapping_errors():
            parts = last(self._state.execution(self._plan).batches().mapPartitions(last).collect())
        return list(batches.to_rows(schema_of(self._plan.output), parts))

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[t.Row]:
        """Iterates over the rows, bringing one partition at a time to the driver."""
        return self.rdd.toLocalIterator(prefetchPartitions)

    def foreach(self, f: Callable[[t.Row], object]) -> None:
        """Calls `f` with each row, in the executors and not in the driver."""
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[[Any], object]) -> None:
        """Calls `f` with an iterator over each partition's rows, in the executors and not in the driver."""
        self.rdd.foreachPartition(f)

    def _show_string(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> str:
        if type(n) is not int or not isinstance(vertical, bool):
            raise PySparkTypeError.of(
                "NOT_EXPECTED_TYPE", f"n is an int and vertical a bool, not {n!r} and {vertical!r}"
            )
        count, limit = max(n, 0), 20 if truncate is True else int(truncate)
        batch = self.limit(count + 1)._batch()
        return display.drawn(batch, schema_of(self._plan.output), self._state.sql_conf, count, limit, vertical)

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Prints the first `n` rows as a table, or with `vertical` one value to a line.

        `truncate` cuts values to 20 characters, or to the number that it gives.
        """
        print(self._show_string(n, truncate, vertical))

    def toArrow(self) -> Any:
        """Runs the query and brings all its rows to the driver as a `pyarrow.Table`."""
        schema, parts = schema_of(self._plan.output), self._state.execution(self._plan).collect()
        form = conversion.ArrowForm(has_large_types=self._state.setting(settings.ARROW_LARGE_TYPES))
        return pa.Table.from_batches(
            [conversion.to_arrow(batch, schema, form) for batch in parts or [one_batch([], self._plan.output)]]
        )

    def toPandas(self) -> "pd.DataFrame":
        """Runs the query and brings all its rows to the driver as a pandas DataFrame."""
        return conversion.collected_to_pandas(self._batch(), schema_of(self._plan.output), self._state.sql_conf)
