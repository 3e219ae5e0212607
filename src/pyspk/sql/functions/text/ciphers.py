"""AES, with Spark's layout: the initial vector, then the cipher text, then for GCM its tag."""

import functools
import importlib.util
import os
from typing import Any

from pyspk.errors import NotSupportedError, SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import in_python
from pyspk.sql.logical.expressions import Expr

BLOCK_BITS = 128
PADDINGS = {"ECB": "PKCS", "CBC": "PKCS", "GCM": "NONE"}
VECTOR_SIZES = {"ECB": 0, "CBC": 16, "GCM": 12}


@functools.lru_cache(maxsize=16)
def _checked_mode(key: bytes, mode: str, padding: str, aad: bytes) -> str:
    if len(key) not in (16, 24, 32):
        raise SparkRuntimeException.of(
            "INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", f"An AES key has 16, 24 or 32 bytes, not {len(key)}."
        )
    name = mode.upper()
    if name not in PADDINGS or padding.upper() not in ("DEFAULT", PADDINGS[name]):
        raise SparkRuntimeException.of(
            "UNSUPPORTED_FEATURE.AES_MODE", f"ECB and CBC go with PKCS, and GCM with NONE; not {mode} with {padding}."
        )
    if aad and name != "GCM":
        raise SparkRuntimeException.of("UNSUPPORTED_FEATURE.AES_MODE_AAD", f"{name} authenticates no additional data.")
    return name


@functools.cache
def _library() -> Any:
    import cryptography.exceptions
    import cryptography.hazmat.primitives.ciphers.aead
    import cryptography.hazmat.primitives.padding

    return cryptography


@functools.lru_cache(maxsize=16)
def _cipher(key: bytes, mode: str, vector: bytes = b"") -> Any:
    ciphers = _library().hazmat.primitives.ciphers
    if mode == "GCM":
        return ciphers.aead.AESGCM(key)
    return ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(vector) if vector else ciphers.modes.ECB())


@functools.cache
def _padding() -> Any:
    return _library().hazmat.primitives.padding.PKCS7(BLOCK_BITS)


def _through(stage: Any, data: bytes) -> bytes:
    return bytes(stage.update(data) + stage.finalize())


def _encrypted(data: bytes, key: bytes, mode: str, padding: str, vector: bytes, aad: bytes) -> bytes:
    mode = _checked_mode(key, mode, padding, aad)
    if vector and len(vector) != VECTOR_SIZES[mode]:
        condition = "UNSUPPORTED_FEATURE.AES_MODE_IV" if mode == "ECB" else "INVALID_PARAMETER_VALUE.AES_IV_LENGTH"
        raise SparkRuntimeException.of(
            condition, f"The initial vector of {mode} has {VECTOR_SIZES[mode]} bytes, not {len(vector)}."
        )
    vector = vector or os.urandom(VECTOR_SIZES[mode])
    if mode == "GCM":
        return vector + bytes(_cipher(key, mode).encrypt(vector, data, aad))
    return vector + _through(_cipher(key, mode, vector).encryptor(), _through(_padding().padder(), data))


def _decrypted(data: bytes, key: bytes, mode: str, padding: str, aad: bytes) -> bytes:
    mode = _checked_mode(key, mode, padding, aad)
    vector, body = data[: VECTOR_SIZES[mode]], data[VECTOR_SIZES[mode] :]
    try:
        if mode == "GCM":
            return bytes(_cipher(key, mode).decrypt(vector, body, aad))
        if not body and len(vector) == VECTOR_SIZES[mode]:  # Java asks no padding of nothing
            return b""
        return _through(_padding().unpadder(), _through(_cipher(key, mode, vector).decryptor(), body))
    except (_library().exceptions.InvalidTag, ValueError):
        raise SparkRuntimeException.of(
            "INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR",
            "The data is damaged, or was encrypted with another key or mode.",
        ) from None


def _decrypted_or_null(*arguments: Any) -> bytes | None:
    try:
        return _decrypted(*arguments)
    except SparkRuntimeException:
        return None


def _arguments(b: Binder, data: Expr, key: Expr, mode: Expr, padding: Expr, *others: Expr) -> list[Expr]:
    if importlib.util.find_spec("cryptography") is None:
        raise NotSupportedError("AES without the package cryptography", "Install pyspk-engine[crypto].")
    as_bytes = functools.partial(b.expect, to=t.BINARY)
    return [as_bytes(data), as_bytes(key), *b.texts(mode, padding), *map(as_bytes, others)]


@function("aes_encrypt")
def aes_encrypt(
    b: Binder, input: Expr, key: Expr, mode: Any = "GCM", padding: Any = "DEFAULT", iv: Any = "", aad: Any = ""
) -> Expr:
    return in_python(_encrypted, t.BINARY, *_arguments(b, input, key, mode, padding, iv, aad), nullable=True)


def _register_decrypt(name: str, tries: bool) -> None:
    @function(name)
    def decrypt(b: Binder, input: Expr, key: Expr, mode: Any = "GCM", padding: Any = "DEFAULT", aad: Any = "") -> Expr:
        arguments = _arguments(b, input, key, mode, padding, aad)
        return in_python(_decrypted_or_null if tries else _decrypted, t.BINARY, *arguments, nullable=True)


_register_decrypt("aes_decrypt", tries=False)
_register_decrypt("try_aes_decrypt", tries=True)
