"""Stand-ins for the PS7's end of M_AXI_GP0: one for the virtual board, one for cocotb."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from benches.addresses import SHELL_BASE
from grainsort.hdl.axi import AxiLite
from grainsort.hdl.axi3 import INCREMENTING, Axi3, Axi3Shell
from grainsort.hdl.design import Design
from grainsort.hdl.export import axi_design
from grainsort.hdl.ps7 import ps7_ports
from grainsort.hdl.shell import Shell
from grainsort.hdl.unrolled import UnrolledProcessor
from grainsort.sim.compiled import compile_netlist
from grainsort.spec.registers import Transport

SLAVE_ERROR = 2
AXI4_WIDTHS = {"awlen": 8, "arlen": 8, "awsize": 3, "arsize": 3}  # as cocotbext-axi wants them


def register_shell(datapath):
    return Shell(UnrolledProcessor(datapath), Transport.REGISTERS)


class CpuOnGp0(wiring.Component):
    """Makes each of the virtual board's accesses a one-beat AXI3 burst with a new ID.

    An answer with another ID, or without RLAST, becomes an error.
    """

    def __init__(self, datapath):
        self._design = Axi3Shell(register_shell(datapath), SHELL_BASE)
        super().__init__({"s_axi": In(AxiLite)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.design = self._design
        cpu, port, tag = self.s_axi, self._design.s_axi, Signal(12)
        for name, member in AxiLite.members.items():
            ends = getattr(port, name), getattr(cpu, name)
            sink, source = ends if member.flow == wiring.Out else ends[::-1]
            m.d.comb += sink.eq(source | SHELL_BASE if name.endswith("addr") else source)
        for side in ("aw", "ar"):
            fields = {"id": tag, "size": 2, "burst": INCREMENTING}
            m.d.comb += [getattr(port, side + name).eq(value) for name, value in fields.items()]
        m.d.comb += [
            port.wlast.eq(1),
            cpu.bresp.eq(Mux(port.bid == tag, port.bresp, SLAVE_ERROR)),
            cpu.rresp.eq(Mux((port.rid == tag) & port.rlast, port.rresp, SLAVE_ERROR)),
        ]
        with m.If((port.bvalid & port.bready) | (port.rvalid & port.rready)):
            m.d.sync += tag.eq(tag + 1237)
        return m


def open_library(datapath):
    """The virtual board's fabric, as the open bitstream has it."""
    return compile_netlist(
        axi_design(CpuOnGp0(datapath)), Design(datapath, transport=Transport.REGISTERS)
    )


def ps7_model():
    """A PS7 with the real ports, whose clock, reset and GP0 master a bench drives from inside."""
    ports = [
        f"{direction} [{bits - 1}:0] {name}"
        for direction in ("input", "output")
        for name, bits in ps7_ports(direction).items()
    ]
    body = ["reg clock, reset_n;", "assign FCLKCLK = clock, FCLKRESETN = reset_n;"]
    for name, member in Axi3.members.items():
        bits, pin = AXI4_WIDTHS.get(name, member.shape), f"MAXIGP0{name.upper()}"
        if member.flow == wiring.Out:
            body.append(f"reg [{bits - 1}:0] gp0_{name} = 0; assign {pin} = gp0_{name};")
        else:
            body.append(f"wire [{bits - 1}:0] gp0_{name} = {pin};")
    return "\n".join([f"module PS7({', '.join(ports)});", *body, "endmodule\n"])
