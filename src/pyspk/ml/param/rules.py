"""The words for declaring a parameter: `maxDepth = whole("How deep a tree may grow.", 5, between(0, 30))`."""

import functools
from typing import Any

from pyspk.ml.param.converters import TypeConverters
from pyspk.ml.param.params import Rule, declare

flag = functools.partial(declare, TypeConverters.toBoolean)
whole = functools.partial(declare, TypeConverters.toInt)
wholes = functools.partial(declare, TypeConverters.toListInt)
real = functools.partial(declare, TypeConverters.toFloat)
reals = functools.partial(declare, TypeConverters.toListFloat)
text = functools.partial(declare, TypeConverters.toString)
texts = functools.partial(declare, TypeConverters.toListString)
vector = functools.partial(declare, TypeConverters.toVector)
matrix = functools.partial(declare, TypeConverters.toMatrix)
anything = functools.partial(declare, TypeConverters.identity)


def at_least(least: float) -> Rule:
    return Rule(lambda value: value >= least, f"at least {least}")


def above(bound: float) -> Rule:
    return Rule(lambda value: value > bound, f"above {bound}")


def between(least: float, most: float) -> Rule:
    return Rule(lambda value: least <= value <= most, f"from {least} to {most}")


def one_of(*choices: Any, any_case: bool = False) -> Rule:
    lowered = [str(choice).lower() for choice in choices]
    return Rule(
        lambda value: value.lower() in lowered if any_case else value in choices,
        f"one of {', '.join(map(str, choices))}",
    )


FRACTION = Rule(lambda value: 0 < value <= 1, "above 0, and at most 1")
