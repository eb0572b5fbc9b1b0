"""`evaluate`: a model's accuracy on labelled data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from grainsort.commands import common

if TYPE_CHECKING:
    from grainsort.lot.evaluation import Evaluation


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(common.DeviceOptions):
    data: common.DataArgument
    label: common.LabelOption = None
    dpi: common.DpiOption = None


def evaluate(options: EvaluateOptions) -> "Evaluation":
    """Score a model on a labelled table, or on a folder with a subfolder for each class."""
    from grainsort.lot import evaluation
    from grainsort.runtime import Model, open_device

    model = Model.load(options.model_file)
    with open_device(model, options.device, options.core, bitstream=options.bitstream) as device:
        return evaluation.evaluate(device, options.data, label=options.label, dpi=options.dpi)
