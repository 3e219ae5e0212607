"""On PYTHONPATH under `pyspk run` and `pyspk submit`: the first import of this name turns the drop-in on."""

import sys

from pyspk.dropin import SparkModule

sys.modules[__name__] = SparkModule(__name__)
