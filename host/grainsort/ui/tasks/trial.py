"""The tasks that show what a model would eject, at every sensitivity. They never use the FPGA."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from grainsort.arrays import Bytes
from grainsort.commands.common import load_model
from grainsort.commands.sort import SortOptions, prepare_run
from grainsort.commands.trial import TrialOptions, trial
from grainsort.errors import InputError
from grainsort.files import write_whole
from grainsort.progress import announce
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import Settings, rules_at
from grainsort.ui.data_sets import DataSet
from grainsort.ui.form import Form
from grainsort.ui.line_options import CLIP, chosen_source, needs_spoiling
from grainsort.ui.models import sensitivities
from grainsort.ui.scans import jpeg_of
from grainsort.ui.workspace import Item, Json, Workspace
from grainsort.vision.synthetic import BeltChunk

_SHOWN_LINES, _SHOWN_COLUMNS = 860, 1024  # of the chute, so that each kernel can be seen
_MOST_LINES = 8192  # of a picture or a video


def run_trial(workspace: Workspace, model: Item, form: Form) -> None:
    data = DataSet(workspace.item("data", form.text("data") or ""))
    if not data.item.files.is_dir():
        raise InputError(f"{data.item.about['name']}: holds no pictures; add some")
    os.chdir(data.item.files)
    announce("Reading")
    spoil = needs_spoiling(load_model(model.model_file, None), data)
    options = form.options(
        TrialOptions,
        "reject kernels coverage defects dpi model_dpi",
        model_file=model.model_file,
        data=Path(data.name_of(data.root)),
        spoil=spoil,
    )
    try:
        tried = trial(options).value
    except InputError as error:
        raise data.named_in(error) from None
    settings, rgb = tried.machine.settings, tried.strip.rgb[:_SHOWN_LINES, :_SHOWN_COLUMNS]
    _save_scan(model, "trial", "The simulated chute", rgb, settings, tried.machine.records)
    facts = {"data": data.item.about["name"], "spoilt": spoil, "reject": tried.feed.reject}
    points = [
        {**point.as_json("setting"), "intervals": point.with_jets.intervals(*tried.distinct)}
        for point in tried.by_sensitivity
    ]
    model.write("trial", {**tried.as_json(), **facts, "points": points})


def look(workspace: Workspace, model: Item, form: Form) -> None:
    """The line's twin, on an uploaded picture or on the start of a video."""
    choice = chosen_source(workspace, Form({**form.fields, "source": CLIP}))
    announce("Sorting the picture")
    fixed = {"model_file": model.model_file, "source": choice.source, "device": "cpu"}
    chunks: list[Bytes] = []
    found: list[Records] = []

    def keep(chunk: BeltChunk | None, records: Records, _: object) -> None:
        found.append(records)
        chunks.extend([chunk.rgb] if chunk else [])
        if sum(map(len, chunks)) >= _MOST_LINES:
            run.stop()

    try:
        run, _ = prepare_run(
            form.options(SortOptions, "reject dpi model_dpi", record=None, **fixed)
        )
        run.watchers.append(keep)
        run.start().wait()
    except InputError as error:
        raise InputError(choice.plain(str(error))) from error
    name, settings = choice.plain(choice.source), run.line.settings
    _save_scan(model, "look", name, np.concatenate(chunks), settings, Records.joined(found))
    model.write("look", {"name": name})


def _save_scan(
    model: Item, key: str, name: str, rgb: Bytes, settings: Settings, records: Records
) -> None:
    """Each object is ejected from the sensitivity `ejected_from` on, if at all, and has a `why`."""
    records = records[(records.right < rgb.shape[1]) & (records.last_line < len(rgb))]
    outcomes = records.outcomes(settings.model.classes)
    objects: list[Json] = [
        {
            "item": item,
            "outcome": outcome,
            "centre": [(left + right) / 2, (top + bottom) / 2],
            "box": [left, top, right - left, bottom - top],
        }
        for item, (outcome, (left, top, right, bottom)) in enumerate(
            zip(outcomes, records.boxes.tolist(), strict=True), start=1
        )
    ]
    good = settings.model.good
    for value in reversed(sensitivities(good.loss if good else None)):
        at = replace(settings, rules=rules_at(settings, value))
        judged = records.judged(at)
        for row, why in zip(
            np.flatnonzero(judged.eject), _whys(at, judged[judged.eject]), strict=True
        ):
            objects[row].update(ejected_from=value, why=why)
    write_whole(model.folder / "scans" / f"{key}.jpg", jpeg_of(rgb))
    model.write(f"scans/{key}", {"name": name, "width": rgb.shape[1], "objects": objects})


def _whys(settings: Settings, ejected: Records) -> list[str]:
    model = settings.model
    whys = ejected.outcomes(model.classes)
    passing = [name for k, name in enumerate(model.classes) if k not in settings.rules.reject]
    whys[np.isin(whys, passing)] = "doubtful"
    whys[ejected.spots > settings.rules.most_spots] = "spotted"
    if model.good:
        reasons = ejected.reasons(model)
        whys = np.where(reasons != "", reasons, whys)
    return whys.tolist()
