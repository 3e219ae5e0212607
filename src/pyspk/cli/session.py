"""The session behind `pyspk shell` and `pyspk sql`."""

import sys

import pyspk.dropin  # noqa: F401
from pyspk import settings
from pyspk.api import launch
from pyspk.errors import PySparkException
from pyspk.sql.api.session import SparkSession


def start_session(command: str) -> SparkSession:
    """Its tables outlast the process unless the settings say otherwise, as in Spark's shells."""
    launch.system_properties().setdefault(settings.CATALOG_IMPLEMENTATION.key, "hive")
    try:
        return SparkSession.builder.getOrCreate()
    except (PySparkException, ImportError, OSError, ValueError) as error:
        sys.exit(f"pyspk {command}: {error}")
