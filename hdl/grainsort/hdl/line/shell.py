"""The whole line behind its AXI ports and pins."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiLite, AxiLiteSlave, AxiStream
from grainsort.hdl.beats import readable
from grainsort.hdl.line.guard import Guard
from grainsort.hdl.line.packets import Packets
from grainsort.hdl.line.sorter import Sorter
from grainsort.hdl.line.staging import delayed
from grainsort.hdl.line.timeline import Timeline
from grainsort.runtime.registers import Register
from grainsort.spec.line.registers import LINE_IDENTITY, MAX_VALVES, VALVES, Command, Mode
from grainsort.spec.line.registers import LineRegister as Line
from grainsort.spec.registers import VERSION


class LineShell(wiring.Component):
    """Pixels on `s_axis`, records on `m_axis`, registers on `s_axi`.

    `processor` has the ports of `beats.PROCESSOR`. `verdict` pulses as each object is judged.
    A soft reset disarms, empties the streams and clears the counters; settings stay.
    """

    def __init__(self, processor: wiring.Component, valves: int = VALVES) -> None:
        if not 1 <= valves <= MAX_VALVES:
            raise ValueError(f"a line has 1 to {MAX_VALVES} valves, not {valves}")
        self.processor = processor
        self._sorter, self._packets = Sorter(), Packets()
        self._timeline, self._guard = Timeline(valves), Guard(valves)
        streams = {"s_axi": In(AxiLite), "s_axis": In(AxiStream), "m_axis": Out(AxiStream)}
        pins = {"trigger": In(1), "valves": Out(valves), "healthy": Out(1), "verdict": Out(1)}
        super().__init__(streams | pins)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.slave = slave = AxiLiteSlave()
        m.submodules.processor = processor = self.processor
        wiring.connect(m, wiring.flipped(self.s_axi), slave.axi)
        bus = slave.bus
        for name in ("address", "write", "write_data", "read"):
            m.d.comb += getattr(processor.bus, name).eq(getattr(bus, name))
        word = delayed(m, bus.write_data)
        writes = {
            register: delayed(m, bus.write & (bus.address == int(register)), reset=True)
            for register in (Register.CONTROL, Register.SCRATCH, *Line)
            if register.access != "read"
        }
        soft_reset = delayed(m, writes[Register.CONTROL] & word[0], reset=True)
        m.d.comb += processor.soft_reset.eq(soft_reset)

        mode = Signal(len(Mode))
        values = {Register.SCRATCH: Signal(32), Line.MODE: mode, **self._settings()}
        for register, setting in values.items():
            with m.If(writes[register]):
                m.d.sync += setting.eq(word)
        running = Module()
        m.submodules.running = ResetInserter(soft_reset)(running)
        self._connect(running, mode)
        self._obey(running, writes, word)
        values |= self._observe(running)
        values |= {Register.IDENTITY: LINE_IDENTITY, Register.VERSION: VERSION}
        m.d.comb += bus.read_data.eq(readable(m, bus, values) | processor.bus.read_data)
        return m

    def _settings(self) -> dict[int, Signal]:
        sorter, timeline = self._sorter, self._timeline
        return {
            Line.WIDTH: sorter.port.width,
            Line.LINE_PERIOD: sorter.port.period,
            Line.THRESHOLD: sorter.threshold.level,
            Line.SMALLEST: sorter.queue.smallest,
            Line.LARGEST: sorter.inputs.largest,
            Line.LONGEST: sorter.inputs.longest,
            Line.INPUTS: sorter.inputs.inputs,
            Line.INPUT_OFFSET: sorter.inputs.offset,
            Line.REJECT: sorter.judge.reject,
            Line.POLICY: sorter.judge.policy,
            Line.CONFIDENCE: sorter.judge.confidence,
            Line.TICK: timeline.tick,
            Line.DELAY: timeline.delay,
            Line.PULSE: timeline.pulse,
            Line.MAX_OPEN: self._guard.max_open,
        }

    def _connect(self, m: Module, mode: Signal) -> None:
        m.submodules.sorter = sorter = self._sorter
        m.submodules.timeline = timeline = self._timeline
        m.submodules.guard = guard = self._guard
        m.submodules.packets = packets = self._packets
        judge, trigger = sorter.judge, Signal()
        m.submodules.trigger = FFSynchronizer(self.trigger, trigger)
        wiring.connect(m, wiring.flipped(self.s_axis), sorter.port.video)
        wiring.connect(m, sorter.to_core, self.processor.i)
        wiring.connect(m, self.processor.o, sorter.from_core)
        wiring.connect(m, judge.o, packets.i)
        wiring.connect(m, packets.m_axis, wiring.flipped(self.m_axis))
        rises = trigger & ~delayed(m, trigger)
        m.d.sync += timeline.line_starts.eq(
            Mux(_has(mode, Mode.TRIGGER), rises, sorter.port.line_starts)
        )
        m.d.comb += [
            sorter.threshold.dark_objects.eq(_has(mode, Mode.DARK_OBJECTS)),
            sorter.threshold.flat_field.eq(_has(mode, Mode.FLAT_FIELD)),
            timeline.place.eq(judge.place.payload),
            timeline.book.eq(judge.book),
            judge.booked.eq(timeline.booked),
            judge.too_late.eq(timeline.too_late),
            judge.room.eq(packets.room),
            guard.wanted.eq(timeline.wanted),
            self.valves.eq(guard.valves),
            self.healthy.eq(guard.healthy),
            self.verdict.eq(judge.decided),
        ]

    def _obey(self, m: Module, writes: dict[int, Value], word: Value) -> None:
        sorter, guard = self._sorter, self._guard
        for target, strobe, register in (
            (sorter.threshold.entry, sorter.threshold.write_entry, Line.FLAT_FIELD),
            (sorter.inputs.entry, sorter.inputs.write_entry, Line.INPUT),
            (self._timeline.span, self._timeline.write_span, Line.VALVE_SPAN),
            (guard.patience, guard.beat, Line.HEARTBEAT),
        ):
            m.d.comb += [target.eq(word), strobe.eq(writes[register])]
        for strobe, command in (
            (guard.arm, Command.ARM),
            (guard.disarm, Command.DISARM),
            (sorter.port.flush, Command.FLUSH),
            (self._packets.close, Command.CLOSE_PACKET),
        ):
            m.d.sync += strobe.eq(writes[Line.COMMAND] & _has(word, command))

    def _observe(self, m: Module) -> dict[int, Value | int]:
        sorter, guard, judge = self._sorter, self._guard, self._sorter.judge
        losses = sorter.queue.dropped, judge.late, judge.unreported, sorter.port.short_line
        sound = getattr(self.processor, "healthy", Const(1))  # only the engine can lose its model
        m.d.sync += guard.trouble.eq(Cat(*losses, sorter.labeller.blocked, ~sound))
        events = {
            Line.LINES: sorter.port.line_starts,
            Line.SPECKS: sorter.queue.speck,
            Line.DROPPED: sorter.queue.dropped,
            Line.JUDGED: judge.decided,
            Line.EJECTED: judge.ejected,
            Line.LATE: judge.late,
            Line.UNREPORTED: judge.unreported,
            Line.SHORT_LINES: sorter.port.short_line,
            Line.CAPPED: guard.capped,
        }
        values: dict[int, Value | int] = {
            Line.STATUS: Cat(self._timeline.ready, guard.armed, guard.healthy, sorter.busy),
            Line.FAULTS: guard.faults,
            Line.VALVES: len(self.valves),
        }
        for register, event in events.items():
            values[register] = count = Signal(32, name=register.name.lower())
            m.d.sync += count.eq(count + event)
        return values


def _has(word: Value, flag: int) -> Value:
    return (word & int(flag)).any()
