"""`compare`: every model and baseline on the same folds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from grainsort.commands.declaration import Option
from grainsort.commands.result import Result
from grainsort.commands.train import TrainingDataOptions

if TYPE_CHECKING:
    from grainsort.training.comparison import Comparison


@dataclass(frozen=True, kw_only=True)
class CompareOptions(TrainingDataOptions):
    feature_groups: Annotated[
        bool, Option("Also rank each feature set, all sets together, and a selection.")
    ] = False
    ceiling: Annotated[
        bool, Option("Add MobileNetV2, for pictures. Needs the extra `ceiling`; downloads 14 MB.")
    ] = False


def compare(options: CompareOptions) -> Result["Comparison"]:
    """Rank MLP, SOM, ANFIS, logistic regression and a perceptron on the same folds.

    DATA is a table, or a folder with a subfolder of pictures for each class.
    """
    from grainsort.report.training_text import describe_comparison
    from grainsort.training import comparison
    from grainsort.training.ceiling import Ceiling

    ceiling = Ceiling() if options.ceiling else None  # first, so that a missing extra fails early
    ranked = comparison.compare(
        options.load(),
        options.training_options(),
        feature_groups=options.feature_groups,
        ceiling=ceiling,
    )
    return Result(ranked, describe_comparison(ranked), ranked.summary(), ranked.warnings)
