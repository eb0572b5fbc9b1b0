"""The line's rate, timing and area in docs/evidence/line.md. Every one is simulated or estimated.

python benchmarks/line.py durum MODEL                  # trains on synthetic durum
python benchmarks/line.py sustain MODEL                # rates, latency and pulse timing
python benchmarks/line.py area MODEL --core engine     # synthesis alone
"""

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from grainsort.commands.train import TrainOptions, train
from grainsort.hdl.design import Design
from grainsort.hdl.flow.synthesis import ROUTABLE, synthesise
from grainsort.runtime import Model
from grainsort.runtime.line.opening import open_line
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.sim.pulse_check import check_pulses
from grainsort.sim.trace import LINE_START, VERDICT
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.seams import LINES_BEHIND
from grainsort.vision.synthetic import (
    BELT_DPI,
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
        if differing or line.state().dropped or line.state().late:
            sys.exit("objects were wrong, dropped or late")
        return records, line.board.trace()


def durum(args):
    """Train the model of `sustain` and `area`, at the belt's scale."""
    with tempfile.TemporaryDirectory() as scratch:
        write_training_folder(folder := Path(scratch), dpi=BELT_DPI)
        options = TrainOptions(
            data=folder,
            model_file=args.path,
            features=("stream", "histogram"),
            hidden=(4,),
            dpi=BELT_DPI,
        )
        print(train(options).text)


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
    # The lines as they really lasted, since the DMA pauses the strip between two buffers.
    shown = records.last_line + 1 + LINES_BEHIND
    is_real = shown < len(starts)
    beyond = (verdicts[is_real] - starts[shown[is_real]] - 2048) / 100
    print(f"verdict at most {1 + LINES_BEHIND} lines and {beyond.max():.2f} us after a kernel ends")
    print(f"up to {together.max()} kernels ended on one line")

    check = check_pulses(settings, records, trace, starts)
    early, late = np.percentile(check.start_errors, [0, 100]) / 100
    print(f"{check.pulses:,} pulses start {early:+.2f} to {late:+.2f} us from schedule")
    if check.problems:
        sys.exit("; ".join(check.problems))


def area(args):
    datapath = Model.load(args.path).datapath
    with tempfile.TemporaryDirectory() as folder:
        design = Design.of(datapath, args.core, line=LineBuild())
        Path(folder, "line.v").write_text(design.verilog(design.top))
        cells = ROUTABLE if design.datapath else ""
        print(synthesise(Path(folder), ["line.v"], design.top, cells))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (durum, sustain, area)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("path", type=Path)
    parser.add_argument("--core", choices=["unrolled", "engine"], default="unrolled")
    parser.add_argument("--simulator", choices=["builtin", "verilator"], default="builtin")
    parser.add_argument("--kernels", type=int, default=1000)
    parser.add_argument("--delay", type=float, default=10.0, help="ms, for sustain")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
