"""From a URL and Hadoop's settings to the store that holds it."""

import functools
import os
from collections.abc import Mapping

from pyspk.errors import PathError
from pyspk.files.stores.base import Store, StoreOptions, root_of
from pyspk.files.stores.local import LocalStore
from pyspk.files.stores.users import hadoop_user

S3_SCHEMES = ("s3", "s3a", "s3n")
HDFS_SCHEMES, WEBHDFS_SCHEMES = ("hdfs", "viewfs"), ("webhdfs", "swebhdfs")
STORE_KEYS = ("fs.", "dfs.", "hadoop.")  # how the settings of stores start
LOCAL = LocalStore()

_hadoop: Mapping[str, str] = {}


def configure(hadoop: Mapping[str, str]) -> None:
    """The driver's own settings, which may change; in an executor, those of the task's job."""
    global _hadoop
    _hadoop = hadoop


def options_among(given: Mapping[str, str]) -> StoreOptions:
    """Those of a reader's or a writer's options that are for its store."""
    return tuple(sorted((key, value) for key, value in given.items() if key.startswith(STORE_KEYS)))


def scheme_of(url: str) -> str:
    return "" if url.startswith("/") else url.partition("://")[0].lower()


def default_folder() -> str | None:
    """Where relative paths start, if `fs.defaultFS` names another file system than this machine's."""
    default = _hadoop.get("fs.defaultFS", _hadoop.get("fs.default.name", "file:")).strip()
    if default.startswith("file:"):
        return None
    root = root_of(default if "://" in default else f"hdfs://{default}")
    return f"{root}{_hadoop.get('dfs.user.home.dir.prefix', '/user').rstrip('/')}/{hadoop_user(_hadoop)}"


def store_of(url: str, options: StoreOptions = ()) -> Store:
    if url.startswith("/"):
        return LOCAL
    return _opened(root_of(url), (*options_among(_hadoop), *options), os.getpid())


@functools.lru_cache(maxsize=64)
def _opened(root: str, settings: StoreOptions, process: int) -> Store:
    """A forked process shares no connection with its parent."""
    scheme, conf = scheme_of(root), dict(settings)
    try:
        if scheme in S3_SCHEMES:
            from pyspk.files.stores.s3 import S3Store

            return S3Store(root, conf)
        if scheme in HDFS_SCHEMES:
            from pyspk.files.stores.hdfs import HdfsStore

            return HdfsStore(root, conf)
        if scheme in WEBHDFS_SCHEMES:
            from pyspk.files.stores.webhdfs import WebHdfsStore

            return WebHdfsStore(root, conf)
        from pyspk.files.stores.others import FsspecStore

        return FsspecStore(root, conf)
    except ImportError as error:
        extra = "s3" if scheme in S3_SCHEMES else "hdfs" if scheme in (*HDFS_SCHEMES, *WEBHDFS_SCHEMES) else None
        cause = f"it needs pyspk's extra [{extra}] ({error})" if extra else error
        raise PathError(f"cannot reach {root}: {cause}") from error
    except ValueError as error:
        raise PathError(f"cannot reach {root}: {error}") from error
