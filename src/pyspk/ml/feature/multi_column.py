"""Stages that read one column or several, and add a column for each."""

from typing import TYPE_CHECKING

from pyspk.errors import IllegalArgumentException
from pyspk.ml.param.shared import HasInputCol, HasInputCols, HasOutputCol, HasOutputCols
from pyspk.ml.stage.declared import Stage

if TYPE_CHECKING:
    pass


class OneOrSeveral(Stage, HasInputCol, HasInputCols, HasOutputCol, HasOutputCols):
    def _pairs(self) -> list[tuple[str, str]]:
        """Each input's name with its output's."""
        given = {name for name in ("inputCol", "inputCols", "outputCol", "outputCols") if self.isSet(name)}
        if given - {"outputCol"} == {"inputCol"}:
            return [(self._values.inputCol, self._values.outputCol)]
        if given != {"inputCols", "outputCols"}:
            raise IllegalArgumentException(
                f"{self.uid} needs either inputCol, or inputCols with outputCols. It has {sorted(given)}."
            )
        inputs, outputs = self._values.inputCols, self._values.outputCols
        if len(inputs) != len(outputs):
            raise IllegalArgumentException(f"{self.uid} has {len(inputs)} inputCols and {len(outputs)} outputCols.")
        return list(zip(inputs, outputs))

    def _pairs_for(self, count: int) -> list[tuple[str, str]]:
        """For a model of so many columns."""
        if len(pairs := self._pairs()) != count:
            raise IllegalArgumentException(f"{self.uid} was made for {count} columns, and is given {len(pairs)}.")
        return pairs

    def _counts_text(self) -> str:
        """The end of a `repr`."""
        lists = {"numInputCols": self._values.inputCols, "numOutputCols": self._values.outputCols}
        return "".join(f", {name}={len(names)}" for name, names in lists.items() if names is not None)
