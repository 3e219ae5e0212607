"""What pyspk's own stages have in common: keywords, setters, checks of their values, and Spark's way of saving."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from pyspk.errors import IllegalArgumentException
from pyspk.ml.base import Estimator, Evaluator, Transformer
from pyspk.ml.param.params import Param, Params, Rule, accessor_name
from pyspk.ml.persistence import Folder
from pyspk.ml.stage.java_stage import JavaStage
from pyspk.ml.util import MLReadable, MLWritable, StageReader, StageWriter

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame

M = TypeVar("M", bound=Transformer)


class _Values:
    def __init__(self, stage: Params) -> None:
        self._stage = stage

    def __getattr__(self, name: str) -> Any:
        return self._stage.getOrDefault(name) if self._stage.isDefined(name) else None


def _setter(name: str) -> Callable[[Params, Any], Params]:
    def set_value(self: Params, value: Any) -> Params:
        return self._set(**{name: value})

    return set_value


class Stage(Params, MLWritable, MLReadable):
    """A subclass gets a setter for each parameter. One that holds more than parameters has `_save` and `_load`."""

    _rules: ClassVar[Mapping[str, Rule]] = {}  # a class's own, for parameters that it inherits
    _saved_apart: ClassVar[Sequence[str]] = ()  # parameters that `_save` and `_load` see to

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in {name for base in cls.__mro__ for name, member in vars(base).items() if isinstance(member, Param)}:
            if not hasattr(cls, accessor_name("set", name)):
                setattr(cls, accessor_name("set", name), _setter(name))

    def __init__(self, **params: Any) -> None:
        super().__init__()
        Stage.setParams(self, **params)

    def setParams(self, **params: Any) -> Self:
        for name in params:
            if not self.hasParam(name):
                raise TypeError(f"{type(self).__name__} got an unexpected keyword argument {name!r}")
        return self._set(**params)

    def _set(self, **kwargs: Any) -> Self:
        """None unsets."""
        super()._set(**kwargs)
        self._paramMap = {param: value for param, value in self._paramMap.items() if value is not None}
        return self

    @property
    def _values(self) -> _Values:
        """`self._values.maxIter` is that parameter's value, or None."""
        return _Values(self)

    @property
    def _java_obj(self) -> JavaStage:
        return JavaStage(self)

    def _call_java(self, name: str, *args: Any) -> Any:
        return getattr(self._java_obj, name)(*args)

    def _required(self, name: str) -> Any:
        if not self.isDefined(name):
            raise IllegalArgumentException(f"{self.uid} needs a value for its parameter {name}")
        return self.getOrDefault(name)

    def _check_params(self) -> None:
        rules = functools.reduce(
            lambda found, cls: {**vars(cls).get("_rules", {}), **found}, type(self).__mro__, dict[str, Rule]()
        )
        for param, value in self._paramMap.items():
            if (rule := rules.get(param.name, param.rule)) and not rule.allows(value):
                raise IllegalArgumentException(
                    f"{self.uid} parameter {param.name} given invalid value {value}. It has to be {rule.text}."
                )

    def write(self) -> StageWriter:
        self._check_params()
        return StageWriter(self)

    @classmethod
    def read(cls) -> StageReader:
        return StageReader(cls)

    def _parts(self) -> Sequence[Any]:
        """The stages within this one."""
        return ()

    def _save(self, folder: Folder) -> None:
        """Write tables, and add to `folder.metadata`."""

    @classmethod
    def _load(cls, folder: Folder) -> Self:
        """The uid and the parameters are set afterwards."""
        return cls()


class TransformerStage(Stage, Transformer):
    def _transform(self, dataset: "DataFrame") -> "DataFrame":
        self._check_params()
        return self._apply(dataset)

    def _apply(self, dataset: "DataFrame") -> "DataFrame":
        raise NotImplementedError


class EstimatorStage(Stage, Estimator[M]):
    def _fit(self, dataset: "DataFrame") -> M:
        self._check_params()
        return self._copyValues(self._learn(dataset)._resetUid(self.uid))

    def _learn(self, dataset: "DataFrame") -> M:
        """The model gets this one's uid and parameters afterwards."""
        raise NotImplementedError


class EvaluatorStage(Stage, Evaluator):
    def _evaluate(self, dataset: "DataFrame") -> float:
        self._check_params()
        return float(self._measure(dataset))

    def _measure(self, dataset: "DataFrame") -> float:
        raise NotImplementedError
