"""From a URL and Hadoop's settings to the fsspec file system that holds it."""

import getpass
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from pyspk.errors import PathError

S3_SCHEMES = ("s3", "s3a", "s3n")
RENAMING_SCHEMES = ("", "local", "hdfs", "webhdfs", "swebhdfs")  # in one step, a folder too
NAMENODE_HTTP_PORT, NAMENODE_HTTPS_PORT = 9870, 9871
S3_BLOCK_BYTES = 8 << 20  # read ahead, and uploaded at a time

_hadoop: Mapping[str, str] = {}


def configure(hadoop: Mapping[str, str]) -> None:
    """The driver's own settings, which may change; in an executor, those of the task's job."""
    global _hadoop
    _hadoop = hadoop


def scheme_of(url: str) -> str:
    return "" if url.startswith("/") else url.partition("://")[0].lower()


def has_folders(url: str) -> bool:
    """Any other store is taken to hold only objects, which can be copied but not renamed."""
    return scheme_of(url) in RENAMING_SCHEMES


def default_folder() -> str | None:
    """Where relative paths start, if `fs.defaultFS` names another file system than this machine's."""
    default = _hadoop.get("fs.defaultFS", _hadoop.get("fs.default.name", "file:"))
    return None if default.startswith("file:") else f"{default.rstrip('/')}/user/{_user()}"


def _user() -> str:
    return os.environ.get("HADOOP_USER_NAME") or getpass.getuser()


def reach(url: str) -> tuple[Any, str]:
    import fsspec  # slow to load, and many jobs touch no file

    scheme, place = scheme_of(url), url.partition("://")[2]
    authority, slash, path = place.partition("/")
    try:
        if scheme in S3_SCHEMES:
            return fsspec.filesystem("s3", **_s3_options(authority)), place
        if scheme in ("hdfs", "webhdfs", "swebhdfs"):
            return fsspec.filesystem("webhdfs", **_webhdfs_options(scheme, authority)), slash + path or "/"
        found: tuple[Any, str] = (
            fsspec.url_to_fs(url, use_listings_cache=False) if scheme else (fsspec.filesystem("file"), url)
        )
    except ImportError as error:
        extra = "s3" if scheme in S3_SCHEMES else "hdfs" if "hdfs" in scheme else None
        raise PathError(
            f"cannot reach {url}: " + (f"it needs pyspk's extra [{extra}]" if extra else str(error))
        ) from error
    except ValueError as error:
        raise PathError(f"cannot reach {url}: {error}") from error
    return found


def _s3_options(bucket: str) -> dict[str, Any]:
    """With no keys, botocore looks for them in its usual places."""
    if "@" in bucket:
        raise PathError("An S3 path cannot hold keys. Set fs.s3a.access.key and fs.s3a.secret.key.")

    def setting(name: str, *older: str) -> str | None:
        keys = (
            f"fs.s3a.bucket.{bucket}.{name}",
            f"fs.s3a.{name}",
            *(f"fs.{s}.{old}" for old in older for s in S3_SCHEMES),
        )
        return next((_hadoop[key] for key in keys if _hadoop.get(key)), None)

    endpoint = setting("endpoint")
    if endpoint and "://" not in endpoint:
        endpoint = f"{'http' if str(setting('connection.ssl.enabled')).lower() == 'false' else 'https'}://{endpoint}"
    if setting("assumed.role.arn"):
        raise PathError("fs.s3a.assumed.role.arn is not supported. Name the role in an AWS profile instead.")
    encryption = setting("encryption.algorithm") or setting("server-side-encryption-algorithm")
    if encryption not in (None, "AES256", "SSE-KMS"):
        raise PathError(f"S3's encryption {encryption} is not supported; AES256 and SSE-KMS are.")
    on_writes = {
        "ServerSideEncryption": "aws:kms" if encryption == "SSE-KMS" else encryption,
        "SSEKMSKeyId": setting("encryption.key") or setting("server-side-encryption.key"),
    }
    return {
        "key": setting("access.key", "awsAccessKeyId"),
        "secret": setting("secret.key", "awsSecretAccessKey"),
        "token": setting("session.token"),
        "anon": "Anonymous" in (setting("aws.credentials.provider") or "").partition(",")[0],
        "endpoint_url": endpoint,
        "client_kwargs": {"region_name": setting("endpoint.region")},
        "config_kwargs": {
            "s3": {"addressing_style": "path" if str(setting("path.style.access")).lower() == "true" else "auto"}
        },
        "s3_additional_kwargs": {name: value for name, value in on_writes.items() if value},
        "default_block_size": S3_BLOCK_BYTES,
        "use_listings_cache": False,
    }


def _webhdfs_options(scheme: str, authority: str) -> dict[str, Any]:
    """HDFS's own protocol needs a JVM, so `hdfs://` goes to its name node's HTTP port as well."""
    address = urlsplit(f"//{authority}" if authority else default_folder() or "")
    if not address.hostname:
        raise ValueError("it names no host, and fs.defaultFS is not set")
    is_secure = scheme == "swebhdfs" or (scheme == "hdfs" and _hadoop.get("dfs.http.policy") == "HTTPS_ONLY")
    listener = urlsplit("//" + _hadoop.get(f"dfs.namenode.{'https' if is_secure else 'http'}-address", ""))
    port = (listener.port if scheme == "hdfs" else address.port) or (
        NAMENODE_HTTPS_PORT if is_secure else NAMENODE_HTTP_PORT
    )
    identity = {"kerberos": True} if _hadoop.get("hadoop.security.authentication") == "kerberos" else {"user": _user()}
    return {"host": address.hostname, "port": port, "use_https": is_secure, **identity}
