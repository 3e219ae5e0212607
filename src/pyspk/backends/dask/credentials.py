"""A standalone cluster's one secret: a key and its self-signed certificate, which every member shows and trusts."""

import datetime as dt
import os
import stat
from collections.abc import Mapping

from distributed import Security

from pyspk import settings
from pyspk.errors import PySparkRuntimeError

VALID_YEARS = 20


def path_in(conf: Mapping[str, str]) -> str:
    named = settings.CLUSTER_CREDENTIALS.of(conf) or os.environ.get("PYSPK_CLUSTER_CREDENTIALS")
    return os.path.abspath(os.path.expanduser(named or "~/.config/pyspk/cluster.pem"))


def create(path: str) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), dt.datetime.now(dt.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "pyspk cluster")])
    since, until = now - dt.timedelta(days=1), now + dt.timedelta(days=365 * VALID_YEARS)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), since, until)
    certificate = builder.sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        file.write(certificate.public_bytes(pem))


def security(path: str) -> Security:
    if not os.path.isfile(path):
        raise PySparkRuntimeError(
            f"There are no cluster credentials at {path}. Copy the file that `pyspk cluster master` named there, or "
            f"name it in {settings.CLUSTER_CREDENTIALS.key} or PYSPK_CLUSTER_CREDENTIALS."
        )
    if os.stat(path).st_mode & (stat.S_IRWXO | stat.S_IWGRP):
        raise PySparkRuntimeError(
            f"Other users can get at {path}, and so could run anything on the cluster. chmod 600 it."
        )
    roles = {f"tls_{role}_{part}": path for role in ("client", "scheduler", "worker") for part in ("cert", "key")}
    return Security(require_encryption=True, tls_ca_file=path, **roles)
