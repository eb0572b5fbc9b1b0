"""Designs with the port names that other tools expect, as RTLIL and as Verilog."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from amaranth import ClockDomain, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring

from grainsort.hdl.staging import BLANK_SUFFIX
from grainsort.hdl.unrolled import UnrolledCore
from grainsort.hdl.yosys import run_yosys

CORE_MODULE = "grainsort_core"
SHELL_MODULE = "grainsort_axi"
LINE_MODULE = "grainsort_line"

_INITIAL = re.compile(r"^  initial begin\n(.*?)^  end\n", re.M | re.S)
_ZERO_WORD = re.compile(r"    (\S+ ?)\[\d+\] = \d+'h0+;")
_LONG_MEMORY = 256
# Amaranth spells out every word of a memory, and tools are slow to read a million zeros.
_UNUSED_CONTENTS = re.compile(
    rf' *cell \$meminit_v2 \S+\n *parameter \\MEMID "\S+{BLANK_SUFFIX}"\n.*?\n *end\n', re.DOTALL
)


@dataclass(frozen=True)
class Netlist:
    top: str
    rtlil: str

    def verilog(self) -> str:
        """One plain Verilog-2005 module."""
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "design.il").write_text(self.rtlil)
            # Without processes there is no `always @*`, which simulators may never trigger.
            run_yosys(
                "read_rtlil design.il; proc -norom; flatten; delete t:$scopeinfo; memory_collect; "
                f"hierarchy -top {self.top}; opt_expr; opt_dff -nosdff; opt_clean -purge; "
                "write_verilog -noparallelcase design.v",
                Path(folder),
            )
            return _INITIAL.sub(_shortened, (Path(folder) / "design.v").read_text())


def _shortened(block: re.Match[str]) -> str:
    """A loop for a long RAM's zeros, which word by word cost megabytes and minutes of synthesis.

    Synthesis skips it: an FPGA's RAMs start as zeros anyway.
    """
    words = [_ZERO_WORD.fullmatch(line) for line in block[1].splitlines()]
    if len(words) < _LONG_MEMORY or not all(words) or words[0] is None:
        return block[0]
    return (
        f"`ifndef SYNTHESIS\n  initial begin : clear_{block.start()}\n    integer k;\n"
        f"    for (k = 0; k < {len(words)}; k = k + 1) {words[0][1]}[k] = 0;\n  end\n`endif\n"
    )


def _convert(m: Module, top: str, ports: dict[str, Value]) -> Netlist:
    named = [(name, Value.cast(port), None) for name, port in ports.items()]
    text = rtlil.convert(m, name=top, ports=named, emit_src=False)
    return Netlist(top, _UNUSED_CONTENTS.sub("", text))


def core_design(core: UnrolledCore) -> Netlist:
    """The bare core. Input 0 and score 0 lie in the lowest bits of their ports."""
    m = Module()
    m.domains.sync = sync = ClockDomain()
    m.submodules.core = core
    best, scores = Signal.like(core.o.payload.best), Signal.like(core.o.payload.scores)
    m.d.comb += [best.eq(core.o.payload.best), scores.eq(core.o.payload.scores)]
    ports = {
        **{"clk": sync.clk, "rst": sync.rst},
        **{"in_valid": core.i.valid, "in_ready": core.i.ready, "in_data": core.i.payload},
        **{"out_valid": core.o.valid, "out_ready": core.o.ready},
        **{"out_class": best, "out_scores": scores},
    }
    return _convert(m, CORE_MODULE, ports)


def engine_design(engine: wiring.Component) -> Netlist:
    m = Module()
    m.domains.sync = sync = ClockDomain()
    m.submodules.engine = engine
    ports = {"_".join(path): port for path, _, port in engine.signature.flatten(engine)}
    return _convert(m, CORE_MODULE, {"clk": sync.clk, "rst": sync.rst, **ports})


def axi_design(shell: wiring.Component, top: str = SHELL_MODULE) -> Netlist:
    """A component with `aclk`, `aresetn`, and port names from which Vivado infers interfaces."""
    m = Module()
    m.domains.sync = sync = ClockDomain()
    m.submodules.shell = shell
    aresetn = Signal()
    m.d.comb += sync.rst.eq(~aresetn)
    ports = {"aclk": sync.clk, "aresetn": aresetn}
    for path, member, signal in shell.signature.flatten(shell):
        port = ports["_".join(path)] = Signal.like(signal, name="_".join(path))
        m.d.comb += signal.eq(port) if member.flow == wiring.In else port.eq(signal)
    return _convert(m, top, ports)
