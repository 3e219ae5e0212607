"""A client of S3, from the settings of Hadoop's S3A."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import botocore.session
from botocore.config import Config

from pyspk.files.stores import S3_SCHEMES
from pyspk.files.stores.base import REQUESTS_AT_A_TIME

ATTEMPTS = 5
ENCRYPTIONS = {"AES256": "AES256", "SSE-S3": "AES256", "SSE-KMS": "aws:kms", "DSSE-KMS": "aws:kms:dsse"}
ACLS = {
    "private": "private",
    "publicread": "public-read",
    "authenticatedread": "authenticated-read",
    "bucketownerread": "bucket-owner-read",
    "bucketownerfullcontrol": "bucket-owner-full-control",
}


class S3Settings:
    """A bucket's own settings win over the general ones."""

    def __init__(self, bucket: str, conf: Mapping[str, str]) -> None:
        if "@" in bucket:
            raise ValueError("an S3 path cannot hold keys. Set fs.s3a.access.key and fs.s3a.secret.key.")
        self._bucket, self._conf = bucket, {key.lower(): value.strip() for key, value in conf.items()}

    def get(self, *names: str, older: str = "") -> str | None:
        keys = [f"{start}{name}" for start in (f"fs.s3a.bucket.{self._bucket}.", "fs.s3a.") for name in names]
        keys += [f"fs.{scheme}.{older}" for scheme in S3_SCHEMES if older]
        return next((self._conf[key] for key in map(str.lower, keys) if self._conf.get(key)), None)

    def is_on(self, name: str, default: bool = False) -> bool:
        return (self.get(name) or str(default)).lower() == "true"

    def _url(self, host: str, is_secure: bool) -> str:
        return host if "://" in host else f"{'https' if is_secure else 'http'}://{host}"

    def _proxies(self) -> dict[str, str] | None:
        if (host := self.get("proxy.host")) is None:
            return None
        if user := self.get("proxy.username"):
            host = f"{quote(user, '')}:{quote(self.get('proxy.password') or '', '')}@{host}"
        url = self._url(f"{host}:{port}" if (port := self.get("proxy.port")) else host, self.is_on("proxy.ssl.enabled"))
        return {"http": url, "https": url}

    def client(self) -> Any:
        """With no keys, botocore looks for them in its usual places."""
        if self.get("assumed.role.arn"):
            raise ValueError("fs.s3a.assumed.role.arn is not supported. Name the role in an AWS profile instead.")
        is_anonymous = "Anonymous" in (self.get("aws.credentials.provider") or "").partition(",")[0]
        config = Config(
            signature_version=botocore.UNSIGNED if is_anonymous else None,
            s3={"addressing_style": "path" if self.is_on("path.style.access") else "auto"},
            retries={"mode": "standard", "total_max_attempts": self.attempts},
            max_pool_connections=2 * REQUESTS_AT_A_TIME,
            proxies=self._proxies(),
            # Many servers that speak S3's protocol lack its newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        endpoint = self.get("endpoint")
        return botocore.session.get_session().create_client(
            "s3",
            region_name=self.get("endpoint.region"),
            endpoint_url=endpoint and self._url(endpoint, self.is_on("connection.ssl.enabled", default=True)),
            aws_access_key_id=self.get("access.key", older="awsAccessKeyId"),
            aws_secret_access_key=self.get("secret.key", older="awsSecretAccessKey"),
            aws_session_token=self.get("session.token"),
            config=config,
        )

    @property
    def attempts(self) -> int:
        return 1 + max(0, int(limit)) if (limit := self.get("retry.limit")) else ATTEMPTS

    def for_all_requests(self) -> dict[str, str]:
        return {"RequestPayer": "requester"} if self.is_on("requester.pays.enabled") else {}

    def for_new_objects(self) -> dict[str, str]:
        encryption = self.get("encryption.algorithm", "server-side-encryption-algorithm")
        if encryption is not None and encryption not in ENCRYPTIONS:
            raise ValueError(f"S3's encryption {encryption} is not supported; {', '.join(ENCRYPTIONS)} are.")
        if (acl := self.get("acl.default")) is not None and acl.lower() not in ACLS:
            raise ValueError(f"fs.s3a.acl.default={acl} is not supported.")
        fields = {
            "ServerSideEncryption": encryption and ENCRYPTIONS[encryption],
            "SSEKMSKeyId": self.get("encryption.key", "server-side-encryption.key")
            if "KMS" in str(encryption)
            else None,
            "ACL": acl and ACLS[acl.lower()],
            "StorageClass": (self.get("create.storage.class") or "").upper(),
        }
        return {name: value for name, value in fields.items() if value}
