"""The last stage before the pins. tests/benches/guard_proof.py proves what the docstrings say."""

from collections.abc import Mapping

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from grainsort.hdl.registers import flag_word
from grainsort.spec.line import bar
from grainsort.spec.line.registers import Fault
from grainsort.spec.line.registers import LineRegister as Line

# `left` counts the steps for which a valve may stay open, or must still rest.
_Valve = data.StructLayout({"is_open": 1, "resting": 1, "left": Line.MAX_OPEN.bits})


class Guard(wiring.Component):
    """Valves are shut in reset, until armed, and once `patience` cycles pass without a `beat`.

    A lost heartbeat disarms, so a host that wakes up opens nothing by beating again. No valve is
    open for more than `max_open` steps on end; it then rests for a quarter of that. `healthy` is
    high only while armed with no fault since. Arming takes a live heartbeat.
    """

    def __init__(self, ports: Mapping[str, wiring.Member]) -> None:
        super().__init__(
            {
                **dict.fromkeys(("arm", "disarm", "beat"), In(1)),
                "patience": In(Line.HEARTBEAT.bits),
                "max_open": In(Line.MAX_OPEN.bits),
                "trouble": In(Line.FAULTS.bits),  # faults found elsewhere
                "faults": Out(Line.FAULTS.bits),
                **dict.fromkeys(("armed", "healthy", "capped"), Out(1)),
                **ports,
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        life, alive, well = Signal(Line.HEARTBEAT.bits), Signal(), Signal()
        with m.If(self.beat):
            m.d.sync += [life.eq(self.patience), alive.eq(self.patience.any())]
        with m.Elif(alive):
            m.d.sync += [life.eq(life - 1), alive.eq(life[1:].any())]
        stays_armed = self.armed & alive & ~self.disarm
        m.d.sync += self.armed.eq((self.armed | self.arm) & alive & ~self.disarm)

        pins, levels = self._drive(m, stays_armed)
        found = {Fault.CAPPED: self.capped, Fault.HEARTBEAT: self.armed & ~alive}
        trouble = self.trouble | flag_word(found)
        m.d.sync += self.faults.eq(trouble | (self.faults & ~self.arm.replicate(Line.FAULTS.bits)))
        m.d.sync += well.eq(stays_armed & ~trouble.any() & ~self.faults.any())
        # Gated outside the registers, so the pins fall even if the clock stops with the reset.
        with m.If(~ResetSignal()):
            m.d.comb += [pins.eq(levels), self.healthy.eq(well)]
        return m

    def _drive(self, m: Module, stays_armed: Value) -> tuple[Signal, Value]:
        """Drives `capped`. Returns the port that lets air out, and its level outside a reset."""
        raise NotImplementedError

    def _step(self, m: Module, valve: data.View, wanted: Value) -> tuple[data.View, Signal]:
        """The valve's next state, and whether `max_open` shut it."""
        after, capped, runs_out = Signal(_Valve), Signal(), ~valve.left[1:].any()
        m.d.comb += [after.eq(valve), after.left.eq(valve.left - 1)]
        with m.If(valve.resting):
            m.d.comb += [after.resting.eq(~runs_out), after.is_open.eq(0)]
        with m.Elif(~valve.is_open):
            m.d.comb += after.is_open.eq(wanted & self.max_open.any())
            m.d.comb += after.left.eq(self.max_open)
        with m.Elif(runs_out):
            m.d.comb += [after.is_open.eq(0), after.resting.eq(wanted), capped.eq(wanted)]
            m.d.comb += after.left.eq(self.max_open[2:])
        with m.Else():
            m.d.comb += after.is_open.eq(wanted)
        return after, capped


class PinGuard(Guard):
    """Each valve has a pin. A step is a cycle."""

    def __init__(self, valves: int) -> None:
        self.states = [Signal(_Valve, name=f"valve{k}") for k in range(valves)]
        super().__init__({"wanted": In(valves), "valves": Out(valves)})

    def _drive(self, m: Module, stays_armed: Value) -> tuple[Signal, Value]:
        caps = []
        for valve, wanted in zip(self.states, self.wanted, strict=True):
            after, capped = self._step(m, valve, wanted & stays_armed)
            m.d.sync += valve.eq(after)
            caps.append(capped)
        m.d.sync += self.capped.eq(Cat(caps).any())
        return self.valves, Cat(valve.is_open for valve in self.states)


class BarGuard(Guard):
    """The valves are on a chain of shift registers, the last one's bit first. A step is a frame.

    `valve` holds for BIT_CYCLES, and in the last of them the guard `takes` whether it is `wanted`.
    After valve 0 it takes nothing for as long. `bar_enable` is high only over a word that was
    wholly shifted while armed, and latched within the last frame.
    """

    def __init__(self, valves: int) -> None:
        self._valves, self._bits = valves, bar.chain_bits(valves)
        self.states = Memory(shape=_Valve, depth=1 << (self._bits - 1).bit_length(), init=[])
        self._write, self._read = self.states.write_port(), self.states.read_port()
        ports = {"wanted": In(1), "valve": Out(range(self._bits), init=self._bits - 1)}
        super().__init__(ports | dict.fromkeys(("takes", "frame_ends", *bar.PINS), Out(1)))

    def _drive(self, m: Module, stays_armed: Value) -> tuple[Signal, Value]:
        m.submodules.states = self.states
        (half_bit_ends, bit_ends), in_gap = self._pace(m), Signal()
        m.d.comb += self.takes.eq(bit_ends & ~in_gap)
        m.d.comb += self.frame_ends.eq(self.takes & (self.valve == 0))
        with m.If(bit_ends):
            m.d.sync += in_gap.eq(self.frame_ends)
        with m.If(self.takes):
            m.d.sync += self.valve.eq(Mux(self.valve == 0, self._bits - 1, self.valve - 1))

        # The first word after a reset is never `whole`. It shuts every valve in `states` too.
        whole, latching_whole, enabled = Signal(), Signal(), Signal()
        write, read = self._write, self._read
        after, capped = self._step(m, read.data, self.wanted & whole & (self.valve < self._valves))
        m.d.comb += [read.addr.eq(self.valve), write.addr.eq(self.valve)]
        m.d.comb += [write.data.eq(after), write.en.eq(self.takes)]
        m.d.sync += self.capped.eq(self.takes & capped)

        # The pins are one bit behind `valve`.
        shifting, latching = Signal(), Signal()
        with m.If(half_bit_ends):
            m.d.sync += [self.bar_clock.eq(shifting), self.bar_latch.eq(latching)]
        with m.If(bit_ends):
            m.d.sync += [self.bar_clock.eq(0), self.bar_latch.eq(0)]
            m.d.sync += [shifting.eq(~in_gap), latching.eq(in_gap)]
            m.d.sync += self.bar_data.eq(after.is_open & ~in_gap)
            with m.If(in_gap):
                m.d.sync += [whole.eq(1), latching_whole.eq(whole)]
            with m.If(latching):
                m.d.sync += enabled.eq(latching_whole)
        with m.If(~stays_armed):
            m.d.sync += [whole.eq(0), latching_whole.eq(0), enabled.eq(0)]
        return self.bar_enable, enabled

    def _pace(self, m: Module) -> tuple[Value, Value]:
        """Two strobes that take turns: at the middle of each bit, and at its end."""
        phase, bit_ends = Signal(range(bar.BIT_CYCLES)), Signal()
        m.d.sync += phase.eq(Mux(bit_ends, 0, phase + 1))
        m.d.sync += bit_ends.eq(phase == bar.BIT_CYCLES - 2)
        return phase == bar.BIT_CYCLES // 2 - 1, bit_ends
