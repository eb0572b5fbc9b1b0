"""The line's figures in docs/evidence/line.md. Every one is simulated or estimated.

python benchmarks/line.py rice $DATA/rice-varieties    # real kernels; sim against cpu
python benchmarks/line.py durum MODEL                  # trains on synthetic durum
python benchmarks/line.py sustain MODEL                # rates, latency and pulse timing
python benchmarks/line.py purity MODEL [--gif FILE]    # the synthetic machine
python benchmarks/line.py area MODEL --core engine     # synthesis alone
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from grainsort import training
from grainsort.data.folders import read_labelled_folder
from grainsort.files import write_whole
from grainsort.hdl.design import Design
from grainsort.hdl.flow.synthesis import NO_DSPS, synthesise
from grainsort.report.line_animation import LineAnimation
from grainsort.runtime import Model
from grainsort.runtime.line import Job
from grainsort.runtime.line.opening import open_line
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.sim.trace import LINE_START, VERDICT
from grainsort.spec.line.build import LineBuild
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import read_picture
from grainsort.vision.stream.measuring import find_objects
from grainsort.vision.synthetic import (
    BELT_DPI,
    Sprite,
    lay_belt,
    render_belt,
    write_training_folder,
)


def run_both(settings, chunks, args):
    """The virtual board's records, state and pins, and how many records differ from the twin's."""
    with closing(open_line(settings, "sim", args.core, simulator=args.simulator)) as line:
        twin, parts = open_line(settings, "cpu"), []
        line.board.watch(settings.width)
        line.set_armed(True)
        parts = [(line.push(rgb), twin.push(rgb)) for rgb in chunks]
        records, expected = map(
            Records.joined, zip(*parts, (line.finish(), twin.finish()), strict=True)
        )
        differing = records.differs_from(expected).sum()
        print(f"{len(records):,} records, {int(differing)} differing from cpu; {line.state()}")
        return records, line.board.trace()


def trained(folder, options, dpi=None):
    imaging = Imaging(options.features, dpi=dpi)
    model = training.train(read_labelled_folder(folder, imaging, dpi), options).model
    print(model.training.description, f"cross-validated {model.training.accuracy:.2%}", imaging)
    return model


def rice(args):
    """Train on two pictures in three, and lay the others on a strip."""
    labels = {path: path.parent.name for path in sorted(args.path.glob("*/*.jpg"))}
    held_out = set(list(labels)[args.third :: 3])
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(labels.keys() - held_out):
            link = Path(scratch, labels[path], path.name)
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(path.resolve())
        model = trained(Path(scratch), training.Options(features=("stream",)))
    if args.save:
        model.save(args.save)

    sprites = []
    for path in np.random.default_rng(0).permutation(sorted(held_out)):
        found = find_objects(read_picture(path).rgb, model.imaging.detection)
        largest = max(found, key=lambda each: each.cutout.mask.sum())
        sprites.append(Sprite.of_cutout(largest.cutout, labels[path]))
    belt = list(lay_belt(sprites, 2048, coverage=0.4))
    settings = settings_for(model, 2048, LineOptions(reject=("basmati",), pulse=0.01))
    records, _ = run_both(settings, (chunk.rgb for chunk in belt), args)
    truth = {(k.bottom - 1, k.left): k.label for chunk in belt for k in chunk.kernels}
    places = zip(records.last_line.tolist(), records.left.tolist(), strict=True)
    names = np.array([truth.get(place) for place in places])
    right = (np.array(model.classes)[records.results.best] == names) & records.whole
    unknown = records.results.unknown & records.whole
    print(f"{right.sum()} of {len(sprites)} right: {right.sum() / len(sprites):.2%}")
    print(f"called unknown: {unknown.sum()}; clump or border: {(~records.whole).sum()}")


def durum(args):
    """Train the model of `sustain` and `purity`, at the belt's scale."""
    with tempfile.TemporaryDirectory() as scratch:
        write_training_folder(Path(scratch), dpi=BELT_DPI)
        model = trained(
            Path(scratch), training.Options(features=("stream", "histogram"), hidden=(4,)), BELT_DPI
        )
    model.save(args.path)


def sustain(args):
    """Pulses are short, since at this rate real ones would keep four valves open for ever."""
    model = Model.load(args.path)
    options = LineOptions(reject=model.classes[:1], delay=args.delay, pulse=0.002)
    settings = settings_for(model, 2048, options)
    belt = render_belt(args.kernels, width=2048, coverage=0.4, dpi=model.imaging.dpi)
    records, trace = run_both(settings, (chunk.rgb for chunk in belt), args)
    starts, verdicts, timing = trace.rises(LINE_START), trace.rises(VERDICT), settings.timing
    seconds = (max(starts[-1] + timing.period, verdicts[-1]) - starts[0]) / 1e8
    print(
        f"{len(starts) * 2048 / seconds / 1e6:.1f} Mpx/s, {len(records) / seconds:,.0f} kernels/s"
    )

    together = np.bincount(records.last_line)[records.last_line]
    # One line as it really lasted, since the DMA pauses the strip between two buffers.
    beyond = (verdicts - starts[records.last_line + 1] - 2048) / 100
    print(f"verdict at most one line and {beyond.max():.2f} us after the kernel's last line")
    print(f"up to {together.max()} kernels ended on one line")

    hit, errors = records[records.eject & records.whole], []
    valves = settings.rules.valves(hit.left, hit.right, ~hit.whole)
    for valve in range(valves.shape[1]):
        due = np.unique(starts[hit.middle_line[valves[:, valve]]]) + timing.delay
        rises = trace.rises(valve)
        errors.append(rises[np.searchsorted(rises, due - timing.period // 2)] - due)
    errors = np.concatenate(errors) / 100
    print(
        f"{len(errors):,} pulses start {errors.min():+.2f} to {errors.max():+.2f} us from schedule"
    )


def purity(args):
    model = Model.load(args.path)
    for confidence in 0.5, 0.8, 0.95, 0.99:
        choices = {"reject": ("starchy",), "confidence": confidence, "kernels": args.kernels}
        run, machine = Job(
            device="sim", core=args.core, simulator=args.simulator, delay=0.75, seed=1, **choices
        ).prepare(model)
        run.watchers.append(animation := LineAnimation(machine))
        run.start().wait()
        print(f"confidence {confidence}: {machine.separation()}", flush=True)
        if args.gif and confidence == 0.5:
            write_whole(args.gif, animation.gif())


def area(args):
    datapath = Model.load(args.path).datapath
    with tempfile.TemporaryDirectory() as folder:
        design = Design.of(datapath, args.core, line=LineBuild())
        Path(folder, "line.v").write_text(design.verilog(design.top))
        cells = NO_DSPS if design.datapath else ""
        print(synthesise(Path(folder), ["line.v"], design.top, cells))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rice, durum, sustain, purity, area)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("path", type=Path)
    parser.add_argument("--core", choices=["unrolled", "engine"], default="unrolled")
    parser.add_argument("--simulator", choices=["cxxrtl", "verilator"], default="cxxrtl")
    parser.add_argument("--kernels", type=int, default=1000)
    parser.add_argument("--delay", type=float, default=10.0, help="ms, for sustain")
    parser.add_argument("--third", type=int, default=0, choices=range(3), help="rice to hold out")
    parser.add_argument("--save", type=Path, help="the rice model")
    parser.add_argument("--gif", type=Path)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
