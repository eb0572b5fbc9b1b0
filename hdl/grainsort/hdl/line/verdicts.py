"""Decides what becomes of each object, and writes its record."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.inputs import Place
from grainsort.hdl.line.packets import RecordWord
from grainsort.hdl.registers import flag_word, has_flag, packed
from grainsort.hdl.streams import Beats, fires
from grainsort.program import Flag
from grainsort.spec.line.registers import MAX_CLASSES, Policy
from grainsort.spec.line.registers import LineRegister as Line
from grainsort.spec.records import HEADER, OUTCOME, PLACE

# It holds from `decided` until the object's codes have passed.
Verdict = data.StructLayout({"best": range(MAX_CLASSES), "known": 1, "eject": 1})
_NOT_KNOWN = Flag.UNKNOWN | Flag.CLUMP | Flag.BORDER


class VerdictStage(wiring.Component):
    """The hardware twin of `runtime.line.rules.Rules.ejects`; `spec.records` gives the format.

    `decided` pulses when the verdict is ready. `book` then asks for a pulse for the waiting
    `place`, and `booked` answers. Without `room` the record is left out, but the verdict stands.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "results": In(Beats),
                "codes": In(Beats),
                "place": In(stream.Signature(Place)),
                "o": Out(stream.Signature(RecordWord, always_ready=True)),
                "reject": In(Line.REJECT.bits),
                "policy": In(Line.POLICY.bits),
                "confidence": In(Line.CONFIDENCE.bits),
                "good_only": In(1),
                "least_score": In(Line.LEAST_SCORE.bits),
                "verdict": Out(Verdict),
                **dict.fromkeys(("room", "booked", "too_late"), In(1)),
                **dict.fromkeys(("decided", "book", "ejected", "late", "unreported"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        place, result = self.place.payload, self.results.payload
        reporting, doubtful, eject, booking, late = (Signal() for _ in range(5))
        best, flags, margin = Signal(range(MAX_CLASSES)), Signal(len(Flag)), Signal(32)
        is_first, scores_low = Signal(), Signal()
        pulses = self.o.valid, self.decided, self.book, self.ejected, self.late, self.unreported
        m.d.sync += [pulse.eq(0) for pulse in pulses]
        with m.If(self.booked):
            m.d.sync += [booking.eq(0), late.eq(self.too_late)]

        m.d.comb += [self.verdict.best.eq(best), self.verdict.eject.eq(eject)]
        m.d.comb += self.verdict.known.eq(~(flags & _NOT_KNOWN.value).any())

        def send(word: Value, when: Value | int = 1, ends: int = 0) -> None:
            m.d.sync += [self.o.payload.data.eq(word), self.o.payload.end.eq(ends)]
            m.d.sync += self.o.valid.eq(reporting & when)

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [reporting.eq(self.room), is_first.eq(1)]
                with m.If(self.results.valid):
                    m.next = "results"
            with m.State("results"):
                m.d.comb += self.results.ready.eq(1)
                send(result.data, self.results.valid)
                with m.If(self.results.valid):
                    m.d.sync += [margin.eq(result.data), doubtful.eq(margin < self.confidence)]
                    with m.If(is_first):
                        is_low = result.data.as_signed() < self.least_score.as_signed()
                        m.d.sync += [is_first.eq(0), scores_low.eq(is_low)]
                    header = data.StructLayout(HEADER)(result.data)
                    found = flag_word(
                        {
                            Flag.UNKNOWN: place.unfit | (self.good_only & scores_low),
                            Flag.CLUMP: place.clump,
                            Flag.BORDER: place.border,
                        }
                    )
                    gated = header.flags & ~Mux(self.good_only, Const(Flag.UNKNOWN.value, 8), 0)
                    m.d.sync += [best.eq(header.best), flags.eq(gated | found)]
                    with m.If(result.end):
                        m.next = "place0"
            words = packed(PLACE, **{name: place[name] for name in PLACE})
            for k in range(PLACE.words):
                with m.State(f"place{k}"):
                    send(words.word_select(k, 32))
                    m.next = f"place{k + 1}" if k + 1 < PLACE.words else "codes"
                    if k == 0:
                        verdict = self._ejects(best, flags, doubtful) | place.unfit
                        m.d.sync += [signal.eq(verdict) for signal in (eject, booking, self.book)]
                        m.d.sync += [self.decided.eq(1), late.eq(0)]
            with m.State("codes"):
                m.d.comb += self.codes.ready.eq(1)
                send(self.codes.payload.data, self.codes.valid)
                with m.If(fires(self.codes) & self.codes.payload.end):
                    m.next = "outcome"
            with m.State("outcome"):
                outcome = packed(OUTCOME, flags=flags, eject=eject, late=late, spots=place.spots)
                send(outcome, ~booking, ends=1)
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
            verdict = Mux(applies, has_flag(self.policy, policy), verdict)
        return verdict
