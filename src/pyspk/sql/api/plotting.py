"""`DataFrame.plot`: reduces a frame to what a chart shows, and has plotly draw that."""

import inspect
import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pyspk import settings
from pyspk.errors import PySparkImportError, PySparkTypeError, PySparkValueError
from pyspk.sql import types as t
from pyspk.sql.api import functions as F
from pyspk.sql.api.column import Column

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame

__all__ = ["PySparkPlotAccessor"]

Names = str | Sequence[str] | None
OF_A_SAMPLE, OF_THE_FIRST_ROWS = ("area", "line", "scatter"), ("bar", "barh")
MOST_OUTLIERS, DENSITY_POINTS = 1001, 1000


class PySparkPlotAccessor:
    """Each method gives a figure of plotly's, and passes the keywords that it does not know on to plotly."""

    def __init__(self, data: "DataFrame") -> None:
        self.data = data

    def __call__(self, kind: str = "line", backend: str | None = None, **kwargs: Any) -> Any:
        if backend not in (None, "plotly"):
            raise PySparkValueError.of("UNSUPPORTED_PLOT_BACKEND", f"Only plotly draws frames, not {backend}.")
        try:
            import plotly
        except ImportError as error:
            raise PySparkImportError.of("PACKAGE_NOT_INSTALLED", "A plot needs plotly: pip install plotly") from error
        if kind in OF_A_SAMPLE + OF_THE_FIRST_ROWS:
            return plotly.plot((_sample if kind in OF_A_SAMPLE else _first_rows)(self.data), kind, **kwargs)
        drawers: dict[str, Any] = {"box": _box, "density": _density, "hist": _histogram, "kde": _density, "pie": _pie}
        if kind not in drawers:
            raise PySparkValueError.of("UNSUPPORTED_PLOT_KIND", f"There is no plot of the kind {kind}.")
        return drawers[kind](self.data, **kwargs)

    def line(self, x: str, y: Names, **kwargs: Any) -> Any:
        """Lines through a sample of the rows."""
        return self("line", x=x, y=y, **kwargs)

    def area(self, x: str, y: Names, **kwargs: Any) -> Any:
        """Stacked areas, from a sample of the rows."""
        return self("area", x=x, y=y, **kwargs)

    def scatter(self, x: str, y: str, **kwargs: Any) -> Any:
        """A point for each row of a sample."""
        return self("scatter", x=x, y=y, **kwargs)

    def bar(self, x: str, y: Names, **kwargs: Any) -> Any:
        """Upright bars for the first rows."""
        return self("bar", x=x, y=y, **kwargs)

    def barh(self, x: Names, y: Names, **kwargs: Any) -> Any:
        """Level bars for the first rows."""
        return self("barh", x=x, y=y, **kwargs)

    def pie(self, x: str, y: str | None = None, **kwargs: Any) -> Any:
        """A slice for each of the first rows. `subplots=True` gives each numeric column a pie."""
        return self("pie", x=x, y=y, **kwargs)

    def box(self, column: Names = None, **kwargs: Any) -> Any:
        """The quartiles and outliers of numeric columns."""
        return self("box", column=column, **kwargs)

    def kde(self, bw_method: float, column: Names = None, ind: Any = None, **kwargs: Any) -> Any:
        """Densities by a Gaussian kernel of that width, at some points or at a number of them."""
        return self("kde", bw_method=bw_method, column=column, ind=ind, **kwargs)

    def hist(self, column: Names = None, bins: int = 10, **kwargs: Any) -> Any:
        """How many values fall in each of some bins of equal width."""
        return self("hist", column=column, bins=bins, **kwargs)


# Choosing rows and columns


def _first_rows(frame: "DataFrame") -> Any:
    return frame.limit(frame._state.setting(settings.PLOTTED_ROWS)).toPandas()


def _sample(frame: "DataFrame") -> Any:
    """In the frame's order, and the same on each run."""
    numbered = frame.withColumn("plotted row", F.monotonically_increasing_id())
    chosen = numbered.orderBy(F.xxhash64("plotted row")).limit(frame._state.setting(settings.PLOTTED_ROWS))
    return chosen.orderBy("plotted row").drop("plotted row").toPandas()


def _numeric(frame: "DataFrame", wanted: Names) -> dict[str, Column]:
    numeric = [field.name for field in frame.schema if isinstance(field.dataType, t.NumericType)]
    names = numeric if wanted is None else [wanted] if isinstance(wanted, str) else wanted
    if others := [name for name in names if name not in numeric]:
        raise PySparkTypeError.of("PLOT_INVALID_TYPE_COLUMN", f"This plot is of numeric columns, unlike {others[0]}.")
    return {name: frame[t.quoted(name)] for name in names}


def _range(frame: "DataFrame", columns: dict[str, Column]) -> tuple[float, float]:
    (ends,) = frame.select(*(end(column) for column in columns.values() for end in (F.min, F.max))).take(1)
    if not (present := [float(end) for end in ends if end is not None and not math.isnan(end)]):
        raise PySparkValueError("There are no values to plot.")
    return min(present), max(present)


def _spaced(low: float, high: float, count: int) -> list[float]:
    return [low + (high - low) / max(1, count - 1) * index for index in range(count)]


# Drawing


def _pie(frame: "DataFrame", x: str | None = None, y: Names = None, subplots: bool = False, **options: Any) -> Any:
    import plotly.express
    import plotly.subplots

    if y is None and not subplots:
        raise PySparkValueError.of("UNSUPPORTED_PIE_PLOT_PARAM", "A pie needs a column y, or subplots=True.")
    rows = _first_rows(frame)
    pies = [plotly.express.pie(rows, names=x, values=name, **options) for name in _numeric(frame, y)]
    if not subplots:
        return pies[0]
    together = plotly.subplots.make_subplots(cols=len(pies), specs=[[{"type": "domain"} for _ in pies]])
    return together.add_traces([pie.data[0] for pie in pies], rows=1, cols=[*range(1, len(pies) + 1)])


def _box(frame: "DataFrame", column: Names = None, whis: float = 1.5, precision: float = 0.01, **options: Any) -> Any:
    import plotly.graph_objs as charts

    options = {"boxpoints": "suspectedoutliers", "notched": False, **options}
    if options["notched"] or options["boxpoints"] not in ("suspectedoutliers", False):
        raise PySparkValueError.of(
            "UNSUPPORTED_PLOT_BACKEND_PARAM", "A box has no notch, and shows its suspected outliers or no points."
        )
    boxes = [
        charts.Box(name=name, x=[place], **_box_of(frame, values, whis, precision), **options)
        for place, (name, values) in enumerate(_numeric(frame, column).items())
    ]
    return charts.Figure(boxes).update_layout(yaxis_title="value")


def _box_of(frame: "DataFrame", values: Column, whisker: float, precision: float) -> dict[str, Any]:
    quartiles = F.percentile_approx(values, [0.25, 0.5, 0.75], int(1 / precision))
    found, mean = frame.select(quartiles, F.avg(values)).take(1)[0]
    if found is None:
        return {}
    first, median, third = found
    reach = whisker * float(third - first)
    is_usual = values.between(float(first) - reach, float(third) + reach)
    lowest, highest = frame.where(is_usual).select(F.min(values), F.max(values)).take(1)[0]
    farthest = frame.where(~is_usual).select(values).orderBy(F.abs(values - median).desc(), values.desc())
    outliers = [value for (value,) in farthest.take(MOST_OUTLIERS)]
    marks = {"q1": first, "median": median, "q3": third, "mean": mean, "lowerfence": lowest, "upperfence": highest}
    return {name: [value] for name, value in marks.items()} | ({"y": [outliers]} if outliers else {})


def _density(frame: "DataFrame", bw_method: float, column: Names = None, ind: Any = None, **options: Any) -> Any:
    import pandas as pd
    import plotly.express

    columns, width = _numeric(frame, column), float(bw_method)
    if ind is None or isinstance(ind, int):
        low, high = _range(frame, columns)
        margin = (high - low) / 2
        ind = _spaced(low - margin, high + margin, DENSITY_POINTS if ind is None else ind)
    points, curves = [float(point) for point in ind], []
    grid = frame.sparkSession.createDataFrame(list(enumerate(points)), "place long, point double")
    for name, values in columns.items():
        distance = (F.col("value") - F.col("point")) / width
        height = F.avg(F.exp(distance * distance / -2)) / (width * math.sqrt(2 * math.pi))
        pairs = frame.select(values.cast("double").alias("value")).crossJoin(grid)
        heights: dict[int, float] = dict(pairs.groupBy("place").agg(height).collect())
        curves += [(heights.get(place), name, point) for place, point in enumerate(points)]
    table = pd.DataFrame(curves, columns=["Density", "names", "index"])
    figure = plotly.express.line(table, x="index", y="Density", **{"color": "names", **options})
    return figure.update_layout(xaxis_title=None)


def _histogram(frame: "DataFrame", column: Names = None, bins: int = 10, **options: Any) -> Any:
    import numpy as np
    import plotly.graph_objs as charts

    low, high = _range(frame, columns := _numeric(frame, column))
    edges = _spaced(low, high, bins + 1) if low < high else _spaced(low - 0.5, high + 0.5, bins + 1)
    spans = list(itertools.pairwise(edges))
    labels = [f"[{round(start, 9)}, {round(stop, 9)}{']' if stop == edges[-1] else ')'}" for start, stop in spans]
    layout = charts.Layout({key: options[key] for key in options.keys() & inspect.signature(charts.Layout).parameters})
    figure = charts.Figure(layout=layout)
    for name, values in columns.items():
        counts = _counts_by_bin(frame, values, edges)
        figure.add_bar(
            name=name,
            x=[(start + stop) / 2 for start, stop in spans],
            y=np.array([counts.get(index, 0) for index in range(bins)]),
            text=labels,
            hovertemplate=f"variable={name}<br>value=%{{text}}<br>count=%{{y}}",
        )
    return figure.update_layout(barmode="stack", xaxis_title="value", yaxis_title="count")


def _counts_by_bin(frame: "DataFrame", values: Column, edges: Sequence[float]) -> dict[int, int]:
    edges_passed = F.size(F.filter(F.lit(edges[1:-1]).cast("array<double>"), lambda edge: edge <= values))
    return dict(frame.where(values.isNotNull() & ~F.isnan(values)).groupBy(edges_passed).count().collect())
