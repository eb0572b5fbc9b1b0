"""What the workspace's list of models shows about each one."""

from typing import Any

from grainsort.errors import InputError
from grainsort.runtime import Model
from grainsort.runtime.line.settings import check_model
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
        unfit_for_line=_unfit_for_line(model),
        **facts,
    )


def _unfit_for_line(model: Model) -> str | None:
    try:
        check_model(model)
    except InputError as error:
        return str(error)
    return None
