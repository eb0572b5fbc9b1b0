"""The last stage before the pins. tests/benches/guard_proof.py proves what its docstring says."""

from amaranth import Cat, Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.registers import flag_word
from grainsort.spec.line.registers import Fault
from grainsort.spec.line.registers import LineRegister as Line


class ValveGuard(wiring.Component):
    """Valves are shut in reset, until armed, and once `patience` cycles pass without a `beat`.

    A lost heartbeat disarms, so a host that wakes up opens nothing by beating again. No valve is
    open for more than `max_open` cycles on end; it then rests for a quarter of that. `healthy` is
    high only while armed with no fault since. Arming takes a live heartbeat.
    """

    def __init__(self, valves: int) -> None:
        self.cycles_left = [Signal(Line.MAX_OPEN.bits, name=f"left{k}") for k in range(valves)]
        super().__init__(
            {
                "wanted": In(valves),
                **dict.fromkeys(("arm", "disarm", "beat"), In(1)),
                "patience": In(Line.HEARTBEAT.bits),
                "max_open": In(Line.MAX_OPEN.bits),
                "trouble": In(Line.FAULTS.bits),  # faults found elsewhere
                "valves": Out(valves),
                "faults": Out(Line.FAULTS.bits),
                **dict.fromkeys(("armed", "healthy", "capped"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        life = Signal(Line.HEARTBEAT.bits)
        alive, well = life.any(), Signal()
        with m.If(self.beat):
            m.d.sync += life.eq(self.patience)
        with m.Elif(alive):
            m.d.sync += life.eq(life - 1)
        stays_armed = self.armed & alive & ~self.disarm
        m.d.sync += self.armed.eq((self.armed | self.arm) & alive & ~self.disarm)

        valves = zip(self.wanted, self.cycles_left, strict=True)
        pins = [self._valve(m, wanted & stays_armed, left) for wanted, left in valves]
        opened, capped = zip(*pins, strict=True)
        m.d.sync += self.capped.eq(Cat(capped).any())
        found = {Fault.CAPPED: self.capped, Fault.HEARTBEAT: self.armed & ~alive}
        trouble = self.trouble | flag_word(found)
        m.d.sync += self.faults.eq(trouble | (self.faults & ~self.arm.replicate(Line.FAULTS.bits)))
        m.d.sync += well.eq(stays_armed & ~trouble.any() & ~self.faults.any())
        # Gated outside the registers, so the pins fall even if the clock stops with the reset.
        with m.If(~ResetSignal()):
            m.d.comb += [self.valves.eq(Cat(opened)), self.healthy.eq(well)]
        return m

    def _valve(self, m: Module, wanted: Signal, left: Signal) -> tuple[Signal, Signal]:
        is_open, resting, capped = Signal(), Signal(), Signal()
        runs_out = ~left[1:].any()
        m.d.sync += left.eq(left - 1)
        with m.If(resting):
            m.d.sync += resting.eq(~runs_out)
        with m.Elif(~is_open):
            m.d.sync += [is_open.eq(wanted & self.max_open.any()), left.eq(self.max_open)]
        with m.Elif(~wanted):
            m.d.sync += is_open.eq(0)
        with m.Elif(runs_out):
            m.d.sync += [is_open.eq(0), resting.eq(1), left.eq(self.max_open[2:])]
            m.d.comb += capped.eq(1)
        return is_open, capped
