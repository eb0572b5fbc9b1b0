"""The tasks of the Grade page. They need only the base install."""

import os
from pathlib import Path

import numpy as np

from grainsort.commands.classify import ClassifyOptions, classify
from grainsort.errors import InputError
from grainsort.lot.classification import Classified
from grainsort.progress import announce, track
from grainsort.ui.form import Form
from grainsort.ui.item_files import files_below, is_note, left_out
from grainsort.ui.scans import css_colours, scan_of
from grainsort.ui.workspace import Item, Json, Workspace
from grainsort.vision.suffixes import is_picture
from grainsort.vision.synthetic import render_tray

_TRAY_KERNELS = 240


def grade_synthetic_tray(workspace: Workspace, lot: Item, form: Form) -> None:
    announce("Drawing a synthetic tray")
    render_tray(_TRAY_KERNELS, seed=1).save(lot.files / "synthetic-tray.png")
    grade(workspace, lot, form)


def grade(workspace: Workspace, lot: Item, form: Form) -> None:
    """Always on the CPU, which gives the fabric's answers: the fabric may be running the line."""
    chosen = workspace.item("models", form.text("model") or "")
    if not (inputs := _inputs(lot)):
        raise InputError(f"{lot.about['name']}: holds no scans and no table; start a new lot")
    standard = workspace.item("standards", key) if (key := form.text("standard")) else None
    grades = (standard.files / standard.about["file"],) if standard else ()
    os.chdir(lot.files)
    options = form.options(
        ClassifyOptions,
        "dpi ruler model_dpi mass prices separator decimal encoding",
        model_file=chosen.model_file,
        inputs=inputs,
        grades=grades,
        within=lot.files,
        device="cpu",
        output=lot.folder / "kernels.csv",
        report=lot.folder / "report.html",
        title=lot.about["name"],
        left_out=left_out(lot),
    )
    scans: list[Json] = []
    try:
        classified, assessed = classify(options, lambda found: scans.append(scan_of(found))).value
    except InputError as error:
        raise (
            InputError(str(error).replace(f"{standard.files}/", "")) if standard else error
        ) from None
    model = classified.model
    _add_results(classified, scans)
    for index, scan in enumerate(track(scans, "Saving", len(scans))):
        lot.write(f"scans/{index}", scan)
    record = {
        **assessed.as_json(),
        "counts": list(assessed.counts.items()),
        "shares": [[name, vars(share)] for name, share in assessed.shares.items()],
        "shares_by_area": [[name, vars(share)] for name, share in assessed.shares_by_area.items()],
        "model_name": chosen.about["name"],
        "trained": {"made": chosen.about["made"], "data": chosen.about.get("data")},
        "own_standards": standard.about["standards"] if standard else [],
        "classes": model.classes,
        "score_names": model.score_names,
        "colours": css_colours(model.classes),
        "features": model.features,
        "low": model.training.low.tolist(),
        "high": model.training.high.tolist(),
        "scans": [scan["name"] for scan in scans],
    }
    lot.write("grade", record)


def _inputs(lot: Item) -> tuple[Path, ...]:
    """Its pictures' folders, or if it has none its tables, wherever they lie."""
    files = [file.relative_to(lot.files) for file in files_below(lot.files) if not is_note(file)]
    if any(map(is_picture, files)):
        return tuple(dict.fromkeys(Path(file.parts[0]) for file in files))
    return tuple(files)


def _add_results(classified: Classified, scans: list[Json]) -> None:
    """Scores are in the float model's units, so that models can be compared."""
    samples, results = classified.samples, classified.results
    objects = {scan["name"]: scan["objects"] for scan in scans}
    step = classified.model.score_step
    for result, row in enumerate(np.flatnonzero(classified.whole).tolist()):
        if samples.sources[row] in objects:
            objects[samples.sources[row]][samples.items[row] - 1].update(
                outcome=classified.outcomes[row],
                why=classified.reasons[row] if classified.model.good else None,
                features=[float(f"{value:.5g}") for value in samples.features[row]],
                scores=(results.scores[result] * step).round(3).tolist(),
                margin=round(float(results.margin[result] * step), 3),
            )
