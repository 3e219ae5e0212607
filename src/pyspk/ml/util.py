"""Writers and readers of stages, for pyspk's own and for users'."""

from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

from pyspk.errors import IllegalArgumentException, NotSupportedError, PathError
from pyspk.files import paths
from pyspk.files.commit import Staging
from pyspk.ml import persistence
from pyspk.ml.param.params import Identifiable, Params
from pyspk.ml.persistence import Folder

T = TypeVar("T")

__all__ = [
    "BaseReadWrite",
    "DefaultParamsReadable",
    "DefaultParamsReader",
    "DefaultParamsWritable",
    "DefaultParamsWriter",
    "HasTrainingSummary",
    "Identifiable",
    "MLReadable",
    "MLReader",
    "MLWritable",
    "MLWriter",
]


class BaseReadWrite:
    def session(self, sparkSession: Any) -> Self:
        return self

    @property
    def sparkSession(self) -> Any:
        return persistence.session()

    @property
    def sc(self) -> Any:
        return self.sparkSession.sparkContext


class MLWriter(BaseReadWrite):
    def __init__(self) -> None:
        self.shouldOverwrite = False
        self.optionMap: dict[str, Any] = {}

    def overwrite(self) -> Self:
        self.shouldOverwrite = True
        return self

    def option(self, key: str, value: Any) -> Self:
        self.optionMap[key.lower()] = str(value)
        return self

    def save(self, path: Any) -> None:
        """The folder appears, or replaces the old one, only when it is complete."""
        target = persistence.absolute(path)
        if not self.shouldOverwrite and paths.exists(target):
            raise PathError(f"Path {target} already exists. write().overwrite().save(path) replaces it.")
        with Staging(target, "replace" if self.shouldOverwrite else "new") as staging:
            self.saveImpl(paths.unambiguous(staging.output_url))
            staging.commit({}, mark_success=False)

    def saveImpl(self, path: str) -> None:
        raise NotImplementedError(f"{type(self).__name__} has to define saveImpl")


class MLWritable:
    def write(self) -> MLWriter:
        raise NotImplementedError(f"{type(self).__name__} has to define write")

    def save(self, path: Any) -> None:
        self.write().save(path)


class MLReader(BaseReadWrite, Generic[T]):
    def load(self, path: Any) -> T:
        raise NotImplementedError(f"{type(self).__name__} has to define load")


class MLReadable:
    @classmethod
    def read(cls) -> MLReader[Any]:
        raise NotImplementedError(f"{cls.__name__} has to define read")

    @classmethod
    def load(cls, path: Any) -> Any:
        return cls.read().load(path)

    def __class_getitem__(cls, item: Any) -> type:
        return cls


class StageWriter(MLWriter):
    """Saves one of pyspk's stages as Spark saves its own."""

    def __init__(self, stage: Any) -> None:
        super().__init__()
        self._stage = stage

    def format(self, source: str) -> Self:
        if source != "internal":
            raise NotSupportedError(f"saving a model as {source}")
        return self

    def saveImpl(self, path: str) -> None:
        folder = Folder(path)
        folder.options = self.optionMap
        folder.metadata = persistence.metadata_of(
            self._stage, persistence.java_name(type(self._stage)), self._stage._saved_apart
        )
        self._stage._save(folder)
        folder.write_metadata()


class StageReader(MLReader[Any]):
    def __init__(self, cls: Any) -> None:
        self._cls = cls

    def load(self, path: Any) -> Any:
        metadata = (folder := Folder(path)).read_metadata()
        if metadata.get("class") not in (persistence.java_name(self._cls), persistence.python_name(self._cls)):
            raise IllegalArgumentException(f"{path} holds a saved {metadata.get('class')}, not a {self._cls.__name__}")
        stage = self._cls._load(folder)._resetUid(metadata["uid"])
        persistence.restore_params(stage, metadata, stage._saved_apart)
        return stage


class DefaultParamsWriter(MLWriter):
    """For a user's stage that has nothing but parameters whose values are JSON."""

    def __init__(self, instance: Params) -> None:
        super().__init__()
        self.instance = instance

    def saveImpl(self, path: str) -> None:
        self.saveMetadata(self.instance, path)

    @staticmethod
    def extractJsonParams(instance: Params, skipParams: Sequence[str]) -> dict[str, Any]:
        return {
            param.name: value for param, value in instance.extractParamMap().items() if param.name not in skipParams
        }

    @staticmethod
    def saveMetadata(
        instance: Params,
        path: str,
        sc: Any = None,
        extraMetadata: dict[str, Any] | None = None,
        paramMap: dict[str, Any] | None = None,
    ) -> None:
        folder = Folder(path)
        folder.metadata = persistence.metadata_of(instance, persistence.python_name(type(instance))) | (
            extraMetadata or {}
        )
        folder.metadata |= {} if paramMap is None else {"paramMap": paramMap}
        folder.write_metadata()


class DefaultParamsReader(MLReader[T]):
    def __init__(self, cls: type[T]) -> None:
        self.cls = cls

    def load(self, path: Any) -> Any:
        metadata = self.loadMetadata(path)
        is_asked_for = metadata["class"] == persistence.python_name(self.cls)  # then it need not be importable
        instance: Any = (self.cls if is_asked_for else persistence.class_named(metadata["class"]))()
        self.getAndSetParams(instance._resetUid(metadata["uid"]), metadata)
        return instance

    @staticmethod
    def loadMetadata(path: Any, sc: Any = None, expectedClassName: str = "") -> dict[str, Any]:
        metadata = Folder(path).read_metadata()
        if expectedClassName and metadata["class"] != expectedClassName:
            raise IllegalArgumentException(f"{path} holds a saved {metadata['class']}, not a {expectedClassName}")
        return metadata

    @staticmethod
    def getAndSetParams(instance: Params, metadata: dict[str, Any], skipParams: Sequence[str] | None = None) -> None:
        persistence.restore_params(instance, metadata, skipParams or ())

    @staticmethod
    def loadParamsInstance(path: Any, sc: Any = None) -> Any:
        return persistence.class_named(Folder(path).read_metadata()["class"]).load(path)


class DefaultParamsWritable(MLWritable):
    def write(self) -> MLWriter:
        if not isinstance(self, Params):
            raise TypeError(f"{type(self).__name__} has to extend Params to be saved this way")
        return DefaultParamsWriter(self)


class DefaultParamsReadable(MLReadable):
    @classmethod
    def read(cls) -> MLReader[Any]:
        return DefaultParamsReader(cls)


class HasTrainingSummary(Generic[T]):
    """A model has one if it was fitted, and not if it was loaded."""

    _summary: T | None = None

    @property
    def hasSummary(self) -> bool:
        return self._summary is not None

    @property
    def summary(self) -> T:
        if self._summary is None:
            raise RuntimeError(f"No training summary available for this {type(self).__name__}")
        return self._summary
