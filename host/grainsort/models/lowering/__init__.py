"""From a float model to the integer Program, at given word lengths."""

from grainsort.arrays import Floats
from grainsort.models.lowering.anfis import lower_anfis
from grainsort.models.lowering.chain import Chain, WordLengths
from grainsort.models.lowering.mlp import lower_mlp
from grainsort.models.lowering.som import lower_som
from grainsort.program import Program
from grainsort.program.floats import FloatModel, Mlp, Network, Som

__all__ = ["Chain", "WordLengths", "lower"]


def lower(model: FloatModel, units: Floats, lengths: WordLengths) -> tuple[Program, float]:
    """The Program, and what one step of its scores is worth. `units` are typical inputs.

    The scores differ from the float model's by a term that is common to all classes.
    """
    if isinstance(model, Mlp | Network):
        return lower_mlp(model, units, lengths)
    if isinstance(model, Som):
        return lower_som(model, units, lengths)
    return lower_anfis(model, units, lengths)
