"""`demo`: the whole flow on synthetic durum."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grainsort.commands import common
from grainsort.commands.classify import ClassifyOptions, classify
from grainsort.commands.declaration import CommandOptions
from grainsort.commands.result import Result
from grainsort.commands.train import TrainOptions, train
from grainsort.commands.trial import TrialOptions, trial
from grainsort.files import staged_folder
from grainsort.progress import announce

if TYPE_CHECKING:
    from grainsort.runtime import Model

_MODEL, _SCANS, _TRAY = Path("durum.json"), Path("synthetic-durum"), Path("synthetic-tray.png")
_LINE_MODEL, _LINE_SCANS = Path("durum-line.json"), Path("synthetic-durum-line")
_TRAY_KERNELS, _CHUTE_KERNELS = 240, 3000
_TRAY_SHARES = {"vitreous": 0.72, "mottled": 0.1, "starchy": 0.18}


@dataclass(frozen=True, kw_only=True)
class DemoOptions(CommandOptions):
    output: common.FolderOutput = Path("demo")
    seed: common.SeedOption = 0


def demo(options: DemoOptions) -> Result[dict[str, Any]]:
    """Train on synthetic durum, generate the Verilog, grade a tray and sort a chute."""
    before = Path.cwd()
    with staged_folder(options.output) as folder:
        os.chdir(folder)  # reports name files as they were given: without the staging folder
        try:
            summary = _run_steps(options.seed)
        finally:
            os.chdir(before)
    failure = "the virtual board and numpy disagree; please report this"
    text = _describe(summary, options.output)
    return Result(summary, text, summary, failure=failure if summary["mismatches"] else None)


def _run_steps(seed: int) -> dict[str, Any]:
    from grainsort.hdl.building import build
    from grainsort.vision.synthetic import write_training_folder

    announce("Rendering synthetic durum and training the vitreousness network")
    write_training_folder(_SCANS, seed=seed)
    training = TrainOptions(data=_SCANS, model_file=_MODEL, recipe="vitreousness", seed=seed)
    model = train(training).value.model
    announce("Generating Verilog")
    manifest = build(model, Path("hdl"), core="unrolled")
    summary = {
        "data": "synthetic",
        "model": model.training.description,
        "cv_accuracy": model.training.accuracy,
        **_grade_tray(model, seed),
        "latency_cycles": manifest["latency_cycles"],
        "interval_cycles": manifest["interval_cycles"],
        "basis": "simulated",
        "line": _sort_chute(seed),
    }
    Path("summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def _grade_tray(model: "Model", seed: int) -> dict[str, Any]:
    from grainsort.vision.annotate import annotate, marked_png
    from grainsort.vision.synthetic import render_tray

    announce("Compiling the RTL and grading a new tray on the virtual board")
    scene = render_tray(_TRAY_KERNELS, _TRAY_SHARES, seed=seed + 1)
    scene.save(_TRAY)
    result = classify(
        ClassifyOptions(
            model_file=_MODEL,
            inputs=(_TRAY,),
            device="sim",
            core="unrolled",
            report=Path("report.html"),
            title="synthetic durum",
        )
    )
    classified, _ = result.value
    codes = model.scaling.codes(classified.samples.features[classified.whole])
    picture = annotate(
        scene.rgb, classified.pictures[0], list(classified.outcomes), classes=model.classes
    )
    Path("synthetic-tray-annotated.png").write_bytes(marked_png(picture))
    truth = [kernel.label == "vitreous" for kernel in scene.kernels]
    return {
        "kernels": len(codes),
        "vitreous_share": result.json["shares"].get("vitreous"),
        "true_vitreous_share": sum(truth) / len(truth),
        "mismatches": int(classified.results.differs_from(model.datapath.run(codes)).sum()),
    }


def _sort_chute(seed: int) -> dict[str, Any]:
    from grainsort.vision.synthetic import BELT_DPI, write_training_folder

    announce("Training a model for the line, and sorting a full chute with the line's twin")
    write_training_folder(_LINE_SCANS, seed, scans=2, count=75, dpi=BELT_DPI)
    train(
        TrainOptions(
            data=_LINE_SCANS, model_file=_LINE_MODEL, recipe="line", hidden=(4,), seed=seed
        )
    )
    options = TrialOptions(
        model_file=_LINE_MODEL,
        data=Path("synthetic"),
        reject=("starchy",),
        kernels=_CHUTE_KERNELS,
        seed=seed,
        annotate=Path("synthetic-chute.png"),
        animation=Path("synthetic-line.gif"),
    )
    return trial(options).value.outcome.with_jets.as_json()


def _describe(summary: dict[str, Any], output: Path) -> str:
    from grainsort.spec.registers import CLOCK_MHZ

    share, cycles = summary["vitreous_share"], summary["latency_cycles"]
    estimate = (
        "{estimate:.1%} (95% interval {low:.1%} to {high:.1%})".format(**share) if share else "none"
    )
    return "\n".join(
        [
            f"Synthetic durum, {summary['model']}: {summary['cv_accuracy']:.1%} cross-validated",
            f"Vitreous share: {estimate}; true share {summary['true_vitreous_share']:.1%}",
            f"Mismatches against numpy: {summary['mismatches']} in {summary['kernels']} kernels",
            f"Latency: {cycles} cycles, {cycles * 1000 / CLOCK_MHZ:.0f} ns at {CLOCK_MHZ} MHz; "
            "a kernel every clock (simulated)",
            f"Annotated tray: {output / 'synthetic-tray-annotated.png'}",
            f"Lot report: {output / 'report.html'}",
            f"Model and Verilog: {output / 'durum.json'}, {output / 'hdl'}",
            "A full chute, on the line's twin: {removed:.0%} of the starchy kernels removed, "
            "{good_lost:.0%} of the good grain lost (simulated)".format(**summary["line"]),
            f"Watch it: {output / 'synthetic-line.gif'}",
        ]
    )
