"""The logical plan. API calls and SQL text build the same nodes, resolved as they are made."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from pyspk.plan.node import LineageNode
from pyspk.sql.logical.expressions import Attribute, Expr

if TYPE_CHECKING:
    from pyspk.sql.datasources.file.format import Bound
    from pyspk.sql.datasources.file.scan import Files, FileSource
    from pyspk.sql.execution.observing import Metrics

Attributes = tuple[Attribute, ...]
Definitions = Mapping[int, Expr]  # by the id of the attribute that each makes

EQUALITIES = ("({0} = {1})", "({0} IS NOT DISTINCT FROM {1})")
SMALL_BYTES = 1 << 20  # a query that reads no more runs in the driver
UNKNOWN_SIZE = 1 << 40


def ids(attributes: Iterable[Attribute]) -> frozenset[int]:
    return frozenset(attribute.detail for attribute in attributes)


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    children: tuple["Plan", ...] = ()
    defined: Definitions = field(default_factory=dict)
    made: Attributes = ()  # what it adds to its children's columns, or for most nodes all its columns

    def __post_init__(self) -> None:
        for name in (
            "output",
            "hidden",
            "size",
            "has_renames",
            "reads_files",
            "moves_rows",
        ):  # now, so that none recurses down a long plan later
            getattr(self, name)

    @property
    def child(self) -> "Plan":
        return self.children[0]

    @functools.cached_property
    def output(self) -> Attributes:
        return self.made

    @functools.cached_property
    def hidden(self) -> Attributes:
        """The join keys that a USING join below left out, which can still be asked for by their table or frame."""
        return ()

    @functools.cached_property
    def size(self) -> int:
        """Roughly the bytes that it reads."""
        return sum(child.size for child in self.children)

    @functools.cached_property
    def has_renames(self) -> bool:
        return bool(getattr(self, "renames", None)) or any(child.has_renames for child in self.children)

    @functools.cached_property
    def has_subquery(self) -> bool:
        return any("subquery" in each.kinds for each in self.defined.values())

    @functools.cached_property
    def reads_files(self) -> bool:
        """Or has a subquery, which may."""
        return isinstance(self, FileRelation) or self.has_subquery or any(child.reads_files for child in self.children)

    @functools.cached_property
    def moves_rows(self) -> bool:
        """Whether it, or anything below it, may give rows in another order than it gets them."""
        is_moving = isinstance(self, Join | Aggregate | Window | Sort | Repartition) or self.has_subquery
        return is_moving or any(child.moves_rows for child in self.children)

    @functools.cached_property
    def outer_references(self) -> frozenset[int]:
        used = frozenset[int]().union(*(each.references for each in self.defined.values()))
        used = used.union(*(child.outer_references for child in self.children))
        return used - ids(attribute for child in self.children for attribute in child.output) - ids(self.output)

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def describe(self) -> str:
        return f"{type(self).__name__} [{', '.join(self._details())}]"

    def _details(self) -> list[str]:
        named = {a.id: f"{self.defined[a.id].text} AS {a.name}#{a.id}" for a in self.made if a.id in self.defined}
        others = [each.text for key, each in self.defined.items() if key not in named]
        return [*(named.get(a.id, f"{a.name}#{a.id}") for a in self.made), *others]


@dataclass(frozen=True, eq=False, kw_only=True)
class Passing(Plan):
    """Its columns are its child's, and then its own."""

    @functools.cached_property
    def output(self) -> Attributes:
        return self.child.output + self.made

    @functools.cached_property
    def hidden(self) -> Attributes:
        return self.child.hidden


@dataclass(frozen=True, eq=False, kw_only=True)
class LocalRelation(Plan):
    batch: Any
    bounds: Sequence[int]  # of its partitions
    is_sized: bool = True  # whether Spark would know its size, and so broadcast it in a join

    @functools.cached_property
    def size(self) -> int:
        return int(self.batch.get_total_buffer_size())


@dataclass(frozen=True, eq=False, kw_only=True)
class Range(Plan):
    numbers: range
    partitions: int

    @functools.cached_property
    def size(self) -> int:
        return 8 * len(self.numbers)


@dataclass(frozen=True, eq=False, kw_only=True)
class FileRelation(Plan):
    source: "FileSource"
    files: "Files"
    positions: Mapping[int, int]  # of each attribute, among the source's columns
    bounds: Sequence["Bound"] = ()
    seen_on_slots: int | None = None  # where its rows' order can be seen, how many slots its splits are cut for

    @functools.cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files.files)

    def describe(self) -> str:
        pushed = f", PushedFilters: [{', '.join(' '.join(map(str, each)) for each in self.bounds)}]" * bool(self.bounds)
        return (
            f"Relation [{', '.join(self._details())}] {self.source.format.name}, {len(self.files.files)} files{pushed}"
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class ExistingRDD(Plan):
    batches: LineageNode
    is_stored: bool = False
    is_cache: bool = False
    known_size: int = UNKNOWN_SIZE

    @functools.cached_property
    def size(self) -> int:
        return self.known_size


@dataclass(frozen=True, eq=False, kw_only=True)
class Project(Plan):
    hides: Attributes = ()
    renames: Mapping[int, int] = field(default_factory=dict)  # for a join of a frame with itself
    is_opaque: bool = False  # a named subquery, which names cannot reach into

    @functools.cached_property
    def hidden(self) -> Attributes:
        return () if self.is_opaque else self.hides + self.child.hidden


@dataclass(frozen=True, eq=False, kw_only=True)
class Filter(Passing):
    @property
    def condition(self) -> Expr:
        return self.defined[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Sort(Passing):
    """`defined` holds the keys."""

    is_global: bool = True
    is_total: bool = False  # no two rows tie, so its child's order does not matter


@dataclass(frozen=True, eq=False, kw_only=True)
class Ordinal(Passing):
    """Adds a number that rises from row to row. Only its order means anything."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Observe(Passing):
    """Passes its child's rows on, and reports the aggregates in `defined`."""

    metrics: "Metrics"


@dataclass(frozen=True, eq=False, kw_only=True)
class Limit(Passing):
    count: int | None
    offset: int = 0

    def _details(self) -> list[str]:
        return [f"{self.count}", *([f"offset {self.offset}"] if self.offset else [])]


@dataclass(frozen=True, eq=False, kw_only=True)
class Window(Passing):
    """Its definitions share one partitioning and order."""

    is_pinned: bool = False  # it runs even if none of its columns is used


@dataclass(frozen=True, eq=False, kw_only=True)
class Generate(Passing):
    @property
    def generator(self) -> Expr:
        return self.defined[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluate(Passing):
    """Columns that are computed in Python, from arguments that are its child's columns."""

    most_rows: int | None = None  # that are used of each partition


@dataclass(frozen=True, eq=False, kw_only=True)
class Repartition(Passing):
    """`how` is "coalesce", "deal", "slice" (into runs of equal length), or "by": `defined[0]` is a row's partition."""

    how: str
    partitions: int
    is_seen: bool = False  # the order that dealing gives can be seen, so it cannot be skipped

    def _details(self) -> list[str]:
        return [self.how, str(self.partitions), *super()._details()]


@dataclass(frozen=True, eq=False, kw_only=True)
class MapBatches(Plan):
    function: Callable[..., Iterator[Any]]
    name: str

    def _details(self) -> list[str]:
        return [self.name, *super()._details()]


@dataclass(frozen=True, eq=False, kw_only=True)
class Aggregate(Plan):
    """The first `groups` of its columns are keys. `sets` picks some of those for each grouping set."""

    groups: int
    sets: Sequence[Sequence[int]] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Join(Plan):
    """`defined[0]` is its condition."""

    how: str  # inner, left, right, full, semi or anti

    @functools.cached_property
    def size(self) -> int:
        """With no equality to match by, it looks at every pair of rows."""
        left, right = (child.size for child in self.children)
        is_keyed = any(part.kind == "call" and part.detail in EQUALITIES for part in self.defined[0].walk())
        return left + right if is_keyed else max(left + right, min(left * right // 64, UNKNOWN_SIZE - 1))

    @functools.cached_property
    def output(self) -> Attributes:
        sides = self.children[:1] if self.how in ("semi", "anti") else self.children
        return tuple(attribute for index, side in enumerate(sides) for attribute in self._as_joined(side.output, index))

    @functools.cached_property
    def hidden(self) -> Attributes:
        sides = self.children[:1] if self.how in ("semi", "anti") else self.children
        return tuple(attribute for index, side in enumerate(sides) for attribute in self._as_joined(side.hidden, index))

    def _as_joined(self, attributes: Attributes, side: int) -> Attributes:
        may_be_missing = self.how in ("full", "left" if side else "right")
        return (
            tuple(a if a.nullable else a.replace(nullable=True) for a in attributes) if may_be_missing else attributes
        )

    def _details(self) -> list[str]:
        return [self.how, *super()._details()]


@dataclass(frozen=True, eq=False, kw_only=True)
class Union(Plan):
    """Its children's columns go by position."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PreviousLevel(Plan):
    """Within a recursion's step, the rows that it made last."""

    @property
    def name(self) -> str:
        return f"r{self.made[0].id}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Recursion(Plan):
    """Its first child's rows, and then its second's until there are none. Their columns go by position."""

    name: str  # that of its `PreviousLevel`
    levels: int  # with more it fails; negative for any number
    wanted_rows: int | None = None


def breaks_ties(window: Expr) -> bool:
    """Whether a window function's result depends on the order of rows with equal keys."""
    function, spec = window.args[0].detail, window.detail
    if function.function in ("rank", "dense_rank", "percent_rank", "cume_dist"):
        return False
    is_whole = spec.start.startswith("UNBOUNDED") and spec.end.startswith("UNBOUNDED")
    return bool(function.follows_order or function.needs_window or (spec.by_rows and not is_whole))


def project(child: Plan, output: Iterable[Attribute], defined: Definitions | None = None, **options: Any) -> Project:
    return Project(children=(child,), made=tuple(output), defined=defined or {}, **options)


def tree_text(root: Any, most_lines: int = sys.maxsize) -> str:
    """A plan, or anything with `describe` and `children`, as Spark draws it."""
    lines: list[str] = []
    stack = [(root, "", "")]
    while stack:
        if len(lines) == most_lines:
            return "\n".join([*lines, "…"])
        plan, lead, indent = stack.pop()
        lines.append(lead + plan.describe())
        for position, child in reversed(list(enumerate(plan.children))):
            is_last = position == len(plan.children) - 1
            stack.append((child, indent + ("+- " if is_last else ":- "), indent + ("   " if is_last else ":  ")))
    return "\n".join(lines)
