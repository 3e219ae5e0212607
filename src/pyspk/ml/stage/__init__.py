"""What stages have in common: declared parameters, prediction, and the bases of linear models."""
