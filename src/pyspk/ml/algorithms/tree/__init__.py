"""Grows and applies decision trees and their ensembles."""
