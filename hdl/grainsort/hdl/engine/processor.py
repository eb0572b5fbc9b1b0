"""The engine, between streams of 32-bit words."""

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from grainsort.hdl.engine.elements import Elements
from grainsort.hdl.engine.lanes import Lanes
from grainsort.hdl.engine.sequencer import Sequencer
from grainsort.hdl.engine.store import ModelStore
from grainsort.hdl.engine.verdict import LoadedGate, Ranking, Writer
from grainsort.hdl.streams import PROCESSOR, fires
from grainsort.spec.engine.layout import FULL, Size


class EngineProcessor(wiring.Component):
    """Turns kernels into records, one at a time, with whatever model was loaded through `bus`.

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
        sent = Signal()
        m.submodules.stages = ResetInserter(self.soft_reset | sent)(self._stages(store, sent))
        return m

    def _stages(self, store: ModelStore, sent: Signal) -> Module:
        """All that belongs to one kernel. It is reset once the record is `sent`."""
        m = Module()
        m.submodules.sequencer = sequencer = Sequencer()
        m.submodules.elements = elements = Elements(self._size)
        m.submodules.lanes = lanes = Lanes()
        m.submodules.ranking = ranking = Ranking()
        m.submodules.gate = gate = LoadedGate()
        m.submodules.writer = writer = Writer()
        for ports in (
            (wiring.flipped(self.i), sequencer.i),
            (store.settings, *(part.settings for part in (sequencer, ranking, gate, writer))),
            (sequencer.control, elements.control, lanes.control),
            (sequencer.steps, store.steps),
            (elements.codes, sequencer.codes[0]),
            (elements.biases, store.biases),
            (elements.limits, store.limits),
            (elements.tables, store.tables),
            (lanes.operands, elements.operands),
            *zip(lanes.weights, store.weights, strict=True),
            (gate.codes, sequencer.codes[1]),
            (gate.boxes, store.boxes),
            (gate.centres, store.centres),
            (gate.axes, store.axes),
            (writer.scores, ranking.scores),
            (writer.o, wiring.flipped(self.o)),
        ):
            wiring.connect(m, *ports)

        # A kernel is in doubt if the model was not sound at any time since its first word.
        begun, doubtful = Signal(), Signal()
        m.d.sync += begun.eq(begun | fires(self.i))
        m.d.sync += doubtful.eq((begun & doubtful) | ~store.healthy)
        m.d.sync += writer.start.eq(sequencer.finished)
        m.d.comb += [a.eq(b) for a, b in zip(elements.sums, lanes.sums, strict=True)]
        m.d.comb += [
            ranking.score.eq(elements.score),
            ranking.scored.eq(elements.scored),
            gate.start.eq(sequencer.finished),
            gate.box.eq(ranking.box),
            writer.judged.eq(gate.finished),
            writer.margin.eq(ranking.margin),
            writer.best.eq(ranking.best),
            writer.flags.eq(Cat(gate.unknown | doubtful, gate.saturated)),
            writer.last.eq(sequencer.last),
            sent.eq(writer.finished),
        ]
        return m
