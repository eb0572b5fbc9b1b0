"""One self-contained page on how a model was trained and how well it does."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from grainsort.arrays import Bytes
from grainsort.models import AnfisClassifier, SomClassifier
from grainsort.models.anfis import in_raw_units, rule_texts
from grainsort.report import training_charts as charts
from grainsort.report.page import COLOURS, render
from grainsort.training import Outcome
from grainsort.training.crops import crops

WORST = 18
_THUMBNAIL = (192, 192)


@dataclass(frozen=True)
class Mistake:
    source: str
    item: int
    truth: str
    called: str
    lead: float
    jpeg: bytes | None


def training_page(outcome: Outcome) -> str:
    estimator = outcome.fitted.learnt.estimator
    axes = ("iteration", "loss")
    extras: dict[str, Any] = {"nodes": None, "memberships": None, "rules": None, "area": None}
    if frontier := outcome.fitted.frontier:
        extras["area"] = charts.area_chart(frontier, outcome.validation.float_accuracy)
    if isinstance(estimator, SomClassifier):
        axes = ("stage", "distance to the nearest node")
        extras["nodes"] = _map(estimator)
    if isinstance(estimator, AnfisClassifier):
        model = outcome.model
        raw = in_raw_units(estimator.model_, model.scaling.centre, model.scaling.reach)
        extras["memberships"] = zip(model.features, charts.membership_charts(raw), strict=True)
        extras["rules"] = rule_texts(raw, model.features, model.classes)
    return render(
        "training.html",
        outcome=outcome,
        colours=COLOURS,
        loss=charts.loss_chart(estimator.loss_curve_, *axes),
        agreement=charts.agreement_chart(outcome.validation),
        mistakes=_worst(outcome),
        **extras,
    )


def _map(som: SomClassifier) -> list[list[tuple[int, int, int]]]:
    """For each node of the grid: its class, the kernels of that class it wins, and all it wins."""
    cells = [
        (int(index), int(votes[index]), int(votes.sum()))
        for index, votes in zip(som.model_.node_classes, som.votes_, strict=True)
    ]
    return [cells[start : start + som.grid[1]] for start in range(0, len(cells), som.grid[1])]


def _worst(outcome: Outcome) -> list[Mistake]:
    found, samples, classes = outcome.validation, outcome.data.samples, outcome.model.classes
    wrong = (found.best != found.targets).nonzero()[0]
    worst = wrong[found.leads[wrong].argsort(kind="stable")[:WORST]]
    rows = found.rows[worst].tolist()
    pictures = {row: _jpeg(rgb) for row, rgb in crops(samples, rows)}
    return [
        Mistake(
            source=Path(samples.sources[row]).name,
            item=int(samples.items[row]),
            truth=classes[found.targets[k]],
            called=classes[found.best[k]],
            lead=float(found.leads[k]),
            jpeg=pictures.get(row),
        )
        for k, row in zip(worst, rows, strict=True)
    ]


def _jpeg(rgb: Bytes) -> bytes:
    buffer = io.BytesIO()
    ImageOps.contain(Image.fromarray(rgb), _THUMBNAIL).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
