"""The engine, between streams of 32-bit words."""

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from grainsort.hdl.engine.elements import Elements
from grainsort.hdl.engine.kernels import Kernels
from grainsort.hdl.engine.lanes import Lanes
from grainsort.hdl.engine.sequencer import Sequencer
from grainsort.hdl.engine.store import ModelStore
from grainsort.hdl.engine.verdict import LoadedGate, Ranking, Writer
from grainsort.hdl.staging import delayed
from grainsort.hdl.streams import PROCESSOR, fires
from grainsort.spec.engine.layout import FULL, Size


class EngineProcessor(wiring.Component):
    """Turns kernels into records, with whatever model was loaded through `bus`.

    `healthy` says that a model is armed and that no word of it has failed its parity check.
    Without that, kernels still get records, and every one is flagged unknown.
    """

    def __init__(self, size: Size = FULL) -> None:
        self._size = size
        super().__init__({**PROCESSOR, "healthy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.store = store = ModelStore(self._size)
        wiring.connect(m, wiring.flipped(self.bus), store.bus)
        m.d.comb += [self.kernel_words.eq(store.settings.words), self.healthy.eq(store.healthy)]
        m.submodules.stages = ResetInserter(self.soft_reset)(self._stages(store))
        return m

    def _stages(self, store: ModelStore) -> Module:
        m = Module()
        m.submodules.kernels = kernels = Kernels()
        m.submodules.sequencer = sequencer = Sequencer()
        m.submodules.elements = elements = Elements(self._size)
        m.submodules.lanes = lanes = Lanes()
        m.submodules.ranking = ranking = Ranking()
        gate, writer = LoadedGate(), Writer()
        sent = writer.finished
        m.submodules.gate = ResetInserter(sent)(gate)
        m.submodules.writer = ResetInserter(sent)(writer)
        for ports in (
            (wiring.flipped(self.i), kernels.i),
            (store.settings, *(part.settings for part in (sequencer, ranking, gate, writer))),
            (sequencer.control, elements.control, lanes.control),
            (sequencer.steps, store.steps),
            (elements.codes, kernels.running),
            (elements.biases, store.biases),
            (elements.limits, store.limits),
            (elements.tables, store.tables),
            (lanes.operands, elements.operands),
            *zip(lanes.weights, store.weights, strict=True),
            (gate.codes, kernels.judged),
            (gate.boxes, store.boxes),
            (gate.centres, store.centres),
            (gate.axes, store.axes),
            (writer.scores, ranking.scores),
            (writer.o, wiring.flipped(self.o)),
        ):
            wiring.connect(m, *ports)

        all_scored, judging = delayed(m, sequencer.finished, reset=True), Signal()
        m.d.sync += judging.eq((judging | all_scored) & ~sent)
        m.d.sync += [ranking.finished.eq(all_scored), writer.start.eq(judging & ~sent)]
        m.d.comb += [a.eq(b) for a, b in zip(elements.sums, lanes.sums, strict=True)]
        m.d.comb += [
            kernels.healthy.eq(store.healthy),
            kernels.read.eq(sequencer.read),
            kernels.sent.eq(sent),
            sequencer.arriving.eq(fires(self.i)),
            sequencer.whole.eq(kernels.whole),
            sequencer.following.eq(kernels.following),
            sequencer.sent.eq(sent),
            ranking.score.eq(elements.score),
            ranking.scored.eq(elements.scored),
            gate.start.eq(judging),
            gate.box.eq(ranking.box),
            writer.judged.eq(gate.finished),
            writer.margin.eq(ranking.margin),
            writer.best.eq(ranking.best),
            writer.flags.eq(Cat(gate.unknown | kernels.doubtful, gate.saturated)),
            writer.last.eq(kernels.last),
        ]
        return m
