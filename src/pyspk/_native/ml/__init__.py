"""The inner loops of machine learning."""
