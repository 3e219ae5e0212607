"""Extracting, transforming and selecting features."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(
    __name__,
    {
        "assembler": ["VectorAssembler"],
        "buckets": ["Binarizer", "Bucketizer", "QuantileDiscretizer"],
        "count_vectorizer": ["CountVectorizer", "CountVectorizerModel"],
        "hashing": ["FeatureHasher", "HashingTF"],
        "idf": ["IDF", "IDFModel"],
        "imputer": ["Imputer", "ImputerModel"],
        "one_hot": ["OneHotEncoder", "OneHotEncoderModel"],
        "pca": ["PCA", "PCAModel"],
        "scalers": [
            *("MaxAbsScaler", "MaxAbsScalerModel", "MinMaxScaler", "MinMaxScalerModel"),
            *("RobustScaler", "RobustScalerModel", "StandardScaler", "StandardScalerModel"),
        ],
        "selectors": [
            *("ChiSqSelector", "ChiSqSelectorModel", "UnivariateFeatureSelector", "UnivariateFeatureSelectorModel"),
            *("VarianceThresholdSelector", "VarianceThresholdSelectorModel"),
        ],
        "slicing": ["VectorSizeHint", "VectorSlicer"],
        "string_indexer": ["IndexToString", "StringIndexer", "StringIndexerModel"],
        "vector_indexer": ["VectorIndexer", "VectorIndexerModel"],
        "vector_maths": ["DCT", "ElementwiseProduct", "Normalizer", "PolynomialExpansion"],
        "words": ["NGram", "RegexTokenizer", "StopWordsRemover", "Tokenizer"],
    },
)
