"""Designs with the port names that other tools expect, as RTLIL and as Verilog."""

import re
from dataclasses import dataclass

from amaranth import ClockDomain, Module, Signal, Value
from amaranth.lib import wiring

from grainsort.hdl.conversion import rtlil_text
from grainsort.hdl.staging import BLANK_SUFFIX
from grainsort.hdl.unrolled import UnrolledCore
from grainsort.hdl.verilog import module_text, read_circuit

CORE_MODULE = "grainsort_core"
SHELL_MODULE = "grainsort_axi"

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
        return module_text(read_circuit(self.rtlil), self.top)


def _convert(m: Module, top: str, ports: dict[str, Value]) -> Netlist:
    named = [(name, Value.cast(port), None) for name, port in ports.items()]
    text = rtlil_text(m, top, named)
    return Netlist(top, _UNUSED_CONTENTS.sub("", text))


def core_design(core: UnrolledCore, top: str = CORE_MODULE) -> Netlist:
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
    return _convert(m, top, ports)


def engine_design(engine: wiring.Component, top: str = CORE_MODULE) -> Netlist:
    m = Module()
    m.domains.sync = sync = ClockDomain()
    m.submodules.engine = engine
    ports = {"_".join(path): port for path, _, port in engine.signature.flatten(engine)}
    return _convert(m, top, {"clk": sync.clk, "rst": sync.rst, **ports})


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
