"""What the guard promises of the valve and `healthy` pins, for `sim.formal`."""

from amaranth import Module, ResetSignal, Signal
from amaranth.hdl import Assert, Cover
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from grainsort.hdl.line.guard import ValveGuard


class GuardProof(wiring.Component):
    """Holds whatever the timeline wants, the host writes and the reset does."""

    def __init__(self, guard: ValveGuard) -> None:
        self._guard = guard
        super().__init__({"port": Out(guard.signature)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.guard = self._guard
        wiring.connect(m, wiring.flipped(self.port), self._guard)
        port = self.port
        active = port.valves.any() | port.healthy

        # `allowed`: armed since the last reset, disarm and lapse of the heartbeat.
        granted, allowed, troubled = Signal.like(port.patience), Signal(), Signal()
        with m.If(port.beat):
            m.d.sync += granted.eq(port.patience)
        with m.Elif(granted != 0):
            m.d.sync += granted.eq(granted - 1)
        with m.If(port.disarm | (granted == 0)):
            m.d.sync += allowed.eq(0)
        with m.Elif(port.arm):
            m.d.sync += allowed.eq(1)
        m.d.sync += troubled.eq(port.trouble.any() | port.capped | (troubled & ~port.arm))
        m.d.comb += [
            Assert(~(ResetSignal() & active)),
            Assert(allowed | ~active),
            Assert(~(troubled & port.healthy)),
            Cover(port.valves.all() & port.healthy),
            Cover(port.capped),
        ]

        for pin, wanted, left in zip(
            port.valves, port.wanted, self._guard.cycles_left, strict=True
        ):
            allowance, was_wanted = Signal.like(port.max_open), Signal()
            with m.If(pin):
                m.d.sync += allowance.eq(allowance - 1)
            with m.Else():
                m.d.sync += allowance.eq(port.max_open)
            m.d.sync += was_wanted.eq(wanted)
            m.d.comb += Assert(~pin | (was_wanted & (allowance != 0)))
            # No promise, but the step that spares the solver from counting through 24 bits.
            m.d.comb += [Assert(~pin | (a == b)) for a, b in zip(allowance, left, strict=True)]
        return m
