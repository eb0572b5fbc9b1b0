"""The belt's encoder, and the ticks and line triggers that follow it."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.camera.crossing import synchronised
from grainsort.hdl.staging import delayed
from grainsort.spec.line.camera import RATE_BITS

_BEHIND_BITS = 16
_BACKLOG_BITS = 3


class Quadrature(wiring.Component):
    """`counts` pulses for each edge that takes the belt further than it has been. A leads B.

    So a belt that shakes, or rolls back by up to 2**15 counts, is not counted twice.
    """

    def __init__(self) -> None:
        super().__init__({"a": In(1), "b": In(1), "counts": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        a, b = (synchronised(m, pin) for pin in (self.a, self.b))
        was_a, was_b = delayed(m, a), delayed(m, b)
        moves = (a ^ was_a) ^ (b ^ was_b)
        forward, backward = delayed(m, moves & (a ^ was_b)), delayed(m, moves & ~(a ^ was_b))
        behind = Signal(_BEHIND_BITS)
        m.d.sync += self.counts.eq(forward & ~behind.any())
        with m.If(backward & ~behind[-1]):
            m.d.sync += behind.eq(behind + 1)
        with m.Elif(forward & behind.any()):
            m.d.sync += behind.eq(behind - 1)
        return m


class Pacer(wiring.Component):
    """Divides the encoder's `counts`, or without it the clock, for the camera and the timeline.

    `trigger` is a square wave. The timeline may step only in a `slot`, so `steps` waits for one,
    and `too_fast` pulses if a step is lost because too many wait.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                **dict.fromkeys(("by_encoder", "counts", "slot"), In(1)),
                **dict.fromkeys(("trigger_rate", "tick_rate"), In(RATE_BITS)),
                **dict.fromkeys(("trigger", "steps", "too_fast"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line_phase, tick_phase, due = Signal(RATE_BITS), Signal(RATE_BITS), Signal()
        with m.If(delayed(m, self.counts | ~self.by_encoder)):
            m.d.sync += line_phase.eq(line_phase + self.trigger_rate)
        m.d.sync += [self.trigger.eq(line_phase[-1]), due.eq(0)]
        with m.If(delayed(m, self.counts & self.by_encoder)):
            m.d.sync += Cat(tick_phase, due).eq(tick_phase + self.tick_rate)

        backlog = Signal(_BACKLOG_BITS)
        m.d.comb += self.steps.eq(self.slot & backlog.any())
        m.d.sync += self.too_fast.eq(due & backlog.all())
        m.d.sync += backlog.eq(backlog + Mux(backlog.all(), 0, due) - self.steps)
        return m
