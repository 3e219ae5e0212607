"""Learning to tell classes apart."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(
    __name__,
    {
        "bases": ["ClassificationModel", "Classifier", "ProbabilisticClassificationModel", "ProbabilisticClassifier"],
        "bayes": ["NaiveBayes", "NaiveBayesModel"],
        "factorization": [
            "FMClassificationModel",
            "FMClassificationSummary",
            "FMClassificationTrainingSummary",
            "FMClassifier",
        ],
        "logistic": [
            "BinaryLogisticRegressionSummary",
            "BinaryLogisticRegressionTrainingSummary",
            "LogisticRegression",
            "LogisticRegressionModel",
            "LogisticRegressionSummary",
            "LogisticRegressionTrainingSummary",
        ],
        "one_vs_rest": ["OneVsRest", "OneVsRestModel"],
        "perceptron": [
            "MultilayerPerceptronClassificationModel",
            "MultilayerPerceptronClassificationSummary",
            "MultilayerPerceptronClassificationTrainingSummary",
            "MultilayerPerceptronClassifier",
        ],
        "svc": ["LinearSVC", "LinearSVCModel", "LinearSVCSummary", "LinearSVCTrainingSummary"],
        "trees": [
            "BinaryRandomForestClassificationSummary",
            "BinaryRandomForestClassificationTrainingSummary",
            "DecisionTreeClassificationModel",
            "DecisionTreeClassifier",
            "GBTClassificationModel",
            "GBTClassifier",
            "RandomForestClassificationModel",
            "RandomForestClassificationSummary",
            "RandomForestClassificationTrainingSummary",
            "RandomForestClassifier",
        ],
    },
)
