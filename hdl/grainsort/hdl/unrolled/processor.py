"""The unrolled core with its gate, between streams of 32-bit words."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring

from grainsort.hdl.ellipsoids import ConstantEllipsoids
from grainsort.hdl.gate import ConstantGate
from grainsort.hdl.records import RecordWriter
from grainsort.hdl.registers import readable
from grainsort.hdl.streams import PROCESSOR, Fifo, Slice, fires
from grainsort.hdl.unrolled.core import DEFAULT_TARGET, Target, UnrolledCore
from grainsort.program import Datapath
from grainsort.program.scaling import CODE_BITS, RANGE_BITS
from grainsort.runtime.registers import Register
from grainsort.spec.records import kernel_words
from grainsort.spec.registers import Core


def _input_of(code: Value, bits: int) -> Value:
    """The twin of `Program.inputs_of`."""
    sign, top = code[-1], code[RANGE_BITS - 1 :]
    limit = Cat((~sign).replicate(bits - 1), sign)
    return Mux(top.all() | ~top.any(), code[RANGE_BITS - bits : RANGE_BITS], limit)


class UnrolledProcessor(wiring.Component):
    """Turns kernels into records as fast as the slower of its two streams allows."""

    def __init__(self, datapath: Datapath, target: Target = DEFAULT_TARGET) -> None:
        self._datapath = datapath
        self.core = UnrolledCore(datapath.program, target)
        super().__init__(PROCESSOR)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        program, digest = self._datapath.program, self._datapath.digest
        m.submodules.stages = ResetInserter(self.soft_reset)(self._stages())
        facts: dict[int, Value | int] = {
            Register.CORE: Core.UNROLLED.value,
            Register.HASH_LOW: Const(digest, 64)[:32],
            Register.HASH_HIGH: digest >> 32,
            Register.FEATURES: program.n_inputs,
            Register.CLASSES: program.n_classes,
        }
        m.d.comb += self.bus.read_data.eq(readable(m, self.bus, facts))
        m.d.comb += self.kernel_words.eq(kernel_words(program.n_inputs))
        return m

    def _stages(self) -> Module:
        m = Module()
        program, ellipsoids = self._datapath.program, self._datapath.gate.ellipsoids
        m.submodules.core = core = self.core
        m.submodules.gate = gate = ConstantGate(self._datapath.gate)
        m.submodules.writer = writer = RecordWriter(program.n_classes, program.bounds[-1].bits)
        # The slice gives the core's enable, which fans out widely, a whole cycle.
        m.submodules.scored = scored = Slice(core.o.payload.shape())
        m.submodules.checked = checked = Fifo(gate.o.payload.shape(), depth=16 if ellipsoids else 8)

        codes = Signal(32 * kernel_words(program.n_inputs), reset_less=True)
        room = ~core.i.valid | core.i.ready
        results = scored.o
        outside: Value = Const(0)
        if ellipsoids:
            m.submodules.ellipsoids = stage = ConstantEllipsoids(
                ellipsoids, scored.o.payload.shape(), wait=core.latency + 2
            )
            wiring.connect(m, scored.o, stage.i)
            m.d.comb += [
                stage.codes.valid.eq(fires(self.i)),
                stage.codes.payload.eq(self.i.payload),
            ]
            room, results, outside = room & stage.codes.ready, stage.o, stage.outside
        m.d.comb += [
            self.i.ready.eq(room & gate.i.ready),
            gate.i.valid.eq(room & self.i.valid),
            gate.i.payload.eq(self.i.payload),
        ]
        with m.If(core.i.ready):
            m.d.sync += core.i.valid.eq(0)
        with m.If(fires(self.i)):
            m.d.sync += codes.eq(Cat(codes[32:], self.i.payload.data))
            m.d.sync += core.i.valid.eq(self.i.payload.end)
        for k, bits in enumerate(program.input_bits.tolist()):
            m.d.comb += core.i.payload[f"x{k}"].eq(_input_of(codes.word_select(k, CODE_BITS), bits))

        wiring.connect(m, core.o, scored.i)
        wiring.connect(m, gate.o, checked.i)
        verdict, result = checked.o.payload, results.payload
        m.d.comb += [
            writer.i.valid.eq(results.valid & checked.o.valid),
            results.ready.eq(fires(writer.i)),
            checked.o.ready.eq(fires(writer.i)),
            writer.i.payload.scores.eq(result.scores),
            writer.i.payload.best.eq(result.best),
            writer.i.payload.flags.eq(
                Cat(verdict.unknown.bit_select(result.best, 1) | outside, verdict.saturated)
            ),
            writer.i.payload.last.eq(verdict.last),
        ]
        wiring.connect(m, writer.o, wiring.flipped(self.o))
        return m
