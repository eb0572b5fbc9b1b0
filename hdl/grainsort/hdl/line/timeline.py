"""Times the pulses: keeps the time of each line, and says when and where a pulse must start."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.inputs import Place
from grainsort.hdl.line.pulses import Shot, Time
from grainsort.hdl.staging import block_ram, delayed
from grainsort.spec.line.registers import STAMPED_LINES, TIMELINE_TICKS
from grainsort.spec.line.registers import LineRegister as Line

_LEAD_TICKS = 2  # booking takes less than one


class Timeline(wiring.Component):
    """A kernel's pulse starts `delay` ticks after the tick in which its middle line started.

    It aims at the kernel's middle column. A clump gets pulses for its quarter lines too, and over
    its width less `inset` columns at each side, or a quarter if that is less. A tick is so many
    `steps`. After a reset, time runs at a tick a clock until it is `ready`, to wipe the pulses.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "place": In(Place),  # holds from before `book` until `booked`
                **dict.fromkeys(("steps", "line_starts", "book"), In(1)),
                "tick": In(Line.TICK.bits),
                "delay": In(Line.DELAY.bits),
                "inset": In(Line.CLUMP_INSET.bits),
                **dict.fromkeys(("booked", "too_late"), Out(1)),
                "time": Out(Time),
                "shots": Out(stream.Signature(Shot)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        now, left, ticks, ready = Signal(32), Signal.like(self.tick), Signal(), Signal()
        m.d.sync += ticks.eq(0)
        with m.If(self.steps):
            m.d.sync += left.eq(left - 1)
            with m.If(~left[1:].any()):
                m.d.sync += [left.eq(self.tick), ticks.eq(1)]
        with m.If(~ready):
            m.d.sync += ready.eq(now[TIMELINE_TICKS.bit_length() - 1])
        with m.If(ticks | ~ready):
            m.d.sync += now.eq(now + 1)
        m.d.comb += [self.time.now.eq(now), self.time.ready.eq(ready)]
        m.d.comb += self.time.ticks.eq(ticks & ready)
        self._aim(m)
        self._book(m, now)
        return m

    def _aim(self, m: Module) -> None:
        place, shot = self.place, self.shots.payload
        width = delayed(m, (place.right - place.left)[: len(place.left)])
        quarter = Mux(width[2:] < self.inset, width[2:], self.inset)
        inset = delayed(m, Mux(place.clump, quarter, width[1:]))
        m.d.sync += shot.left.eq(place.left + inset)
        m.d.sync += shot.right.eq(Mux(place.clump, place.right - inset, place.left + inset))

    def _book(self, m: Module, now: Signal) -> None:
        write, read = block_ram(m, "stamps", 32, STAMPED_LINES)
        stamped, line, due = Signal(32), Signal(32), Signal(32)
        m.d.comb += [write.addr.eq(stamped), write.data.eq(now), write.en.eq(self.line_starts)]
        m.d.comb += [read.addr.eq(line), self.shots.payload.due.eq(due)]
        m.d.sync += [stamped.eq(stamped + self.line_starts), self.booked.eq(0)]
        height, quarters = self.place.height, Signal(2)
        back = delayed(m, Mux(quarters[1], height[1:], 0) + Mux(quarters[0], height[2:], 0))
        age, ahead = delayed(m, (stamped - line)[:32]), Signal(signed(32))
        known = delayed(m, (age != 0) & (age < STAMPED_LINES - 1))
        m.d.sync += [line.eq(self.place.last_line - back), ahead.eq(due - now)]
        m.d.sync += due.eq(delayed(m, read.data) + self.delay)
        in_time = delayed(m, delayed(m, known, 2) & (ahead >= _LEAD_TICKS) & self.time.ready)

        # From `quarters` to `in_time` are seven registers.
        progress = Signal(8)
        m.d.sync += progress.eq(Cat(0, progress))
        with m.If(self.book):
            m.d.sync += [quarters.eq(Mux(self.place.clump, 3, 2)), progress.eq(1)]
            m.d.sync += self.too_late.eq(0)
        with m.If(progress[-1]):
            m.d.sync += [self.shots.valid.eq(in_time), self.too_late.eq(self.too_late | ~in_time)]
        with m.If((self.shots.valid & self.shots.ready) | (progress[-1] & ~in_time)):
            m.d.sync += self.shots.valid.eq(0)
            with m.If(self.place.clump & (quarters != 1)):
                m.d.sync += [quarters.eq(quarters - 1), progress.eq(1)]
            with m.Else():
                m.d.sync += self.booked.eq(1)
