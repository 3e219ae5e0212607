"""Extracting, transforming and selecting features."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(
    __name__,
    {
        "assembler": ["VectorAssembler"],
        "count_vectorizer": ["CountVectorizer", "CountVectorizerModel"],
        "hashing": ["FeatureHasher", "HashingTF"],
        "idf": ["IDF", "IDFModel"],
        "one_hot": ["OneHotEncoder", "OneHotEncoderModel"],
        "string_indexer": ["IndexToString", "StringIndexer", "StringIndexerModel"],
        "vector_indexer": ["VectorIndexer", "VectorIndexerModel"],
        "words": ["NGram", "RegexTokenizer", "StopWordsRemover", "Tokenizer"],
    },
)
