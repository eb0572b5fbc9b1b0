"""Keeps the booked pulses. A bit for each valve and coming tick says whether one starts then.

So pulses may be booked in any order, any number can be in flight, and overlapping ones merge.
"""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import block_ram, delayed
from grainsort.spec.line import bar
from grainsort.spec.line.pixels import COLUMN_BITS
from grainsort.spec.line.registers import TIMELINE_TICKS
from grainsort.spec.line.registers import LineRegister as Line

# `now` moves on after `ticks`. Until `ready`, it passes every tick once, to wipe them.
Time = data.StructLayout({"now": range(TIMELINE_TICKS), "ticks": 1, "ready": 1})
# A pulse at the tick `due`, from each valve whose span meets these columns.
Shot = data.StructLayout({"due": range(TIMELINE_TICKS), "left": COLUMN_BITS, "right": COLUMN_BITS})
_Span = data.StructLayout({"first": COLUMN_BITS, "last": COLUMN_BITS})
_PORTS = {
    "time": In(Time),
    "shots": In(stream.Signature(Shot)),  # the columns hold from a cycle before `valid`
    "spans": In(entry_of(Line.VALVE_SPAN)),
    "pulse": In(Line.PULSE.bits),
}


def _meets(shot: data.View, span: data.View) -> Value:
    return (shot.right >= span.first) & (shot.left <= span.last)


def _counted(remaining: Value, starts: Value, pulse: Value) -> Value:
    """The ticks that remain of a valve's pulse, one tick later."""
    return Mux(starts, pulse, Mux(remaining.any(), remaining - 1, 0))


class PinPulses(wiring.Component):
    """Each valve has its own memory, comparators and counter, so a tick can be short."""

    def __init__(self, valves: int) -> None:
        super().__init__({**_PORTS, "wanted": Out(valves)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        time, shot, entry = self.time, self.shots.payload, self.spans.entry
        reading = delayed(m, time.ticks, 3, reset=True)
        wiping = reading | ~time.ready
        m.d.comb += self.shots.ready.eq(~wiping)
        address, marks = delayed(m, Mux(wiping, time.now, shot.due)), delayed(m, ~wiping)
        for valve, wanted in enumerate(self.wanted):
            span = Signal(_Span, reset_less=True, name=f"span{valve}")
            with m.If(self.spans.write & (entry.valve == valve)):
                m.d.sync += [span.first.eq(entry.first), span.last.eq(entry.last)]
            write, read = block_ram(m, f"starts{valve}", 1, TIMELINE_TICKS)
            m.d.comb += [write.addr.eq(address), write.data.eq(marks), read.addr.eq(time.now)]
            m.d.sync += write.en.eq(wiping | (self.shots.valid & delayed(m, _meets(shot, span))))
            remaining, starts = Signal.like(self.pulse), delayed(m, read.data)
            with m.If(reading):
                m.d.sync += remaining.eq(_counted(remaining, starts, self.pulse))
            m.d.sync += wanted.eq(remaining.any())
        return m


class BarPulses(wiring.Component):
    """All valves share one pair of comparators, one counter and eight memories.

    Booking looks at a span a clock. `wanted` follows `valve` within ten cycles, and holds until
    the guard `takes` it. Ticks must come between two frames.
    """

    def __init__(self, valves: int) -> None:
        self._valves, bits = valves, bar.chain_bits(valves)
        super().__init__({**_PORTS, "valve": In(range(bits)), "takes": In(1), "wanted": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        time, valve = self.time, delayed(m, self.valve)
        is_new = Signal()  # this frame is the first of its tick
        with m.If(time.ticks):
            m.d.sync += is_new.eq(1)
        with m.Elif(self.takes & (self.valve == 0)):
            m.d.sync += is_new.eq(0)
        counts = self.takes & is_new
        starts = self._starts(m, valve, counts)

        depth = 1 << len(valve)
        write, read = block_ram(m, "remaining", len(self.pulse), depth, style="distributed")
        remaining = delayed(m, Mux(is_new, _counted(read.data, starts, self.pulse), read.data))
        m.d.comb += [read.addr.eq(valve), write.addr.eq(Mux(time.ready, valve, time.now))]
        m.d.comb += [write.data.eq(Mux(time.ready, remaining, 0))]
        m.d.comb += write.en.eq(counts | ~time.ready)
        m.d.sync += self.wanted.eq(remaining.any() & time.ready)
        return m

    def _starts(self, m: Module, valve: Value, wipes: Value) -> Value:
        """Whether a pulse of `valve` starts now. `wipes` clears that bit."""
        time, output_bits = self.time, (bar.CHIP_OUTPUTS - 1).bit_length()
        scanned, marks = self._scan(m, wipes)
        # A wipe takes the turn that it took from the scan, so the two never meet.
        wiping, wiped = delayed(m, wipes, 2, reset=True), delayed(m, valve, 2)
        chosen = delayed(m, Mux(wiping, wiped, scanned))
        tick = delayed(m, Mux(wiping, delayed(m, time.now, 2), self.shots.payload.due))
        address = Mux(time.ready, Cat(chosen[output_bits:], tick), time.now)
        address = delayed(m, address[: len(time.now)])
        writes, bit = delayed(m, wiping | marks), delayed(m, delayed(m, ~wiping) & time.ready)
        reading = delayed(m, Cat(valve[output_bits:], time.now)[: len(time.now)])
        found = []
        for output in range(bar.CHIP_OUTPUTS):
            write, read = block_ram(m, f"starts{output}", 1, TIMELINE_TICKS)
            m.d.comb += [write.addr.eq(address), write.data.eq(bit), read.addr.eq(reading)]
            m.d.sync += write.en.eq(~time.ready | (writes & (chosen[:output_bits] == output)))
            found.append(delayed(m, read.data))
        return delayed(m, Cat(found).bit_select(valve[:output_bits], 1))

    def _scan(self, m: Module, pauses: Value) -> tuple[Value, Value]:
        """Each valve in turn, and whether the shot meets its span, two cycles after `pauses`."""
        shots, entry, index = self.shots, self.spans.entry, Signal.like(self.valve, init=0)
        write, read = block_ram(m, "spans", _Span, 1 << len(index), style="distributed")
        m.d.comb += [write.addr.eq(entry.valve), write.en.eq(self.spans.write)]
        m.d.comb += [write.data.first.eq(entry.first), write.data.last.eq(entry.last)]
        m.d.comb += read.addr.eq(index)
        ending = Signal(2)  # the last span is on its way
        looks = shots.valid & ~pauses & ~ending.any()
        is_last = looks & (index == self._valves - 1)
        with m.If(looks):
            m.d.sync += index.eq(Mux(is_last, 0, index + 1))
        m.d.sync += ending.eq(Cat(is_last, ending))
        m.d.comb += shots.ready.eq(ending[-1])
        meets = delayed(m, looks, reset=True) & _meets(shots.payload, read.data)
        return delayed(m, index, 2), delayed(m, meets, reset=True)
