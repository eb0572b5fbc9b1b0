"""Writes result records: the scores, the margin, then the class and flags."""

from amaranth import Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.registers import packed
from grainsort.hdl.streams import Beats, fires
from grainsort.spec.records import HEADER


class RecordWriter(wiring.Component):
    """Sends each result as `n_classes + 2` words, one a clock, with no gap between records."""

    def __init__(self, n_classes: int, score_bits: int) -> None:
        self._n_classes, self._score_bits = n_classes, score_bits
        result = data.StructLayout(
            {
                "scores": data.ArrayLayout(signed(score_bits), n_classes),
                "best": range(n_classes),
                "flags": 2,
                "last": 1,
            }
        )
        super().__init__({"i": In(stream.Signature(result)), "o": Out(Beats)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        held = Signal.like(self.i.payload, reset_less=True)
        index = Signal(range(self._n_classes + 2))
        top, second = Signal(signed(self._score_bits)), Signal(signed(self._score_bits))
        score, beat = held.scores[0], self.o.payload

        m.d.comb += beat.end.eq(index == self._n_classes + 1)
        with m.If(beat.end):
            header = packed(HEADER, best=held.best, flags=held.flags)
            m.d.comb += [beat.data.eq(header), beat.last.eq(held.last)]
        with m.Elif(index == self._n_classes):
            m.d.comb += beat.data.eq(top - second)
        with m.Else():
            m.d.comb += beat.data.eq(score)
            with m.If(fires(self.o)):
                m.d.sync += held.scores.eq(held.scores.as_value()[self._score_bits :])
                with m.If(index == held.best):
                    m.d.sync += top.eq(score)
                with m.Elif(score > second):
                    m.d.sync += second.eq(score)
        with m.If(fires(self.o)):
            m.d.sync += index.eq(index + 1)

        m.d.comb += self.i.ready.eq(~self.o.valid | (self.o.ready & beat.end))
        with m.If(self.i.ready):
            m.d.sync += [held.eq(self.i.payload), self.o.valid.eq(self.i.valid), index.eq(0)]
            m.d.sync += second.eq(-(1 << (self._score_bits - 1)))
        return m
