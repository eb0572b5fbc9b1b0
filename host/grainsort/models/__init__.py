"""Estimators, feature selection, folds and quantisation. They know numbers only."""

from grainsort.models.anfis import AnfisClassifier
from grainsort.models.mlp import MlpClassifier
from grainsort.models.quantisation import Quantised, quantise
from grainsort.models.selection import CfsSelector
from grainsort.models.som import SelfOrganisingMap, SomClassifier

__all__ = [
    "AnfisClassifier",
    "CfsSelector",
    "MlpClassifier",
    "Quantised",
    "SelfOrganisingMap",
    "SomClassifier",
    "quantise",
]
