"""Times the pulses. A bit for each valve and coming tick says whether a pulse starts then.

So pulses may be booked in any order, any number can be in flight, and overlapping ones merge.
"""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.inputs import Place
from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import block_ram, delayed
from grainsort.spec.line.registers import STAMPED_LINES, TIMELINE_TICKS
from grainsort.spec.line.registers import LineRegister as Line

_LEAD_TICKS = 2  # booking takes less than one


class Timeline(wiring.Component):
    """A kernel's pulse starts `delay` ticks after the tick in which its middle line started.

    It goes to each valve whose span holds the kernel's middle column. A clump gets pulses for
    its quarter lines too, from every valve that it reaches. After a reset, the timeline is wiped
    at a tick a clock before it is `ready`.
    """

    def __init__(self, valves: int) -> None:
        self._valves = valves
        super().__init__(
            {
                "place": In(Place),  # holds from before `book` until `booked`
                "spans": In(entry_of(Line.VALVE_SPAN)),
                **dict.fromkeys(("line_starts", "book"), In(1)),
                "tick": In(Line.TICK.bits),
                "pulse": In(Line.PULSE.bits),
                "delay": In(Line.DELAY.bits),
                **dict.fromkeys(("booked", "too_late", "ready"), Out(1)),
                "wanted": Out(valves),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        now, left, ticks = Signal(32), Signal.like(self.tick), Signal()
        m.d.sync += [left.eq(left - 1), ticks.eq(0)]
        with m.If(~self.ready):
            m.d.sync += [now.eq(now + 1), self.ready.eq(now[TIMELINE_TICKS.bit_length() - 1])]
        with m.Elif(ticks):
            m.d.sync += now.eq(now + 1)
        with m.If(left <= 1):
            m.d.sync += [left.eq(self.tick), ticks.eq(1)]

        due, marking = Signal(32), Signal()
        reading = delayed(m, ticks & self.ready, 3, reset=True)
        wiping = reading | ~self.ready
        address, marks = delayed(m, Mux(wiping, now, due)), delayed(m, ~wiping)
        for valve, chosen in enumerate(self._chosen(m)):
            write, read = block_ram(m, f"starts{valve}", 1, TIMELINE_TICKS)
            m.d.comb += [write.addr.eq(address), write.data.eq(marks), read.addr.eq(now)]
            m.d.sync += write.en.eq(wiping | (marking & chosen))
            remaining, starts = Signal.like(self.pulse), delayed(m, read.data)
            with m.If(reading & starts):
                m.d.sync += remaining.eq(self.pulse)
            with m.Elif(reading & remaining.any()):
                m.d.sync += remaining.eq(remaining - 1)
            m.d.sync += self.wanted[valve].eq(remaining.any())
        self._book(m, now, due, marking, reading)
        return m

    def _chosen(self, m: Module) -> list[Value]:
        place = self.place
        middle = (place.left + place.right)[1:]
        left, right = (delayed(m, Mux(place.clump, x, middle)) for x in (place.left, place.right))
        chosen = []
        for valve in range(self._valves):
            span = Signal.like(self.spans.entry, reset_less=True, name=f"span{valve}")
            with m.If(self.spans.write & (self.spans.entry.valve == valve)):
                m.d.sync += span.eq(self.spans.entry)
            chosen.append(delayed(m, (right >= span.first) & (left <= span.last)))
        return chosen

    def _book(self, m: Module, now: Value, due: Signal, marking: Signal, reading: Value) -> None:
        write, read = block_ram(m, "stamps", 32, STAMPED_LINES)
        stamped, line = Signal(32), Signal(32)
        m.d.comb += [write.addr.eq(stamped), write.data.eq(now), write.en.eq(self.line_starts)]
        m.d.comb += read.addr.eq(line)
        m.d.sync += [stamped.eq(stamped + self.line_starts), self.booked.eq(0)]
        height, quarters = self.place.height, Signal(2)
        back = delayed(m, Mux(quarters[1], height[1:], 0) + Mux(quarters[0], height[2:], 0))
        age, ahead = delayed(m, (stamped - line)[:32]), Signal(signed(32))
        known = delayed(m, (age != 0) & (age < STAMPED_LINES - 1))
        m.d.sync += [line.eq(self.place.last_line - back), ahead.eq(due - now)]
        m.d.sync += due.eq(read.data + self.delay)
        in_time = delayed(m, known & (ahead >= _LEAD_TICKS) & self.ready)

        # From `quarters` to `in_time` are six registers.
        progress = Signal(7)
        m.d.sync += progress.eq(Cat(0, progress))
        with m.If(self.book):
            m.d.sync += [quarters.eq(Mux(self.place.clump, 3, 2)), progress.eq(1)]
            m.d.sync += self.too_late.eq(0)
        with m.If(progress[-1] & reading):
            m.d.sync += progress.eq(progress)
        with m.Elif(progress[-1]):
            m.d.comb += marking.eq(in_time)
            m.d.sync += self.too_late.eq(self.too_late | ~in_time)
            with m.If(self.place.clump & (quarters != 1)):
                m.d.sync += [quarters.eq(quarters - 1), progress.eq(1)]
            with m.Else():
                m.d.sync += self.booked.eq(1)
