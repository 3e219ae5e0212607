"""From a master URL to its backend."""

import functools
import sys
from collections.abc import Mapping
from contextlib import suppress

from pyspk import settings
from pyspk.backends.base import Backend
from pyspk.backends.local.backend import LocalBackend
from pyspk.errors import NotSupportedError


def default_master() -> str:
    """The cluster of the program's `distributed.Client` if it has one, and otherwise this machine."""
    with suppress(KeyError, ValueError):
        sys.modules["distributed"].Client.current()
        return "dask://"
    return settings.MASTER.default


def is_cluster(master: str) -> bool:
    return master.startswith(("spark://", "dask://", "local-cluster")) or master == "yarn"


def require_supported_master(master: str) -> None:
    if master.startswith("yarn-"):
        raise NotSupportedError(f"the master {master!r}", "As in Spark, use the master yarn and --deploy-mode.")
    if master.startswith(("k8s://", "mesos://")):
        raise NotSupportedError(
            f"the master {master!r}",
            "Start a Dask cluster there (with Dask Gateway, dask-kubernetes or dask-jobqueue), and use dask://ADDRESS.",
        )


def start_backend(conf: Mapping[str, str]) -> Backend:
    master = settings.MASTER.of(conf)
    require_supported_master(master)
    if not is_cluster(master):
        return LocalBackend(conf)
    require_cluster_extra()
    launcher = None
    if master == "yarn":
        from pyspk.backends.yarn.application import YarnApplication

        launcher = YarnApplication(conf)  # its JVM starts while Dask is imported
    from pyspk.backends.dask.backend import DaskBackend

    if launcher is None:
        from pyspk.backends.dask.masters import find

        return DaskBackend(conf, functools.partial(find, conf))
    from pyspk.backends.yarn.cluster import YarnCluster

    return DaskBackend(conf, functools.partial(YarnCluster, conf, launcher))


def require_cluster_extra() -> None:
    from importlib.util import find_spec

    if not (find_spec("distributed") and find_spec("cryptography")):
        raise ModuleNotFoundError("Clusters need pyspk's extra [cluster]: pip install '.[cluster]' in its checkout.")
