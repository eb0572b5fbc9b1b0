"""The hardware twin of `vision.stream.light`."""

from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.verdicts import Verdict
from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import block_ram, delayed
from grainsort.hdl.streams import Beat
from grainsort.program.scaling import CODE_BITS
from grainsort.spec.line import light
from grainsort.spec.line.registers import MAX_CLASSES
from grainsort.spec.line.registers import LineRegister as Line

_VOTE_BITS = 20  # a period has at most 2**18 objects of two columns by two lines


class LightStage(wiring.Component):
    """Watches each object's `codes` pass, and sets the gain just after a period ends."""

    def __init__(self, input_bits: int) -> None:
        super().__init__(
            {
                "verdict": In(Verdict),
                "last_line": In(32),
                "codes": In(Beat),
                **dict.fromkeys(("passing", "line_ends", "tracking"), In(1)),
                "input": In(input_bits),
                "targets": In(entry_of(Line.LIGHT_TARGET)),
                "gain": Out(range(light.MOST + 1), init=light.ONE),
                "applied": Out(light.APPLIED_FRACTION + 1),
                "at_limit": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        votes = Array(Signal(signed(_VOTE_BITS), name=f"votes{turn}") for turn in range(2))
        voting, too_dark, turn = self._vote(m)
        with m.If(voting):
            m.d.sync += votes[turn].eq(votes[turn] + Mux(too_dark, 1, -1))

        lines = Signal(light.PERIOD_BITS + 1)
        m.d.sync += lines.eq(lines + self.line_ends)
        starts = delayed(m, self.line_ends & lines[:-1].all(), reset=True)
        with m.If(starts):
            m.d.sync += votes[lines[-1]].eq(0)
        step = _limited(m, delayed(m, Value.cast(votes[lines[-1]])), light.MOST_VOTES)
        wanted = delayed(m, self.gain + step)
        with m.If(delayed(m, starts, 3, reset=True)):
            too_high = Mux(wanted > light.MOST, light.MOST, wanted)
            m.d.sync += self.gain.eq(Mux(wanted < light.LEAST, light.LEAST, too_high))
        m.d.comb += self.applied.eq(self.gain >> light.FRACTION - light.APPLIED_FRACTION)
        m.d.sync += self.at_limit.eq((self.gain == light.LEAST) | (self.gain == light.MOST))
        return m

    def _vote(self, m: Module) -> tuple[Value, Value, Value]:
        """When a kernel votes, which way, and for which of the two periods."""
        write, read = block_ram(m, "targets", signed(CODE_BITS), MAX_CLASSES, style="distributed")
        m.d.comb += [write.addr.eq(self.targets.entry.best), write.en.eq(self.targets.write)]
        m.d.comb += [write.data.eq(self.targets.entry.code), read.addr.eq(self.verdict.best)]
        word = Signal(len(self.input) - 1)
        with m.If(self.passing):
            m.d.sync += word.eq(Mux(self.codes.end, 0, word + 1))
        voting = self.tracking & self.passing & (word == self.input[1:]) & self.verdict.known
        code = delayed(m, self.codes.data.word_select(self.input[0], CODE_BITS).as_signed())
        turn = delayed(m, self.last_line[light.PERIOD_BITS], 2)
        return delayed(m, voting, 2, reset=True), delayed(m, code < read.data), turn


def _limited(m: Module, value: Value, most: int) -> Value:
    limited = Signal(range(-most, most + 1), reset_less=True)
    m.d.sync += limited.eq(Mux(value > most, most, Mux(value < -most, -most, value)))
    return limited
