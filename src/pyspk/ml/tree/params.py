"""The parameters of trees, forests and boosting, and what they ask of the algorithms."""

from collections.abc import Mapping

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.tree import subsets
from pyspk.ml.algorithms.tree.binning import Bagging
from pyspk.ml.algorithms.tree.growing import Growth, grow_forest
from pyspk.ml.algorithms.tree.nodes import MAX_DEPTH, Tree
from pyspk.ml.data import attributes, columns
from pyspk.ml.data.blocks import Instances
from pyspk.ml.param import shared
from pyspk.ml.param.params import Rule
from pyspk.ml.param.rules import FRACTION, at_least, between, flag, one_of, real, text, whole
from pyspk.ml.stage.declared import Stage


def categories_of(examples: Instances) -> Mapping[int, int]:
    """How many categories each feature has that the column's metadata marks as categorical."""
    found = {}
    for at, feature in enumerate(attributes.of_vector(columns.metadata_of(examples.features)) or ()):
        if feature.categories:
            found[at] = feature.categories
        elif feature.kind != "numeric":
            raise IllegalArgumentException(
                f"Feature {at} of the column {examples.features.text} is marked as categorical, with no categories."
            )
    return found


class TreeParams(Stage, shared.HasCheckpointInterval, shared.HasSeed, shared.HasWeightCol):
    _defaults = {"checkpointInterval": 10}

    leafCol = text("The column of the leaves that rows reach, numbered from the left in each tree.", "")
    maxDepth = whole("The most splits from the root to a leaf.", 5, between(0, MAX_DEPTH))
    maxBins = whole("The most bins of a feature. Each category needs one.", 32, at_least(2))
    minInstancesPerNode = whole("The fewest rows that a split may leave on a side.", 1, at_least(1))
    minWeightFractionPerNode = real(
        "The least share of all the weight that a split may leave on a side.",
        0.0,
        Rule(lambda share: 0 <= share < 0.5, "at least 0, and below 0.5"),
    )
    minInfoGain = real("The least that a split has to lower the impurity.", 0.0, at_least(0))
    maxMemoryInMB = whole("The room for the histograms of one pass over the data.", 256, at_least(0))
    cacheNodeIds = flag("Whether Spark remembers each row's node. It changes nothing here.", False)

    def _growth(self, classes: int) -> Growth:
        values = self._values
        return Growth(
            classes,
            values.impurity.lower(),
            values.maxDepth,
            values.maxBins,
            values.minInstancesPerNode,
            values.minWeightFractionPerNode,
            values.minInfoGain,
            values.featureSubsetStrategy if self.hasParam("featureSubsetStrategy") else "all",
            values.maxMemoryInMB << 20,
            values.pruneTree if self.hasParam("pruneTree") else True,
        )

    def _bagging(self) -> Bagging:
        return Bagging(seed=self._values.seed)

    def _grown(self, examples: Instances, classes: int = 0) -> list[Tree]:
        return grow_forest(examples, categories_of(examples), self._growth(classes), self._bagging())


class ClassifyingParams(TreeParams):
    supportedImpurities = ["entropy", "gini"]

    impurity = text("What splits lower.", "gini", one_of(*supportedImpurities, any_case=True))
    pruneTree = flag("Whether two leaves that predict the same class become one.", True)


class RegressingParams(TreeParams):
    supportedImpurities = ["variance"]

    impurity = text("What splits lower.", "variance", one_of(*supportedImpurities, any_case=True))


class EnsembleParams(TreeParams):
    supportedFeatureSubsetStrategies = subsets.STRATEGIES

    subsamplingRate = real("The share of the rows that each tree learns from.", 1.0, FRACTION)
    featureSubsetStrategy = text(
        "How many features each node chooses among.",
        "auto",
        Rule(subsets.is_strategy, f"{', '.join(subsets.STRATEGIES)}, a count, or a fraction"),
    )


class ForestParams(EnsembleParams):
    numTrees = whole("How many trees.", 20, at_least(1))
    bootstrap = flag("Whether each tree's rows are drawn with replacement.", True)

    def _bagging(self) -> Bagging:
        values = self._values
        return Bagging(values.numTrees, values.subsamplingRate, values.bootstrap, values.seed)


class BoostingParams(
    EnsembleParams, RegressingParams, shared.HasMaxIter, shared.HasStepSize, shared.HasValidationIndicatorCol
):
    _defaults = {"maxIter": 20, "stepSize": 0.1, "featureSubsetStrategy": "all"}
    _rules = {"maxIter": at_least(1), "stepSize": FRACTION}

    validationTol = real("By what fraction a tree has to lower the error on the validation rows.", 0.01, at_least(0))
