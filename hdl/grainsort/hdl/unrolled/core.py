# amaranth: UnusedElaboratable=no
"""The bare unrolled core."""

from dataclasses import dataclass

from amaranth import Cat, EnableInserter, Module, Signal, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from typing_extensions import assert_never

from grainsort.hdl.unrolled import arithmetic
from grainsort.hdl.unrolled.dense import dense
from grainsort.hdl.unrolled.pipeline import Pipeline
from grainsort.hdl.unrolled.ranking import largest
from grainsort.hdl.unrolled.tables import entries_of, flat_ends, look_up, sum_tables
from grainsort.hdl.unrolled.word import Word, flip
from grainsort.program import Dense, Lookup, Maximum, Narrow, Product, Program
from grainsort.program.cost import adds_small_tables
from grainsort.spec.registers import CLOCK_MHZ


@dataclass(frozen=True)
class Target:
    """The clock that places the pipeline's registers, and how many DSPs the weights may take."""

    clock_mhz: float = CLOCK_MHZ
    dsps: int = 0

    def __post_init__(self) -> None:
        if not self.clock_mhz > 0 or self.dsps < 0:
            raise ValueError(f"{self} needs a positive clock and no fewer than 0 DSPs")


DEFAULT_TARGET = Target()


class UnrolledCore(wiring.Component):
    """Evaluates `program` on one kernel a clock, `latency` cycles from `i` to `o`.

    `i` carries the signed inputs `x0`, `x1`, ...; `o` carries `best` and `scores`. While `o` is
    stalled the whole pipeline holds, so `i.ready` follows `o.ready` within the cycle.
    """

    def __init__(self, program: Program, target: Target = DEFAULT_TARGET) -> None:
        widths = program.input_bits.tolist()
        inputs = data.StructLayout({f"x{k}": signed(bits) for k, bits in enumerate(widths)})
        outputs = data.StructLayout(
            {
                "best": unsigned((program.n_classes - 1).bit_length()),
                "scores": data.ArrayLayout(signed(program.bounds[-1].bits), program.n_classes),
            }
        )
        super().__init__({"i": In(stream.Signature(inputs)), "o": Out(stream.Signature(outputs))})
        # Built here, not in `elaborate`, because the latency is part of the interface.
        self._logic = Module()
        self.latency = self._build(Pipeline(self._logic, target.clock_mhz, target.dsps), program)

    def _build(self, pipe: Pipeline, program: Program) -> int:
        words = []
        pipe.begin("inputs")
        for k, (low, high) in enumerate(program.bounds[0]):
            held = Signal(len(self.i.payload[f"x{k}"]), name=f"stage1_x{k}", reset_less=True)
            with pipe.m.If(self.i.valid):  # no toggling between kernels: less power, faster sims
                pipe.m.d.sync += held.eq(self.i.payload[f"x{k}"])
            words.append(Word(flip(held, -low), low, high, offset=low, stage=1))
        for step, name in enumerate(program.step_names):
            if not adds_small_tables(program, step):  # the lookup before it has done that
                pipe.begin(name)
                words = _lower(pipe, program, step, words)
        pipe.begin("scores")
        scores = [arithmetic.plain(pipe, word) for word in pipe.each(words)]
        pipe.begin("ranking")
        _, best = largest(pipe, scores)
        latency = 1 + max(word.stage for word in [best, *scores])
        pipe.begin("outputs")
        ports = [self.o.payload.best, *self.o.payload.scores]
        for port, word in zip(ports, [best, *scores], strict=True):
            pipe.m.d.comb += port.eq(arithmetic.signed(pipe.at(word, latency)))
        return latency

    def elaborate(self, platform: object) -> Module:
        m = Module()
        advance = Signal()
        m.d.comb += self.i.ready.eq(advance)
        m.submodules.logic = EnableInserter(advance)(self._logic)
        occupied = Signal(self.latency)
        with m.If(advance):
            m.d.sync += occupied.eq(Cat(self.i.valid, occupied))
        m.d.comb += [self.o.valid.eq(occupied[-1]), advance.eq(~self.o.valid | self.o.ready)]
        return m


def _lower(pipe: Pipeline, program: Program, step: int, x: list[Word]) -> list[Word]:
    operation, bounds = program.operations[step], program.bounds[step + 1]
    following = next(iter(program.operations[step + 1 :]), None)
    match operation:
        case Dense():
            return dense(pipe, x, operation)
        case Narrow(shifts, low, high):
            words = []
            for k, word in enumerate(pipe.each(x)):
                loose = flat_ends(following, k, *bounds[k]) if isinstance(following, Lookup) else 0
                words.append(arithmetic.narrow(pipe, word, int(shifts[k]), low, high, loose))
            return words
        case Lookup() if isinstance(following, Dense) and adds_small_tables(program, step + 1):
            return sum_tables(pipe, x, operation, following)
        case Lookup(sources=sources):
            indices = enumerate(x[source] for source in pipe.each(sources))
            return [look_up(pipe, index, entries_of(operation, k, index)) for k, index in indices]
        case Product(left, right):
            factors = pipe.each(zip(left.tolist(), right.tolist(), bounds, strict=True))
            return [arithmetic.multiply(pipe, x[a], x[b], *ends) for a, b, ends in factors]
        case Maximum():
            return [largest(pipe, x[run])[0] for run in pipe.each(operation.runs)]
    assert_never(operation)
