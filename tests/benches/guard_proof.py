"""What the guards promise of the valves and the `healthy` pin, for `sim.formal`."""

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value
from amaranth.hdl import Assert, Cover
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.guard import BarGuard, Guard, PinGuard
from grainsort.spec.line import bar


class GuardProof(wiring.Component):
    """Holds whatever the timeline wants, the host writes and the reset does."""

    def __init__(self, guard: Guard, **free: wiring.Member) -> None:
        self._guard = guard
        super().__init__({"port": Out(guard.signature), **free})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.guard = self._guard
        wiring.connect(m, wiring.flipped(self.port), self._guard)
        port = self.port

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
        active = self.check_valves(m, allowed) | port.healthy
        m.d.comb += [
            Assert(~(ResetSignal() & active)),  # with no clock edge between them
            Assert(allowed | ~active),
            Assert(~(troubled & port.healthy)),
        ]
        return m

    def check_valves(self, m: Module, allowed: Value) -> Value:
        """Returns whether any valve can be open."""
        raise NotImplementedError


class PinProof(GuardProof):
    _guard: PinGuard

    def check_valves(self, m: Module, allowed: Value) -> Value:
        port = self.port
        m.d.comb += [Cover(port.valves.all() & port.healthy), Cover(port.capped)]
        for pin, wanted, state in zip(port.valves, port.wanted, self._guard.states, strict=True):
            allowance, was_wanted = Signal.like(port.max_open), Signal()
            m.d.sync += allowance.eq(Mux(pin, allowance - 1, port.max_open))
            m.d.sync += was_wanted.eq(wanted)
            m.d.comb += Assert(~pin | (was_wanted & (allowance != 0)))
            # No promise, but the step that spares the solver from counting through 24 bits.
            m.d.comb += [Assert(~pin | (a == b)) for a, b in zip(allowance, state.left)]  # noqa: B905
        return port.valves.any()


class FreelyPacedGuard(BarGuard):
    """Its bits take any time at all. That includes the real pace, and the solver need not count."""

    def __init__(self, valves: int) -> None:
        super().__init__(valves)
        self.moves, self.bit_ends = Signal(), Signal()

    def _pace(self, m: Module) -> tuple[Value, Value]:
        second_half = Signal()
        m.d.sync += second_half.eq(second_half ^ self.moves)
        m.d.comb += self.bit_ends.eq(self.moves & second_half)
        return self.moves & ~second_half, self.bit_ends


class BarProof(GuardProof):
    """The promises are about the outputs of shift registers on the guard's pins.

    No reset reaches those, and they start with every bit set.
    """

    _guard: FreelyPacedGuard

    def __init__(self, guard: FreelyPacedGuard, valves: int) -> None:
        super().__init__(guard, moves=In(1))
        self._valves, self._bits = valves, bar.chain_bits(valves)
        self._states = [guard.states.read_port(domain="comb") for _ in range(valves)]

    def check_valves(self, m: Module, allowed: Value) -> Value:
        port, enabled = self.port, self.port.bar_enable
        m.d.comb += self._guard.moves.eq(self.moves)
        shifts, latches = _rises(m, port.bar_clock), _rises(m, port.bar_latch)
        shifted, latched = (Signal(self._bits, init=-1, reset_less=True) for _ in range(2))
        with m.If(shifts):
            m.d.sync += shifted.eq(Cat(port.bar_data, shifted))
        with m.If(latches):
            m.d.sync += latched.eq(shifted)
        self._check_word(m, allowed, shifts, latches)
        m.d.comb += Assert(~enabled | (latched[self._valves :] == 0))
        known = Signal()  # a word has been latched since the reset
        with m.If(latches):
            m.d.sync += known.eq(1)

        for valve, state in enumerate(self._states):
            # Each word must have its own answer from the timeline, and uses up a frame.
            allowance, offered, permitted = Signal.like(port.max_open), Signal(), Signal()
            is_open = Mux(latches, shifted, latched)[valve] & (known | latches)
            with m.If(latches):
                m.d.sync += [permitted.eq(offered), offered.eq(0)]
            with m.If(port.takes & (port.valve == valve)):
                remains = Mux(is_open, allowance - 1, port.max_open)[: len(allowance)]
                m.d.sync += [allowance.eq(remains), offered.eq(port.wanted & remains.any())]
            m.d.comb += Assert(~(enabled & latched[valve]) | permitted)
            # As in PinProof, no promise.
            m.d.comb += state.addr.eq(valve)
            counting, left = known & state.data.is_open, state.data.left
            m.d.comb += [Assert(~counting | (a == b)) for a, b in zip(allowance, left)]  # noqa: B905
        return enabled

    def _check_word(self, m: Module, allowed: Value, shifts: Value, latches: Value) -> None:
        """An enabled word is whole, was shifted while armed, and is at most a frame old."""
        frame = bar.frame_cycles(self._valves) // bar.BIT_CYCLES
        bits, age = Signal(range(self._bits + 2)), Signal(range(frame + 2))
        armed_throughout, is_sound = Signal(), Signal()
        m.d.sync += bits.eq(bits + (shifts & (bits <= self._bits)))
        m.d.sync += age.eq(age + (self._guard.bit_ends & (age <= frame)))
        with m.If(latches):
            m.d.sync += [bits.eq(0), age.eq(self._guard.bit_ends), armed_throughout.eq(1)]
            m.d.sync += is_sound.eq(armed_throughout & (bits == self._bits))
        with m.If(~allowed):
            m.d.sync += [armed_throughout.eq(0), is_sound.eq(0)]
        m.d.comb += Assert(~self.port.bar_enable | (is_sound & (age <= frame)))


def _rises(m: Module, pin: Value) -> Value:
    before = Signal(reset_less=True)
    m.d.sync += before.eq(pin)
    return pin & ~before
