"""What a request is answered with."""

import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import NamedTuple, TypeVar

K = TypeVar("K")
V = TypeVar("V")

Parameters = Mapping[str, Sequence[str]]


class Reply(NamedTuple):
    body: str
    kind: str = "text/plain"
    status: HTTPStatus = HTTPStatus.OK
    location: str | None = None


class Refusal(Exception):
    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.NOT_FOUND) -> None:
        self.reply = Reply(message + "\n", status=status)


def as_json(value: object) -> Reply:
    return Reply(json.dumps(value, indent=2), "application/json")


def redirect(location: str) -> Reply:
    return Reply("", status=HTTPStatus.FOUND, location=location)


def number(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise Refusal(f"Expected a whole number, not {text!r}.", HTTPStatus.BAD_REQUEST)
    return int(text)


def parameter(parameters: Parameters, name: str, default: str = "") -> str:
    return parameters.get(name, [default])[0]


def found(records: Mapping[K, V], key: K, kind: str) -> V:
    if key not in records:
        raise Refusal(f"There is no {kind} {key}, or it is no longer kept.")
    return records[key]
