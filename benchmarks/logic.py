"""Area and clock of Verilog under Yosys and nextpnr, for grainsort and alkaid alike."""

import hashlib
import tempfile
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
from networks import Network

from grainsort.hdl.export import core_design
from grainsort.hdl.flow.routing import Nextpnr, xc7_tools
from grainsort.hdl.flow.synthesis import NO_BLOCKS, Resources, synthesise
from grainsort.hdl.unrolled import UnrolledCore
from grainsort.program import Program
from grainsort.spec.boards import load_board


@dataclass(frozen=True)
class Core:
    name: str
    top: str
    files: dict[str, str]
    cycles: int


class Tools:
    """Runs the tools under `work`. They are deterministic, so results found there are reused."""

    def __init__(self, work: Path) -> None:
        self.work = work
        self.versions = (xc7_tools() / "versions").read_text().splitlines()[0].expandtabs(1)

    def _once(self, core: Core, step: str, run):
        folder = (
            self.work / hashlib.sha256(repr(sorted(core.files.items())).encode()).hexdigest()[:16]
        )
        if not (folder / step).exists():
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in core.files.items():
                (folder / name).write_text(text)
            joblib.dump(run(folder), folder / step)
        return joblib.load(folder / step)

    def area(self, core: Core) -> Resources:
        sources = [name for name in core.files if name.endswith(".v")]
        return self._once(
            core, "area", lambda folder: synthesise(folder, sources, core.top, NO_BLOCKS)
        )

    def clock(self, core: Core) -> float:
        self.area(core)
        return self._once(
            core, "clock", lambda folder: Nextpnr(load_board()).estimate(folder, core.top)
        )


def grainsort_core(program: Program) -> Core:
    core = UnrolledCore(program)
    design = core_design(core)
    return Core("grainsort", design.top, {"core.v": design.verilog()}, core.latency)


def alkaid_core(network: Network, cutoff: int, fused: bool) -> Core:
    """alkaid's pipeline for the same integers, checked against numpy with its own emulator."""
    from alkaid.trace import FVArray, HWConfig, trace

    count = len(network.w1)
    kif = [np.full(count, bits) for bits in (1, 0, 7)]
    x = FVArray.from_kif(*kif, hwconf=HWConfig(1, 1, -1), solver_options={"hard_dc": 5})
    step = 2.0 ** (3 - network.shift)
    sums = x @ (network.w1 * step) + network.b1 * step / 128
    hidden = sums.quantize(1, 3, 4, "SAT", "TRN").apply(lambda z: 1 / (1 + np.exp(-z)))
    scores = hidden.quantize(0, 0, 8, "SAT", "RND") @ (network.w2 * 1.0) + network.b2 / 256
    graph = trace(x, scores > 0 if len(network.b2) == 1 else np.argmax(scores))

    inputs = np.random.default_rng(0).integers(-128, 128, (2000, count))
    expected = network.program().scores(inputs).argmax(axis=1)
    if not np.array_equal(graph.predict(inputs / 128).ravel(), expected):
        raise SystemExit("alkaid's function differs from grainsort's")
    return alkaid_pipeline(f"alkaid, cutoff {cutoff}{', ternary' * fused}", graph, cutoff, fused)


def alkaid_pipeline(name: str, graph, cutoff: int = 5, fused: bool = True) -> Core:
    """The Verilog of a traced `graph`. The defaults are alkaid's own."""
    from alkaid.codegen import RTLModel

    with tempfile.TemporaryDirectory() as scratch:
        model = RTLModel(graph, Path(scratch), "model", latency_cutoff=cutoff, ternary_fuse=fused)
        model.write()
        files = {
            path.name: path.read_text()
            for path in sorted(Path(scratch, "src").rglob("*"))
            if path.is_file() and "wrapper" not in path.name
        }
    return Core(name, "model", files, round(float(np.max(model.latency))) + 1)
