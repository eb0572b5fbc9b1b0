"""Two standard chutes on one board: 4,096 pixels and a bar of 128 valves. It fails on a miss.

python benchmarks/two_chutes.py $DATA            # simulate it, then place and route it
python benchmarks/two_chutes.py $DATA simulate   # or one of simulate, route and engine

The model and the feed are those of the first rice split of chute.py.
"""

import argparse
import sys
import tempfile
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from chute import rice_split
from grainsort.hdl.design import Design
from grainsort.hdl.flow import implement
from grainsort.hdl.flow.bitstream import CLOCK_MARGIN
from grainsort.runtime.line.chute import ChuteOptions, open_chute, with_standard_jets
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.opening import open_line
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.runtime.simulation import DEFAULT_SIMULATOR
from grainsort.sim.pulse_check import check_pulses
from grainsort.sim.trace import LINE_START
from grainsort.spec.line import chute as standard
from grainsort.spec.line.build import LineBuild
from grainsort.spec.registers import CLOCK_MHZ

BUILD = LineBuild(128, bar=True, width=2 * standard.WIDTH)
PIXELS, KERNELS = 95e6, 40_000  # a second
MOST_SHARE = 0.7  # of each of the chip's resources


def simulate(model, feed, args):
    """Yields each figure, and whether it meets its target."""
    options = with_standard_jets(LineOptions(feed.reject), BUILD.width, model.imaging.aspect)
    settings = settings_for(model, BUILD.width, options)
    assert settings.build == BUILD
    source = open_chute(feed, ChuteOptions(kernels=args.kernels, width=BUILD.width), model.imaging)
    twin, found, expected, area = TwinLine(settings), [], [], 0
    with closing(open_line(settings, "sim", "unrolled", simulator=args.simulator)) as line:
        line.board.watch(BUILD.width)
        line.set_armed(True)
        for chunk in source.chunks:
            found.append(line.push(chunk.rgb))
            expected.append(twin.push(chunk.rgb))
            area += sum(kernel.area for kernel in chunk.kernels)
        records, state, trace = (
            Records.joined([*found, line.finish()]),
            line.state(),
            line.board.trace(),
        )
    expected = Records.joined([*expected, twin.finish()])

    starts = trace.rises(LINE_START)
    seconds = (starts[-1] + settings.timing.period - starts[0]) / (CLOCK_MHZ * 1e6)
    pixels, wrong = len(starts) * BUILD.width, records.differs_from(expected).sum()
    print(f"{args.kernels:,} kernels in {seconds:.3f} s (simulated), {area / pixels:.1%} coverage")
    yield f"{pixels / seconds / 1e6:.1f} million pixels a second", pixels / seconds >= PIXELS
    rate = min(args.kernels, state.judged) / seconds
    yield f"{rate:,.0f} kernels a second", rate >= KERNELS
    yield f"{state.dropped} dropped, {state.late} late, faults {state.faults!r}", state.healthy
    yield f"{wrong} of {len(records):,} records differ from cpu", not wrong
    check = check_pulses(settings, expected, trace, starts)
    yield (
        f"{check.pulses:,} pulses on {len(trace.opened)} valves, decoded from the bar's pins: "
        + ("; ".join(check.problems) or "all as the twin asks"),
        check.pulses and not check.problems,
    )
    early, late = np.percentile(check.start_errors, [0, 100]) / CLOCK_MHZ
    print(f"pulses start {early:+.1f} to {late:+.1f} us from their time")


def shares(used, design, most):
    for name, capacity in asdict(design.board.capacity).items():
        share = used[name] / capacity
        yield f"{design.core.name.lower()}: {used[name]:,g} {name}, {share:.0%}", share < most


def route(model, feed, args):
    """With the camera port too, which makes it the largest such design."""
    design = Design.of(model.datapath, "unrolled", line=replace(BUILD, camera="rgb24"))
    result = implement(design.verilog(design.top), design.top, design.board, args.folder)
    yield from shares(result["resources"], design, MOST_SHARE)
    mhz, least = result["fmax_mhz"], CLOCK_MHZ * (1 + CLOCK_MARGIN)
    yield f"{mhz:g} MHz routed (estimated); {CLOCK_MHZ} with its margin is {least:g}", mhz >= least


def engine(model, feed, args):
    """The line that takes any model must fit the chip and meet the clock too."""
    design = Design.of(model.datapath, "engine", line=BUILD)
    verilog = design.verilog(design.top)
    result = implement(verilog, design.top, design.board, args.folder, dsps=True)
    yield from shares(result["resources"], design, 1)
    yield f"{result['fmax_mhz']:g} MHz ({result['fmax_basis']})", result["fmax_mhz"] >= CLOCK_MHZ


def main():
    parts = {part.__name__: part for part in (simulate, route, engine)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--kernels", type=int, default=standard.KERNELS)
    parser.add_argument("--simulator", default=DEFAULT_SIMULATOR)
    parser.add_argument("--folder", type=Path, help="keeps the model and the logs")
    args, met = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        args.folder = args.folder or Path(scratch)
        args.folder.mkdir(parents=True, exist_ok=True)
        model, feed = rice_split(args.data, args.folder, 0)
        print(model.training.description)
        for part in [parts[args.part]] if args.part else parts.values():
            for figure, is_met in part(model, feed, args):
                print(f"{'met' if is_met else 'MISSED':6}  {figure}", flush=True)
                met.append(is_met)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
