"""From labelled samples to a cross-validated, quantised model."""

from grainsort.training.options import Options
from grainsort.training.outcome import Outcome
from grainsort.training.trainer import load, train

__all__ = ["Options", "Outcome", "load", "train"]
