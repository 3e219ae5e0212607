"""Small data sets, and views of values that are the same on both engines. `here` is an empty folder."""

import itertools

import numpy as np
from pyspark.mllib.regression import LabeledPoint

_numbers, _draw = itertools.count(), np.random.RandomState(0)
# Nearly normal. Sums of integers have the same bits on every machine, as NumPy's normal draws and `@` do not.
_bells = _draw.randint(0, 2**48, (12, 60, 4)).sum(axis=0) / 2**48 - 6
_xs = _bells[:, :3] * [1, 2, 0.5]
_ys = _xs[:, 0] + 0.3 * _xs[:, 1] + _bells[:, 3]
P = sc.parallelize
vectors = P(list(_xs), 2)
real, two, three = (P([*map(LabeledPoint, ys, _xs)], 2) for ys in (_ys, _ys > 0, np.digitize(_ys, [-1, 1])))
counts = P([*map(LabeledPoint, 3 * (_ys > 0), abs(_xs).round())], 2)


def near(value, digits=6):
    """Floats to so many significant digits, within anything."""
    value = value.toArray() if hasattr(value, "toArray") else value
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, float):
        return 0.0 if abs(value) < 10.0**-digits else float(f"{value:.{digits}g}")
    return [near(item, digits) for item in value] if isinstance(value, list | tuple) else value


def reloaded(model):
    model.save(sc, path := str(here / f"model{next(_numbers)}"))
    return type(model).load(sc, path)


def line(model, digits=6):
    return near([model.weights, model.intercept, model.predict([1, 1, 1])], digits)
