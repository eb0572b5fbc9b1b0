"""What the workspace's list of models shows about each one."""

from typing import Any

from grainsort.errors import InputError
from grainsort.runtime import Model
from grainsort.runtime.line.settings import check_model
from grainsort.sim.chute.trial import CONFIDENCES, GOOD_LOSSES
from grainsort.ui.scans import css_colours
from grainsort.ui.workspace import Item


def describe_model(item: Item, model: Model, name: str, **facts: Any) -> None:
    item.describe(
        name,
        description=model.training.description,
        identity=model.identity,
        classes=model.classes,
        colours=css_colours(model.classes),
        features=len(model.features),
        accuracy=model.training.accuracy,
        cross_validated=model.training.cross_validated,
        samples=int(model.training.confusion.sum()),
        warnings=model.training.warnings,
        pictures=model.imaging is not None,
        good_loss=model.good and model.good.loss,
        unfit_for_line=_unfit_for_line(model),
        **facts,
    )


def sensitivities(good_loss: float | None) -> list[float]:
    """The steps of the control, for a model that was trained for this loss or for none."""
    return sorted({*GOOD_LOSSES, good_loss} if good_loss else CONFIDENCES)


def _unfit_for_line(model: Model) -> str | None:
    try:
        check_model(model)
    except InputError as error:
        return str(error)
    return None
