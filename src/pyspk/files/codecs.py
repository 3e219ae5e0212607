"""The compression formats, by file ending and by Hadoop's class name."""

import importlib
import io
import sys
import zlib
from typing import IO, Any, NamedTuple

from pyspk.errors import NotSupportedError

HADOOP_PACKAGE = "org.apache.hadoop.io.compress."
ADVICE = "Use gzip, bzip2, zstd or deflate."


class Codec(NamedTuple):
    hadoop_name: str
    ending: str
    module: str  # has `open`, `compress` and `decompress`; it is loaded on first use

    @property
    def hadoop_class(self) -> str:
        return HADOOP_PACKAGE + self.hadoop_name

    def library(self) -> Any:
        if not self.module:
            raise NotSupportedError(f"{self.hadoop_name} ({self.ending} files)", ADVICE)
        return importlib.import_module(self.module)

    def open(self, file: IO[bytes], mode: str) -> IO[bytes]:
        opened: Any
        if self.module == "zlib":
            opened = io.BufferedReader(_Inflater(file)) if mode == "rb" else _Deflater(file)
        elif self.module == "gzip":  # with no name or time in its header, so that equal data gives equal files
            opened = self.library().GzipFile("", mode, 6, file, mtime=0)
        else:
            opened = self.library().open(file, mode)
        return opened  # type: ignore[no-any-return]


CODECS = (
    Codec("GzipCodec", ".gz", "gzip"),
    Codec("BZip2Codec", ".bz2", "bz2"),
    *(
        Codec("ZStandardCodec", ending, "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
        for ending in (".zst", ".zstd")
    ),
    Codec("DefaultCodec", ".deflate", "zlib"),
    Codec("DeflateCodec", ".deflate", "zlib"),
    Codec("SnappyCodec", ".snappy", ""),
    Codec("Lz4Codec", ".lz4", ""),
)


def codec_of_file(url: str) -> Codec | None:
    return next((codec for codec in CODECS if url.lower().endswith(codec.ending)), None)


def codec_of_name(name: str) -> Codec | None:
    """By a writer's `compression` option."""
    if name.lower() in ("none", "uncompressed"):
        return None
    short = {"gzip": "GzipCodec", "bzip2": "BZip2Codec", "deflate": "DeflateCodec", "zstd": "ZStandardCodec"}
    short |= {"snappy": "SnappyCodec", "lz4": "Lz4Codec"}
    return codec_of_class(HADOOP_PACKAGE + short[name.lower()] if name.lower() in short else name)


def codec_of_class(name: str) -> Codec:
    for codec in CODECS:
        if name == codec.hadoop_class:
            codec.library()
            return codec
    raise NotSupportedError(f"the codec {name}", ADVICE)


class _Inflater(io.RawIOBase):
    """zlib streams, one after another. The standard library has no file class for them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._state = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            state = self._state
            packed = (state.unused_data if state.eof else state.unconsumed_tail) or self._file.read(1 << 16)
            if state.eof:
                if not packed:
                    return 0
                state = self._state = zlib.decompressobj()
            if data := state.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
            if not packed and not state.eof:
                raise EOFError("the compressed data ends early")


class _Deflater(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._state = file, zlib.compressobj()

    def write(self, data: Any) -> int:
        self._file.write(self._state.compress(data))
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._file.write(self._state.flush())
