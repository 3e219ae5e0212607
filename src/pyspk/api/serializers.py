"""PySpark's serializer classes. A context accepts one and uses its own format all the same."""

import marshal
import pickle
import zlib
from typing import Any

import cloudpickle


class Serializer:
    def dumps(self, obj: Any) -> bytes:
        raise NotImplementedError

    def loads(self, obj: bytes) -> Any:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class PickleSerializer(Serializer):
    def dumps(self, obj: Any) -> bytes:
        return pickle.dumps(obj, pickle.HIGHEST_PROTOCOL)

    def loads(self, obj: bytes, encoding: str = "bytes") -> Any:
        return pickle.loads(obj, encoding=encoding)


class CloudPickleSerializer(PickleSerializer):
    def dumps(self, obj: Any) -> bytes:
        return bytes(cloudpickle.dumps(obj))


class CPickleSerializer(CloudPickleSerializer):
    pass


class MarshalSerializer(Serializer):
    def dumps(self, obj: Any) -> bytes:
        return marshal.dumps(obj)

    def loads(self, obj: bytes) -> Any:
        return marshal.loads(obj)


class NoOpSerializer(Serializer):
    def dumps(self, obj: bytes) -> bytes:
        return obj

    def loads(self, obj: bytes) -> bytes:
        return obj


class CompressedSerializer(Serializer):
    def __init__(self, serializer: Serializer) -> None:
        self.serializer = serializer

    def dumps(self, obj: Any) -> bytes:
        return zlib.compress(self.serializer.dumps(obj), level=1)

    def loads(self, obj: bytes) -> Any:
        return self.serializer.loads(zlib.decompress(obj))


class BatchedSerializer(Serializer):
    def __init__(self, serializer: Serializer, batchSize: int = -1) -> None:
        self.serializer, self.batchSize = serializer, batchSize


class AutoBatchedSerializer(Serializer):
    def __init__(self, serializer: Serializer, bestSize: int = 1 << 16) -> None:
        self.serializer, self.bestSize = serializer, bestSize


class UTF8Deserializer(Serializer):
    def __init__(self, use_unicode: bool = True) -> None:
        self.use_unicode = use_unicode
