"""Learned filters on real coffee defects, against their targets. It fails on a miss.

python benchmarks/filters.py $DATA          # every part
python benchmarks/filters.py $DATA train    # or one of train, simulate and route

`train` runs `--recipe line` on coffee-usk. `simulate` sends the beans of its val split down a chute
at the line's full rate, and times onnxruntime on the same strip.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from two_chutes import MOST_SHARE, PIXELS, shares

from grainsort.bench.onnx_filters import filter_methods
from grainsort.data.load import labelled_pictures
from grainsort.hdl.design import Design
from grainsort.hdl.flow import implement
from grainsort.runtime import Model
from grainsort.runtime.line.chute import ChuteOptions, open_chute, with_standard_jets
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.feed import read_feed
from grainsort.runtime.line.opening import open_line
from grainsort.runtime.line.settings import LineOptions, fastest_line_rate, settings_for
from grainsort.runtime.simulation import DEFAULT_SIMULATOR
from grainsort.sim.trace import LINE_START
from grainsort.spec.line.chute import WIDTH
from grainsort.spec.registers import CLOCK_MHZ
from grainsort.vision.stream.filters import filter_inputs
from grainsort.vision.synthetic.belt import joined

ACCURACY, MINUTES, GIGABYTES, BEANS = 0.86, 10, 4, 25_000
TIMINGS = 5


def train(args):
    """Yields each figure, and whether it meets its target."""
    command = "train", args.data, "-o", args.model, "--recipe", "line", "--seed", str(args.seed)
    started = time.perf_counter()
    done = subprocess.run(["grainsort", *command, "--json"], stdout=subprocess.PIPE, check=True)
    minutes, used = (
        (time.perf_counter() - started) / 60,
        resource.getrusage(resource.RUSAGE_CHILDREN),
    )
    summary = json.loads(done.stdout)
    val = summary["held_out"]["val"]
    print(f"{summary['model']}; {summary['cv_accuracy']:.1%} on the held-out part of train")
    low, high = val["accuracy_interval"]
    yield (
        f"{val['accuracy']:.1%} of {val['samples']:,} beans of val in fixed point "
        f"({low:.1%} to {high:.1%}); {val['unknown_share']:.1%} unknown",
        val["accuracy"] >= ACCURACY,
    )
    work = (used.ru_utime + used.ru_stime) / 60
    yield f"{minutes:.1f} minutes, {work:.1f} of CPU, on {os.cpu_count()} cores", minutes < MINUTES
    yield f"{used.ru_maxrss / 1e6:.1f} GB in the largest process", used.ru_maxrss < GIGABYTES * 1e6


def settings_of(model):
    options = LineOptions(("defect",), line_rate=fastest_line_rate(WIDTH))
    return settings_for(model, WIDTH, with_standard_jets(options, WIDTH, model.imaging.aspect))


def simulate(args):
    settings = settings_of(model := Model.load(args.model))
    feed = read_feed(labelled_pictures(args.data), model, ["defect"], most=args.kernels // 2)
    strip = joined(open_chute(feed, ChuteOptions(kernels=args.kernels), model.imaging).chunks).rgb
    with closing(open_line(settings, "sim", simulator=args.simulator)) as line:
        line.board.watch(WIDTH)
        line.set_armed(True)
        records, state, trace = line.run(strip), line.state(), line.board.trace()
    started = time.process_time()
    wrong = records.differs_from(TwinLine(settings).run(strip)).sum()
    pixels, twin = len(strip) * WIDTH, time.process_time() - started
    starts = trace.rises(LINE_START)
    seconds = (starts[-1] + settings.timing.period - starts[0]) / (CLOCK_MHZ * 1e6)
    rate = min(args.kernels, state.judged) / seconds
    yield f"{pixels / seconds / 1e6:.1f} million pixels a second", pixels / seconds >= PIXELS
    yield f"{rate:,.0f} beans a second, of {args.kernels:,} (simulated)", rate >= BEANS
    yield f"{state.dropped} dropped, {state.late} late, faults {state.faults!r}", state.healthy
    yield f"{wrong} of {len(records):,} records differ from cpu", not wrong

    print("Million pixels in a second of one core's time, on the same strip:")
    print(f"  {pixels / twin / 1e6:6.1f}  the twin in numpy, pixels to verdicts")
    inputs = filter_inputs(strip, settings.detection.colours.levels(strip) > 0)
    for name, run in filter_methods(model.filters, inputs).items():
        times = []
        for _ in range(TIMINGS):
            started = time.process_time()
            run()
            times.append(time.process_time() - started)
        slowest, median, fastest = np.percentile(pixels / np.array(times) / 1e6, [0, 50, 100])
        print(f"  {median:6.1f}  {name}, the filters alone ({slowest:.0f} to {fastest:.0f})")


def route(args):
    model = Model.load(args.model)
    design = Design.of(model.datapath, line=settings_of(model).build)
    result = implement(design.verilog(design.top), design.top, design.board, args.folder)
    yield from shares(result["resources"], design, MOST_SHARE)
    yield (
        f"{result['fmax_mhz']:g} MHz routed ({result['fmax_basis']})",
        result["fmax_mhz"] >= CLOCK_MHZ,
    )


def main():
    parts = {part.__name__: part for part in (train, simulate, route)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda folder: Path(folder, "coffee-usk"))
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--kernels", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--simulator", default=DEFAULT_SIMULATOR)
    parser.add_argument("--folder", type=Path, help="keeps the model and the logs")
    args, met = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        args.folder = args.folder or Path(scratch)
        args.folder.mkdir(parents=True, exist_ok=True)
        args.model, chosen = args.folder / "coffee.json", [args.part] if args.part else [*parts]
        for name in chosen if args.model.exists() else dict.fromkeys(["train", *chosen]):
            for figure, is_met in parts[name](args):
                print(f"{'met' if is_met else 'MISSED':6}  {figure}", flush=True)
                met.append(is_met)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
