"""Decides which pixels belong together, from the mask alone.

A *run* is a row of set pixels. A *segment* is a row of columns that are set on this line or the
one above; all of a segment is one object. Objects cannot cross, so along a line their runs nest
like brackets, and two flags for each run, first and last of its object, say all that is needed.
An object with runs still to come on the line above waits on a stack. Its sums are kept at the
column of its first run, so every slot is free again a line later, and no picture can use them up.
"""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.parting import Pixel
from grainsort.hdl.staging import block_ram, delayed
from grainsort.spec.line.pixels import MAX_WIDTH

LATENCY = 7

# What to do with the sums in one column. `load` adds those of an object from the line above and
# `pop` those of a waiting one; `push`, `save` and `emit` end a segment, and exclude the others.
Step = data.StructLayout(
    {"load": 1, "pop": 1, "push": 1, "save": 1, "emit": 1, "slot": range(MAX_WIDTH // 2)}
)

_Events = data.StructLayout(
    {"inside": 1, "leaves": 1, "starts": 1, "meets": 1, "first": 1, "last": 1}
)
# `open` counts the objects of the line above, joined in this one, that have runs to come.
# `first` and `last` are where its first and last run on this line start, if it has any `runs`.
_Object = data.StructLayout(
    {
        "open": range(MAX_WIDTH // 4 + 1),
        "runs": 1,
        "first": range(MAX_WIDTH),
        "last": range(MAX_WIDTH),
    }
)


class Linker(wiring.Component):
    """Gives the step for each column, LATENCY cycles after it. A column a clock, on any mask."""

    def __init__(self, columns: int) -> None:
        self._columns = columns
        super().__init__({"i": In(Pixel), "o": Out(Step)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        write_first, read_first = block_ram(m, "firsts", 1, self._columns)
        write_last, read_last = block_ram(m, "lasts", 1, self._columns)
        m.d.comb += [read_first.addr.eq(self.i.x), read_last.addr.eq(self.i.x)]
        events, x = self._events(m), delayed(m, self.i.x, 3)
        m.d.sync += events.first.eq(delayed(m, read_first.data))
        m.d.sync += events.last.eq(delayed(m, read_last.data))

        this, step = Signal(_Object), Signal(Step)
        is_open = this.open.any()
        pop = events.meets & ~events.first & ~is_open
        push, save = events.leaves & is_open, events.leaves & ~is_open & this.runs
        waiting = self._stack(m, this, push, pop)
        with m.If(events.meets):
            change = Mux(events.first == events.last, 0, Mux(events.first, 1, -1))
            m.d.sync += this.open.eq(Mux(pop, waiting.open, this.open) + change)
        with m.If(pop & waiting.runs):
            m.d.sync += [this.first.eq(waiting.first), this.runs.eq(1)]
        with m.Elif(events.inside & ~this.runs):
            m.d.sync += [this.first.eq(x), this.runs.eq(events.starts)]
        with m.If(events.starts):
            m.d.sync += this.last.eq(x)
        with m.Elif(pop & ~this.runs):
            m.d.sync += this.last.eq(waiting.last)
        with m.If(events.leaves):
            m.d.sync += [this.open.eq(0), this.runs.eq(0)]

        for write, column in (write_first, this.first), (write_last, this.last):
            m.d.sync += [write.en.eq(events.starts | save), write.data.eq(events.leaves)]
            m.d.sync += write.addr.eq(Mux(events.leaves, column, x))
        m.d.sync += [
            step.load.eq(events.meets & events.first),
            step.pop.eq(pop),
            step.push.eq(push),
            step.save.eq(save),
            step.emit.eq(events.leaves & ~is_open & ~this.runs),
            step.slot.eq(Mux(events.leaves, this.first, Mux(events.first, x, waiting.first))[1:]),
        ]
        self._skip_short_waits(m, step)
        return m

    def _events(self, m: Module) -> data.View:
        """What happens in each column, three cycles after it."""
        write, read = block_ram(m, "line_above", 1, self._columns)
        valid = delayed(m, self.i.valid, reset=True)
        ends, has_above = delayed(m, self.i.ends), Signal()
        m.d.comb += [read.addr.eq(self.i.x), write.addr.eq(delayed(m, self.i.x))]
        m.d.comb += [write.data.eq(delayed(m, self.i.set)), write.en.eq(valid & ~ends)]
        with m.If(valid & ends):
            m.d.sync += has_above.eq(1)

        above, here = delayed(m, read.data & has_above & ~ends), delayed(m, write.data)
        events, was_above, was_here = Signal(_Events), Signal(), Signal()
        m.d.sync += events.eq(0)
        with m.If(delayed(m, valid, reset=True)):
            m.d.sync += [
                was_above.eq(above),
                was_here.eq(here),
                events.inside.eq(above | here),
                events.leaves.eq(~(above | here) & (was_above | was_here)),
                events.starts.eq(here & ~was_here),
                events.meets.eq(above & ~was_above),
            ]
        return events

    def _stack(self, m: Module, this: data.View, push: Signal, pop: Signal) -> data.View:
        """The top of the stack. Pops are two cycles apart or more, which leaves time to refill."""
        write, read = block_ram(m, "stack", _Object, self._columns // 4)
        top, depth = Signal(_Object, reset_less=True), Signal.like(write.addr)
        m.d.comb += [write.addr.eq(depth), write.data.eq(this), write.en.eq(push)]
        m.d.comb += read.addr.eq(depth - 2)
        popped = delayed(m, pop)
        with m.If(push):
            m.d.sync += [top.eq(this), depth.eq(depth + 1)]
        with m.Elif(popped):
            m.d.sync += top.eq(read.data)
        with m.If(pop):
            m.d.sync += depth.eq(depth - 1)
        return top

    def _skip_short_waits(self, m: Module, newest: data.View) -> None:
        """Memory needs three cycles to give back sums. If they are wanted sooner, they stay put."""
        middle, oldest = Signal(Step), Signal(Step)
        m.d.sync += [middle.eq(newest), oldest.eq(middle), self.o.eq(oldest)]
        with m.If(oldest.push & (middle.pop | newest.pop)):
            m.d.sync += [middle.pop.eq(0), oldest.pop.eq(0), self.o.push.eq(0)]
