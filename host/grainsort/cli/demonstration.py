"""The steps of the demo."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grainsort import training
from grainsort.cli.console import note
from grainsort.files import staged_folder
from grainsort.hdl.project import Hardware, manifest_of, write_sources
from grainsort.lot.assessment import terms_for
from grainsort.lot.classification import classify
from grainsort.report.line_animation import Film
from grainsort.report.lot import lot_page
from grainsort.runtime import Model, open_device
from grainsort.runtime.line import Job
from grainsort.spec.registers import CLOCK_MHZ
from grainsort.vision.annotate import annotate
from grainsort.vision.pictures import png_bytes
from grainsort.vision.synthetic import render_tray, write_training_folder

_TRAY_KERNELS, _BELT_KERNELS = 240, 200
_TRAY_SHARES = {"vitreous": 0.72, "mottled": 0.1, "starchy": 0.18}


def run_demo(output: Path, seed: int) -> dict[str, Any]:
    """Fill `output` and return the figures."""
    with staged_folder(output) as folder, _inside(folder):
        model = _train(seed)
        note("Generating Verilog")
        hardware = Hardware.of(model.datapath, "unrolled")
        Path("hdl").mkdir()
        write_sources(Path("hdl"), hardware, manifest_of(model, hardware))
        summary = {
            "data": "synthetic",
            "model": model.training.description,
            "cv_accuracy": model.training.accuracy,
            **_grade_tray(model, seed),
            "latency_cycles": hardware.latency_cycles,
            "interval_cycles": hardware.interval_cycles,
            "basis": "simulated",
            "line": _sort_belt(model, seed),
        }
        Path("summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary


@contextlib.contextmanager
def _inside(folder: Path) -> Iterator[None]:
    """Reports name files as they were given, so give them without the staging folder."""
    before = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def _train(seed: int) -> Model:
    note("Rendering synthetic durum and training the vitreousness network")
    scans, options = Path("synthetic-durum"), training.Options(recipe="vitreousness", seed=seed)
    write_training_folder(scans, seed=seed)
    model = training.train(training.load(scans, options), options).model
    model.save("durum.json")
    return model


def _grade_tray(model: Model, seed: int) -> dict[str, Any]:
    note("Compiling the RTL and grading a fresh tray on the virtual board")
    tray, scene = (
        Path("synthetic-tray.png"),
        render_tray(_TRAY_KERNELS, _TRAY_SHARES, seed=seed + 1),
    )
    scene.save(tray)
    with open_device(model, "sim", "unrolled") as board:
        classified = classify(board, [tray])
    codes = model.scaling.codes(classified.samples.features[classified.whole])
    lot = classified.lot(terms_for(model))
    picture = annotate(
        scene.rgb, classified.pictures[0], list(classified.outcomes), classes=model.classes
    )
    Path("synthetic-tray-annotated.png").write_bytes(png_bytes(picture))
    Path("report.html").write_text(lot_page(lot, "synthetic durum", classified), encoding="utf-8")
    truth = [kernel.label == "vitreous" for kernel in scene.kernels]
    return {
        "kernels": len(codes),
        "vitreous_share": lot.as_json()["shares"].get("vitreous"),
        "true_vitreous_share": sum(truth) / len(truth),
        "mismatches": int(classified.results.differs_from(model.datapath.run(codes)).sum()),
    }


def _sort_belt(model: Model, seed: int) -> dict[str, Any]:
    note("Sorting a synthetic belt with the line's twin")
    run, machine = Job(device="cpu", reject=("starchy",), kernels=_BELT_KERNELS, seed=seed).prepare(
        model
    )
    assert machine
    run.watchers.append(film := Film(machine))
    run.start().wait()
    Path("synthetic-line.gif").write_bytes(film.gif())
    separation = machine.separation()
    assert separation
    return separation.as_json()


def describe(summary: dict[str, Any], output: Path) -> str:
    share, cycles = summary["vitreous_share"], summary["latency_cycles"]
    estimate = (
        "{estimate:.1%} (95% interval {low:.1%} to {high:.1%})".format(**share) if share else "none"
    )
    return "\n".join(
        [
            f"Synthetic durum, {summary['model']}: {summary['cv_accuracy']:.1%} cross-validated",
            f"Vitreous share: {estimate}; truly {summary['true_vitreous_share']:.1%}",
            f"Mismatches against numpy: {summary['mismatches']} in {summary['kernels']} kernels",
            f"Latency: {cycles} cycles, {cycles * 1000 / CLOCK_MHZ:.0f} ns at {CLOCK_MHZ} MHz; "
            "a kernel every clock (simulated)",
            f"Annotated tray: {output / 'synthetic-tray-annotated.png'}",
            f"Lot report: {output / 'report.html'}",
            f"Model and Verilog: {output / 'durum.json'}, {output / 'hdl'}",
            "Sorting a synthetic belt, on the line's twin: {feed_purity:.0%} vitreous in, "
            "{purity:.0%} out, {good_lost:.0%} of the good grain lost".format(**summary["line"]),
            f"Watch it: {output / 'synthetic-line.gif'}",
        ]
    )
