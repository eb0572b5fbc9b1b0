"""`evaluate`: a model's accuracy on labelled data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from grainsort.commands import common
from grainsort.commands.result import Result

if TYPE_CHECKING:
    from grainsort.lot.evaluation import Evaluation, GoodEvaluation


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(common.TableOptions, common.DeviceOptions):
    data: common.DataArgument
    label: common.LabelOption = None
    dpi: common.DpiOption = None
    model_dpi: common.ModelDpiOption = None


def evaluate(options: EvaluateOptions) -> Result["Evaluation | GoodEvaluation"]:
    """Score a model on a labelled table, or on a folder with a subfolder for each class.

    Of a data set with splits, the test split is scored, or else the val split.
    """
    from grainsort.lot import evaluation
    from grainsort.report.lot_text import evaluation_text
    from grainsort.runtime import open_device

    model = common.load_model(options.model_file, options.model_dpi)
    with open_device(
        model,
        options.device,
        options.core,
        bitstream=options.bitstream,
        simulator=options.simulator,
    ) as device:
        scored = evaluation.evaluate(
            device,
            options.data,
            label=options.label,
            dpi=options.dpi,
            table_format=options.table_format,
        )
    return Result(scored, evaluation_text(scored), scored.as_json(), scored.warnings)
