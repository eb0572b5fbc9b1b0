"""Decides what becomes of each object, and writes its record."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.beats import Beats, fires
from grainsort.hdl.line.inputs import Place
from grainsort.program import Flag
from grainsort.spec.line.registers import MAX_CLASSES, Policy
from grainsort.spec.records import CLASS_BITS


def _halves(low: Value, high: Value) -> Value:
    return Cat(low, Const(0, 16 - len(low)), high)


class Judge(wiring.Component):
    """The hardware twin of `runtime.line.settings.Rules.ejects`; `records` gives the format.

    `decided` pulses when the verdict is ready. `book` then asks for a pulse for the waiting
    `place`, and `booked` answers. Without `room` the record is left out, but the verdict stands.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "results": In(Beats),
                "codes": In(Beats),
                "place": In(stream.Signature(Place)),
                "o": Out(stream.Signature(33, always_ready=True)),  # the top bit ends a record
                "reject": In(MAX_CLASSES),
                "policy": In(5),
                "confidence": In(32),
                **dict.fromkeys(("room", "booked", "too_late"), In(1)),
                **dict.fromkeys(("decided", "book", "ejected", "late", "unreported"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        place, result = self.place.payload, self.results.payload
        reporting, doubtful, eject, booking, late = (Signal() for _ in range(5))
        best, flags, margin = Signal(range(MAX_CLASSES)), Signal(4), Signal(32)
        pulses = self.o.valid, self.decided, self.book, self.ejected, self.late, self.unreported
        m.d.sync += [pulse.eq(0) for pulse in pulses]
        with m.If(self.booked):
            m.d.sync += [booking.eq(0), late.eq(self.too_late)]

        def send(word: Value, when: Value | int = 1, ends: int = 0) -> None:
            m.d.sync += [self.o.payload[:32].eq(word), self.o.payload[32].eq(ends)]
            m.d.sync += self.o.valid.eq(reporting & when)

        with m.FSM():
            with m.State("idle"):
                m.d.sync += reporting.eq(self.room)
                with m.If(self.results.valid):
                    m.next = "results"
            with m.State("results"):
                m.d.comb += self.results.ready.eq(1)
                send(result.data, self.results.valid)
                with m.If(self.results.valid):
                    m.d.sync += [margin.eq(result.data), doubtful.eq(margin < self.confidence)]
                    m.d.sync += best.eq(result.data)
                    m.d.sync += flags.eq(
                        Cat(result.data[CLASS_BITS:][:2], place.clump, place.border)
                    )
                    with m.If(result.end):
                        m.next = "line"
            with m.State("line"):
                verdict = self._ejects(best, flags, doubtful)
                m.d.sync += [signal.eq(verdict) for signal in (eject, booking, self.book)]
                m.d.sync += [self.decided.eq(1), late.eq(0)]
                send(place.last_line)
                m.next = "columns"
            with m.State("columns"):
                send(_halves(place.left, place.right))
                m.next = "size"
            with m.State("size"):
                send(_halves(place.area, place.height))
                m.next = "codes"
            with m.State("codes"):
                m.d.comb += self.codes.ready.eq(1)
                send(self.codes.payload.data, self.codes.valid)
                with m.If(fires(self.codes) & self.codes.payload.end):
                    m.next = "outcome"
            with m.State("outcome"):
                send(Cat(flags, Const(0, 4), eject, late), ~booking, ends=1)
                with m.If(~booking):
                    m.d.comb += self.place.ready.eq(1)
                    m.d.sync += [self.ejected.eq(eject & ~late), self.late.eq(late)]
                    m.d.sync += self.unreported.eq(~reporting)
                    m.next = "idle"
        return m

    def _ejects(self, best: Value, flags: Value, doubtful: Value) -> Value:
        """The first that applies decides: clump or border, unknown, doubtful, the class."""
        verdict = self.reject.bit_select(best, 1)
        for applies, policy in (
            (doubtful, Policy.DOUBTFUL),
            (flags & Flag.UNKNOWN.value, Policy.UNKNOWN),
            (flags & Flag.BORDER.value, Policy.BORDER),
            (flags & Flag.CLUMP.value, Policy.CLUMP),
        ):
            verdict = Mux(applies, (self.policy & policy.value).any(), verdict)
        return verdict
