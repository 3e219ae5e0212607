"""The metadata of a column that names its features and says which are categories, in Spark's form."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

KEY = "ml_attr"
Metadata = Mapping[str, Any]


class Feature(NamedTuple):
    """A column of numbers, or one entry of a column of vectors."""

    kind: Literal["numeric", "nominal", "binary"] = "numeric"
    name: str | None = None
    values: Sequence[str] | None = None  # the categories' names
    count: int | None = None  # type: ignore[assignment]  # of categories, where they have no names
    is_ordinal: bool | None = None

    @property
    def categories(self) -> int | None:
        """None for a number, and where it is not known."""
        return 2 if self.kind == "binary" else self.count if self.values is None else len(self.values)

    def _json(self) -> dict[str, Any]:
        values = None if self.values is None else list(self.values)
        fields = {"name": self.name, "ord": self.is_ordinal, "vals": values, "num_vals": self.count}
        return {key: value for key, value in fields.items() if value is not None}


def _feature(kind: Any, json: Mapping[str, Any]) -> Feature:
    return Feature(kind, json.get("name"), json.get("vals"), json.get("num_vals"), json.get("ord"))


def of_scalar(metadata: Metadata) -> Feature | None:
    return _feature(metadata[KEY].get("type", "numeric"), metadata[KEY]) if KEY in metadata else None


def for_scalar(feature: Feature) -> Metadata:
    return {KEY: {**feature._json(), **({} if feature.kind == "numeric" else {"type": feature.kind})}}


def size_of(metadata: Metadata) -> int | None:
    size: int | None = metadata.get(KEY, {}).get("num_attrs")
    return size


def of_vector(metadata: Metadata) -> list[Feature] | None:
    if "attrs" not in metadata.get(KEY, {}):
        return None
    features = [Feature()] * metadata[KEY]["num_attrs"]
    for kind, entries in metadata[KEY]["attrs"].items():
        for entry in entries:
            features[entry["idx"]] = _feature(kind, entry)
    return features


def for_size(size: int) -> Metadata:
    return {KEY: {"num_attrs": int(size)}}


def for_vector(features: Sequence[Feature]) -> Metadata:
    """A number with no name needs no entry."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for index, feature in enumerate(features):
        if feature != Feature():
            groups.setdefault(feature.kind, []).append({**feature._json(), "idx": index})
    return {KEY: {"num_attrs": len(features), "attrs": groups}}
