"""Solvers and losses of the models that are fitted by gradients or by least squares."""
