"""Hadoop's basic Writable types, as bytes and as text."""

import struct
from collections.abc import Callable
from typing import IO, Any

from pyspk._native.float_text import java_text
from pyspk._native.text import decode_text
from pyspk.errors import NotSupportedError

PACKAGE = "org.apache.hadoop.io."
NUMBERS = {
    name: struct.Struct(layout)
    for name, layout in {
        "BooleanWritable": ">?",
        "ByteWritable": ">b",
        "ShortWritable": ">h",
        "IntWritable": ">i",
        "LongWritable": ">q",
        "FloatWritable": ">f",
        "DoubleWritable": ">d",
    }.items()
}
VARIABLE_NUMBERS = ("VIntWritable", "VLongWritable")
KNOWN = {*NUMBERS, *VARIABLE_NUMBERS, "Text", "BytesWritable", "NullWritable", "MapWritable"}
MAP_CODES = {  # of the classes that a MapWritable does not have to spell out
    "BooleanWritable": -126,
    "BytesWritable": -125,
    "FloatWritable": -124,
    "IntWritable": -123,
    "LongWritable": -122,
    "MapWritable": -121,
    "NullWritable": -119,
    "Text": -116,
    "VIntWritable": -114,
    "VLongWritable": -113,
}


def short_name(java_class: str) -> str:
    if java_class.removeprefix(PACKAGE) not in KNOWN:
        raise NotSupportedError(f"the JVM class {java_class}", f"It knows {', '.join(sorted(KNOWN))}.")
    return java_class.removeprefix(PACKAGE)


def writable_for(value: Any) -> str:
    """The type that PySpark stores a value as."""
    if type(value) is int:
        return "IntWritable" if -(2**31) <= value < 2**31 else "LongWritable"
    kinds = {bool: "BooleanWritable", float: "DoubleWritable", str: "Text", type(None): "NullWritable"}
    kinds |= {bytes: "BytesWritable", bytearray: "BytesWritable", dict: "MapWritable"}
    if type(value) not in kinds:
        raise NotSupportedError(f"a {type(value).__name__} in a Hadoop file", "saveAsPickleFile takes any value.")
    return kinds[type(value)]


def read_exactly(file: IO[bytes], size: int) -> bytes:
    if size < 0:
        raise ValueError("a length is negative")
    data = file.read(size)
    if len(data) < size:
        raise EOFError("it is cut short")
    return data


def read_number(file: IO[bytes], kind: str = "IntWritable") -> Any:
    return NUMBERS[kind].unpack(read_exactly(file, NUMBERS[kind].size))[0]


def read_varint(file: IO[bytes]) -> int:
    first: int = read_number(file, "ByteWritable")
    if first >= -112:
        return first
    magnitude = int.from_bytes(read_exactly(file, (-120 if first < -120 else -112) - first))
    return ~magnitude if first < -120 else magnitude


def varint(number: int) -> bytes:
    if -112 <= number <= 127:
        return number.to_bytes(signed=True)
    magnitude = ~number if number < 0 else number
    size = (magnitude.bit_length() + 7) // 8
    return ((-120 if number < 0 else -112) - size).to_bytes(signed=True) + magnitude.to_bytes(size)


def read_value(file: IO[bytes], kind: str, on_replace: Callable[[], object] = lambda: None) -> Any:
    if kind in NUMBERS:
        return read_number(file, kind)
    if kind in VARIABLE_NUMBERS:
        return read_varint(file)
    if kind == "Text":
        return decode_text(read_exactly(file, read_varint(file)), on_replace)
    if kind == "BytesWritable":
        return bytearray(read_exactly(file, read_number(file)))
    if kind == "NullWritable":
        return None
    kinds = {code: name for name, code in MAP_CODES.items()}
    for _ in range(read_number(file, "ByteWritable")):
        code = read_number(file, "ByteWritable")
        kinds[code] = short_name(read_exactly(file, read_number(file, "ShortWritable")).decode())
    items = [
        read_value(file, kinds[read_number(file, "ByteWritable")], on_replace) for _ in range(2 * read_number(file))
    ]
    return dict(zip(items[::2], items[1::2]))


def encode_value(value: Any, kind: str) -> bytes:
    natural = writable_for(value)
    is_whole = natural in ("IntWritable", "LongWritable")
    if kind in VARIABLE_NUMBERS and is_whole:
        return varint(value)
    if kind != natural and (natural, kind) not in (
        ("IntWritable", "LongWritable"),
        ("DoubleWritable", "FloatWritable"),
    ):
        raise TypeError(f"{value!r:.80} is a {natural}, but the file holds {kind}; name a class that fits every record")
    if kind in NUMBERS:
        return NUMBERS[kind].pack(value)
    if kind == "Text":
        encoded: bytes = value.encode()
        return varint(len(encoded)) + encoded
    if kind == "BytesWritable":
        return len(value).to_bytes(4) + bytes(value)
    return b"" if value is None else _encode_map(value)


def _encode_map(mapping: dict[Any, Any]) -> bytes:
    items = [(writable_for(item), item) for pair in mapping.items() for item in pair]
    spelled = {kind: code for code, kind in enumerate(sorted({kind for kind, _ in items} - MAP_CODES.keys()), 1)}
    parts = [len(spelled).to_bytes()]
    for kind, code in spelled.items():
        parts += [code.to_bytes(), len(PACKAGE + kind).to_bytes(2), (PACKAGE + kind).encode()]
    parts.append(len(mapping).to_bytes(4))
    for kind, item in items:
        parts += [(MAP_CODES | spelled)[kind].to_bytes(signed=True), encode_value(item, kind)]
    return b"".join(parts)


def as_text(value: Any) -> str:
    """What Java's `toString` gives for a value's Writable."""
    match writable_for(value):
        case "BooleanWritable":
            return "true" if value else "false"
        case "DoubleWritable":
            return java_text(value)
        case "BytesWritable":
            return str(value.hex(" "))
        case "NullWritable":
            return "(null)"
        case "MapWritable":
            return "{" + ", ".join(f"{as_text(key)}={as_text(item)}" for key, item in value.items()) + "}"
    return str(value)
