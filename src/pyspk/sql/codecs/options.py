"""The options of a reader, a writer or a function that parses text."""

from collections.abc import Mapping

from pyspk.errors import IllegalArgumentException


class Options:
    """A reader's, writer's or function's options. Their names ignore case."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.given = {key.lower(): value for key, value in given.items()}

    def get(self, *names: str) -> str | None:
        """The first of these that is set."""
        return next((self.given[name.lower()] for name in names if name.lower() in self.given), None)

    def text(self, name: str, default: str) -> str:
        return self.given.get(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.text(name, str(default)).lower()
        if value not in ("true", "false"):
            raise IllegalArgumentException(f"the option {name} is true or false, not {self.get(name)!r}")
        return value == "true"

    def number(self, name: str, default: float) -> float:
        try:
            return float(self.text(name, str(default)))
        except ValueError:
            raise IllegalArgumentException(f"the option {name} is a number, not {self.get(name)!r}") from None
