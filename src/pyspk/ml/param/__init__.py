"""Parameters, and the objects that have them."""

from pyspk.ml.param.converters import TypeConverters
from pyspk.ml.param.params import Param, Params

__all__ = ["Param", "Params", "TypeConverters"]
