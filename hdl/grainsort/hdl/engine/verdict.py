"""From scores to a record: the ranking, the gate, and the writer."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.ellipsoids import EllipsoidCheck
from grainsort.hdl.engine.ports import MAX_WORDS, Settings, bank_reader, read, reader, serve_reader
from grainsort.hdl.registers import packed
from grainsort.hdl.staging import delayed
from grainsort.hdl.streams import Beats, fires
from grainsort.program.ellipsoids import MAX_AXES
from grainsort.program.program import MAX_CLASSES, MAX_SCORE_BITS
from grainsort.program.scaling import CODE_BITS, RANGE_BITS
from grainsort.spec.ellipsoids import WEIGHT_CYCLES
from grainsort.spec.engine.layout import AXES, BOXES, CENTRES, MAX_FEATURES
from grainsort.spec.records import HEADER

_Codes = data.ArrayLayout(signed(CODE_BITS), 2)
_Box = data.ArrayLayout(data.StructLayout({"low": signed(CODE_BITS), "high": signed(CODE_BITS)}), 2)


class Ranking(wiring.Component):
    """Keeps a kernel's scores. On `finished`, the cycle after its last, it starts on the next.

    The outputs and `scores` then show the finished kernel, until the next one is finished.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "settings": In(Settings),
                "score": In(signed(MAX_SCORE_BITS)),
                "scored": In(1),
                "finished": In(1),
                "scores": In(reader(MAX_CLASSES, MAX_SCORE_BITS)),
                "best": Out(range(MAX_CLASSES)),
                "box": Out(range(BOXES.rows)),  # the first row of the best class's box
                "margin": Out(MAX_SCORE_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        top = Signal(signed(MAX_SCORE_BITS), init=-(1 << (MAX_SCORE_BITS - 1)))
        second, index, box = Signal.like(top), Signal.like(self.best), Signal.like(self.box)
        best, best_box, half = Signal.like(index), Signal.like(box), Signal()
        halves = reader(2 * MAX_CLASSES, MAX_SCORE_BITS).create(path=("halves",))
        shown = read(m, halves, Cat(self.scores.address, ~half), self.scores.enable)
        m.d.comb += self.scores.data.eq(shown)
        serve_reader(m, "scores", halves, Cat(index, half), self.score, self.scored)
        with m.If(self.scored):
            m.d.sync += [index.eq(index + 1), box.eq(box + self.settings.words)]
            with m.If(self.score > top):
                m.d.sync += [top.eq(self.score), second.eq(top), best.eq(index), best_box.eq(box)]
            with m.Elif(self.score > second):
                m.d.sync += second.eq(self.score)
        with m.If(self.finished):
            m.d.sync += [self.best.eq(best), self.box.eq(best_box), self.margin.eq(top - second)]
            m.d.sync += half.eq(~half)
            m.d.sync += [kept.eq(kept.init) for kept in (top, second, index, box, best, best_box)]
        return m


class LoadedGate(wiring.Component):
    """From `start`, checks two codes a cycle against the box and the ellipsoid from row `box` on.

    Then it holds `finished` until reset.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "settings": In(Settings),
                "start": In(1),
                "box": In(range(BOXES.rows)),
                "codes": Out(reader(MAX_WORDS, 32)),
                "boxes": Out(bank_reader(BOXES)),
                "centres": Out(bank_reader(CENTRES)),
                "axes": Out(bank_reader(AXES)),
                "finished": Out(1),
                "unknown": Out(1),
                "saturated": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        settings, count, started = self.settings, Signal(range(MAX_WORDS + 1)), Signal()
        word, row = Signal(range(MAX_WORDS)), Signal.like(self.box)
        reading, fetched, more = Signal(), Signal(), count < settings.words
        m.d.sync += [started.eq(self.start), reading.eq(started & more), fetched.eq(reading)]
        with m.If(started & more):
            m.d.sync += [count.eq(count + 1), word.eq(count), row.eq(self.box + count)]
        codes = _Codes(read(m, self.codes, word, reading))
        box = _Box(read(m, self.boxes, row, reading))

        outside, misses = Signal(2), Signal(range(MAX_FEATURES + 1))
        m.d.sync += [outside.eq(0), misses.eq(misses + outside[0] + outside[1])]
        with m.If(fetched):
            pairs = zip(codes, box, strict=True)
            m.d.sync += outside.eq(Cat((code < b.low) | (code > b.high) for code, b in pairs))
            tops = (code[RANGE_BITS - 1 :] for code in codes)
            even, odd = (top.any() & ~top.all() for top in tops)
            with m.If(even | (odd & (reading | ~settings.features[0]))):
                m.d.sync += self.saturated.eq(1)

        m.submodules.ellipsoid = ellipsoid = EllipsoidCheck(MAX_AXES, MAX_FEATURES)
        later = (delayed(m, value, WEIGHT_CYCLES, reset=True) for value in (row, reading))
        m.d.comb += [
            ellipsoid.codes.eq(codes),
            ellipsoid.centres.eq(read(m, self.centres, row, reading)),
            ellipsoid.weights.eq(read(m, self.axes, *later)),
            ellipsoid.valid.eq(fetched),
            ellipsoid.end.eq(~reading),
        ]
        done, far = Signal(), Signal()
        with m.If(ellipsoid.done | (started & (settings.words == 0))):
            m.d.sync += [done.eq(1), far.eq(ellipsoid.outside)]
        m.d.comb += self.finished.eq(done | ellipsoid.done)
        m.d.comb += self.unknown.eq(
            (misses > settings.tolerance) | Mux(done, far, ellipsoid.outside)
        )
        return m


class Writer(wiring.Component):
    """From `start`, sends one record; then holds `finished` until reset.

    The last word waits until the kernel is `judged`, since it holds the flags.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "settings": In(Settings),
                "start": In(1),
                "scores": Out(reader(MAX_CLASSES, MAX_SCORE_BITS)),
                "margin": In(MAX_SCORE_BITS),
                "best": In(HEADER["best"]),
                "judged": In(1),
                "flags": In(2),
                "last": In(1),
                "o": Out(Beats),
                "finished": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        index, beat = Signal(range(MAX_CLASSES + 1)), self.o.payload
        tail, in_tail, end = Signal(32), Signal(), Signal()
        moving = self.start & ~end & (~self.o.valid | self.o.ready) & (~in_tail | self.judged)
        score = read(m, self.scores, index, moving)
        with m.If(fires(self.o)):
            m.d.sync += [self.o.valid.eq(0), self.finished.eq(end)]
        with m.If(moving):
            m.d.sync += [self.o.valid.eq(1), index.eq(index + 1), end.eq(in_tail)]
            m.d.sync += in_tail.eq(in_tail | (index >= self.settings.classes))
            header = packed(HEADER, best=self.best, flags=self.flags)
            m.d.sync += tail.eq(Mux(in_tail, header, self.margin))
        m.d.comb += beat.eq(Cat(Mux(in_tail, tail, score), end, end & self.last))
        return m
