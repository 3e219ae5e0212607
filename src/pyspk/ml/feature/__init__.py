"""Extracting, transforming and selecting features."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(
    __name__,
    {
        "assembler": ["VectorAssembler"],
        "buckets": ["Binarizer", "Bucketizer", "QuantileDiscretizer"],
        "count_vectorizer": ["CountVectorizer", "CountVectorizerModel"],
        "formula": ["ColumnPruner", "RFormula", "RFormulaModel", "VectorAttributeRewriter"],
        "hashing": ["FeatureHasher", "HashingTF"],
        "idf": ["IDF", "IDFModel"],
        "imputer": ["Imputer", "ImputerModel"],
        "interaction": ["Interaction"],
        "lsh": ["BucketedRandomProjectionLSH", "BucketedRandomProjectionLSHModel", "MinHashLSH", "MinHashLSHModel"],
        "one_hot": ["OneHotEncoder", "OneHotEncoderModel"],
        "pca": ["PCA", "PCAModel"],
        "scalers": [
            "MaxAbsScaler",
            "MaxAbsScalerModel",
            "MinMaxScaler",
            "MinMaxScalerModel",
            "RobustScaler",
            "RobustScalerModel",
            "StandardScaler",
            "StandardScalerModel",
        ],
        "selectors": [
            "ChiSqSelector",
            "ChiSqSelectorModel",
            "UnivariateFeatureSelector",
            "UnivariateFeatureSelectorModel",
            "VarianceThresholdSelector",
            "VarianceThresholdSelectorModel",
        ],
        "slicing": ["VectorSizeHint", "VectorSlicer"],
        "sql_transformer": ["SQLTransformer"],
        "string_indexer": ["IndexToString", "StringIndexer", "StringIndexerModel"],
        "target_encoder": ["TargetEncoder", "TargetEncoderModel"],
        "vector_indexer": ["VectorIndexer", "VectorIndexerModel"],
        "vector_maths": ["DCT", "ElementwiseProduct", "Normalizer", "PolynomialExpansion"],
        "word2vec": ["Word2Vec", "Word2VecModel"],
        "words": ["NGram", "RegexTokenizer", "StopWordsRemover", "Tokenizer"],
    },
)
