"""Transformers of vectors and of words. Each takes one value, or an RDD of them."""

import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from pyspk._native.hashing import portable_hash
from pyspk.api.rdd import RDD
from pyspk.ml import persistence as ml_saving
from pyspk.ml.algorithms.stat import moments
from pyspk.ml.algorithms.stat.dependence import chi_square
from pyspk.ml.algorithms.stat.principal_components import principal_components
from pyspk.ml.algorithms.stat.selection import chosen
from pyspk.ml.feature import selectors, word2vec
from pyspk.mllib import blocks, saving
from pyspk.mllib.linalg import DenseVector, SparseVector, as_vector
from pyspk.sql import types as t

__all__ = [
    *("Normalizer", "StandardScalerModel", "StandardScaler", "HashingTF", "IDFModel", "IDF", "Word2Vec"),
    *("Word2VecModel", "ChiSqSelector", "ChiSqSelectorModel", "ElementwiseProduct", "PCA", "PCAModel"),
]


def _scaled(vector: Any, factors: Any) -> Any:
    """A sparse vector stays sparse."""
    moments.require_same_width(len(vector), len(factors))
    if isinstance(vector, DenseVector):
        return DenseVector(vector.array * factors)
    return SparseVector(vector.size, vector.indices, vector.values * factors[vector.indices])


class VectorTransformer:
    def _transformed(self, vector: Any) -> Any:
        raise NotImplementedError

    def transform(self, vector: Any) -> Any:
        return blocks.of_each(self._transformed, vector)


class Normalizer(VectorTransformer):
    def __init__(self, p: float = 2.0) -> None:
        blocks.require(p >= 1, f"p has to be at least 1, and it is {p}.")
        self.p = float(p)

    def _transformed(self, vector: Any) -> Any:
        if not (len(vector.values) and (norm := vector.norm(self.p))):
            return vector
        if isinstance(vector, DenseVector):
            return DenseVector(vector.array / norm)
        return SparseVector(vector.size, vector.indices, vector.values / norm)


class ElementwiseProduct(VectorTransformer):
    def __init__(self, scalingVector: Any) -> None:
        self.scalingVector = as_vector(scalingVector)

    def _transformed(self, vector: Any) -> Any:
        return _scaled(vector, self.scalingVector.toArray())


class StandardScalerModel(VectorTransformer):
    def __init__(self, std: Any, mean: Any, withStd: bool, withMean: bool) -> None:
        self.std, self.mean, self.withStd, self.withMean = DenseVector(std), DenseVector(mean), withStd, withMean
        self._factors = 1 / np.where(std == 0, np.inf, std)

    def setWithMean(self, withMean: bool) -> Self:
        self.withMean = withMean
        return self

    def setWithStd(self, withStd: bool) -> Self:
        self.withStd = withStd
        return self

    def _transformed(self, vector: Any) -> Any:
        moments.require_same_width(len(vector), len(self.mean))
        vector = DenseVector(vector.toArray() - self.mean.array) if self.withMean else vector
        return _scaled(vector, self._factors) if self.withStd else vector


class StandardScaler:
    def __init__(self, withMean: bool = False, withStd: bool = True) -> None:
        self.withMean, self.withStd = withMean, withStd

    def fit(self, dataset: RDD[Any]) -> StandardScalerModel:
        found = moments.moments(blocks.matrices(dataset))
        return StandardScalerModel(found.std, found.mean, self.withStd, self.withMean)


class PCAModel(VectorTransformer):
    def __init__(self, components: Any) -> None:
        self._components = components

    def _transformed(self, vector: Any) -> DenseVector:
        return DenseVector(vector.dot(self._components))


class PCA:
    def __init__(self, k: int) -> None:
        self.k = int(k)

    def fit(self, data: RDD[Any]) -> PCAModel:
        blocks.require(self.k > 0, f"k has to be above 0, and it is {self.k}.")
        return PCAModel(principal_components(blocks.matrices(data), self.k, "of vectors")[0])


class ChiSqSelectorModel(VectorTransformer):
    def __init__(self, selected: Any) -> None:
        self._selected = np.sort(selected)

    def _transformed(self, vector: Any) -> Any:
        if isinstance(vector, DenseVector):
            return DenseVector(vector.array[self._selected])
        kept = np.isin(vector.indices, self._selected)
        return SparseVector(len(self._selected), self._selected.searchsorted(vector.indices[kept]), vector.values[kept])


def _setter(name: str) -> Any:
    def set_value(self: Any, value: Any = None, **named: Any) -> Any:
        setattr(self, name, named.get(name, value))
        return self

    return set_value


class ChiSqSelector:
    def __init__(
        self,
        numTopFeatures: int = 50,
        selectorType: str = "numTopFeatures",
        percentile: float = 0.1,
        fpr: float = 0.05,
        fdr: float = 0.05,
        fwe: float = 0.05,
    ) -> None:
        self.numTopFeatures, self.selectorType, self.percentile = numTopFeatures, selectorType, percentile
        self.fpr, self.fdr, self.fwe = fpr, fdr, fwe

    setNumTopFeatures, setSelectorType = _setter("numTopFeatures"), _setter("selectorType")
    setPercentile, setFpr, setFdr, setFwe = _setter("percentile"), _setter("fpr"), _setter("fdr"), _setter("fwe")

    def fit(self, data: RDD[Any]) -> ChiSqSelectorModel:
        mode = self.selectorType
        blocks.require(mode in selectors.THRESHOLDS, f"selectorType is one of {', '.join(selectors.THRESHOLDS)}.")
        p_values = chi_square(blocks.labelled(data)).p_values
        return ChiSqSelectorModel(chosen(p_values, mode, getattr(self, mode)))


class HashingTF:
    def __init__(self, numFeatures: int = 1 << 20) -> None:
        self.numFeatures, self.binary = numFeatures, False

    setBinary = _setter("binary")

    def indexOf(self, term: Any) -> int:
        """Python's hash, with text hashed in the driver as it is in the executors."""
        return (portable_hash(term) if isinstance(term, str | bytes) else hash(term)) % self.numFeatures

    def transform(self, document: Any) -> Any:
        if isinstance(document, RDD):
            return document.map(self.transform)
        counts = Counter(map(self.indexOf, document))
        return SparseVector(self.numFeatures, dict.fromkeys(counts, 1) if self.binary else counts)


class IDFModel(VectorTransformer):
    def __init__(self, frequencies: Any, documents: int, least: int) -> None:
        are_kept = frequencies >= least
        self._frequencies, self._documents = frequencies * are_kept, documents
        self._weights = np.log((documents + 1) / (frequencies + 1)) * are_kept

    def transform(self, x: Any) -> Any:
        if isinstance(x, RDD):  # the weights are megabytes, too many for a closure
            return blocks.of_each(functools.partial(_scaled_by_shared, x.context.broadcast(self._weights)), x)
        return _scaled(as_vector(x), self._weights)

    def idf(self) -> DenseVector:
        return DenseVector(self._weights)

    def docFreq(self) -> list[int]:
        return [*map(int, self._frequencies)]

    def numDocs(self) -> int:
        return self._documents


def _scaled_by_shared(factors: Any, vector: Any) -> Any:
    return _scaled(vector, factors.value)


def _document_counts(matrix: Any) -> tuple[Any, int]:
    return (matrix > 0).sum(axis=0), matrix.shape[0]


class IDF:
    def __init__(self, minDocFreq: int = 0) -> None:
        self.minDocFreq = minDocFreq

    def fit(self, dataset: RDD[Any]) -> IDFModel:
        return IDFModel(*blocks.matrices(dataset).sum(_document_counts), self.minDocFreq)


class Word2VecModel:
    _saved_as = "feature.Word2VecModel"

    def __init__(self, model: word2vec.Word2VecModel) -> None:
        self._model = model

    def transform(self, word: str) -> DenseVector:
        if word not in self._model._numbers:
            raise ValueError(f"{word} not found")
        return DenseVector(self._model._vectors[self._model._numbers[word]])

    def findSynonyms(self, word: Any, num: int) -> Iterator[tuple[str, float]]:
        return iter(self._model.findSynonymsArray(word, num))

    def getVectors(self) -> dict[str, list[float]]:
        return dict(zip(self._model._words, self._model._vectors.tolist()))

    def save(self, sc: Any, path: str) -> None:
        facts = dict(zip(("numWords", "vectorSize"), self._model._vectors.shape))
        rows = self.getVectors().items()
        saving.save(path, self._saved_as, facts, rows, word=t.STRING, vector=t.ArrayType(t.FLOAT, False))

    @classmethod
    def load(cls, sc: Any, path: str) -> Self:
        return cls(word2vec.Word2VecModel._load(saving.opened(path, cls._saved_as)))


def _sentence_row(words: Any) -> tuple[list[str]]:
    return (list(words),)


class Word2Vec:
    def __init__(self) -> None:
        self.vectorSize, self.learningRate, self.numPartitions, self.numIterations = 100, 0.025, 1, 1
        self.seed, self.minCount, self.windowSize = None, 5, 5

    setVectorSize, setLearningRate, setSeed = _setter("vectorSize"), _setter("learningRate"), _setter("seed")
    setNumPartitions, setNumIterations = _setter("numPartitions"), _setter("numIterations")
    setMinCount, setWindowSize = _setter("minCount"), _setter("windowSize")

    def fit(self, data: RDD[Any]) -> Word2VecModel:
        sentences = ml_saving.session().createDataFrame(data.map(_sentence_row), "words array<string>")
        stage = word2vec.Word2Vec(inputCol="words", seed=blocks.seed_or_any(self.seed), maxIter=self.numIterations)
        stage.setParams(vectorSize=self.vectorSize, stepSize=self.learningRate, numPartitions=self.numPartitions)
        return Word2VecModel(stage.setParams(minCount=self.minCount, windowSize=self.windowSize).fit(sentences))
