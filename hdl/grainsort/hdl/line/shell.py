"""The whole line behind its AXI ports and pins."""

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.camera.port import CameraPort, camera_pins
from grainsort.hdl.line.guard import BarGuard, PinGuard
from grainsort.hdl.line.packets import Packets
from grainsort.hdl.line.pulses import BarPulses, PinPulses
from grainsort.hdl.line.sorter import Sorter
from grainsort.hdl.line.timeline import Timeline
from grainsort.hdl.registers import RegisterFile, flag_word, has_flag
from grainsort.hdl.shell import BaseShell
from grainsort.hdl.staging import delayed
from grainsort.spec.line import bar
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.registers import LINE_IDENTITY, LINE_VERSION, Command, Fault, Mode, Status
from grainsort.spec.line.registers import LineRegister as Line


class LineShell(BaseShell):
    """Pixels in; records and valve pulses out. `verdict` pulses as each object is judged.

    A soft reset disarms, empties the streams and clears the counters; settings stay.
    """

    identity, version = LINE_IDENTITY, LINE_VERSION

    def __init__(self, processor: wiring.Component, build: LineBuild) -> None:
        self._build, self._sorter = build, Sorter(build)
        self._packets, self._timeline = Packets(), Timeline()
        self._pulses = (BarPulses if build.bar else PinPulses)(build.valves)
        self._guard = (BarGuard if build.bar else PinGuard)(build.valves)
        valves = dict.fromkeys(bar.PINS, Out(1)) if build.bar else {"valves": Out(build.valves)}
        pins = {"trigger": In(1), **valves, "healthy": Out(1), "verdict": Out(1)}
        super().__init__(processor, pins=pins | (camera_pins(build.camera) if build.camera else {}))

    def add_stages(self, m: Module, registers: RegisterFile) -> None:
        self._connect(m, registers.store(Line.MODE))
        camera, pixels = None, self._sorter.port
        if self._build.camera:
            camera = CameraPort(m, registers, self, pixels, self._build.camera)
        else:
            wiring.connect(m, wiring.flipped(self.s_axis), pixels.video)
        self._connect_valves(m, camera)
        self._connect_writes(m, registers)
        self._connect_reads(m, registers, camera)

    def _connect(self, m: Module, mode: Signal) -> None:
        m.submodules.sorter = sorter = self._sorter
        m.submodules.timeline = timeline = self._timeline
        m.submodules.packets = packets = self._packets
        judge, trigger = sorter.judge, Signal()
        m.submodules.trigger = FFSynchronizer(self.trigger, trigger)
        wiring.connect(m, sorter.to_core, self.processor.i)
        wiring.connect(m, self.processor.o, sorter.from_core)
        wiring.connect(m, judge.o, packets.i)
        wiring.connect(m, packets.m_axis, wiring.flipped(self.m_axis))
        rises = trigger & ~delayed(m, trigger)
        m.d.sync += timeline.line_starts.eq(
            Mux(has_flag(mode, Mode.TRIGGER), rises, sorter.port.line_starts)
        )
        m.d.comb += [
            sorter.light.tracking.eq(has_flag(mode, Mode.TRACK_LIGHT)),
            sorter.correction.flat_field.eq(has_flag(mode, Mode.FLAT_FIELD)),
            sorter.spots.enabled.eq(has_flag(mode, Mode.SPOTS)),
            judge.good_only.eq(has_flag(mode, Mode.GOOD_ONLY)),
            timeline.place.eq(judge.place.payload),
            timeline.book.eq(judge.book),
            judge.booked.eq(timeline.booked),
            judge.too_late.eq(timeline.too_late),
            judge.room.eq(packets.room),
            self.verdict.eq(judge.decided),
        ]

    def _connect_valves(self, m: Module, camera: CameraPort | None) -> None:
        m.submodules.pulses = pulses = self._pulses
        m.submodules.guard = guard = self._guard
        wiring.connect(m, self._timeline.shots, pulses.shots)
        m.d.comb += [pulses.time.eq(self._timeline.time), guard.wanted.eq(pulses.wanted)]
        m.d.comb += self.healthy.eq(guard.healthy)
        frame_ends = guard.frame_ends if self._build.bar else None
        if self._build.bar:
            m.d.comb += [pulses.valve.eq(guard.valve), pulses.takes.eq(guard.takes)]
            m.d.comb += self._timeline.steps.eq(frame_ends)
            m.d.comb += [getattr(self, pin).eq(getattr(guard, pin)) for pin in bar.PINS]
        else:
            m.d.comb += [self._timeline.steps.eq(1), self.valves.eq(guard.valves)]
        if camera:
            m.d.comb += self._timeline.steps.eq(camera.steps(frame_ends))
            m.d.comb += guard.wanted.eq(Mux(camera.is_stopped, 0, pulses.wanted))

    def _connect_writes(self, m: Module, registers: RegisterFile) -> None:
        sorter, timeline, guard = self._sorter, self._timeline, self._guard
        registers.store(Line.WIDTH, sorter.port.width)
        registers.store(Line.LINE_PERIOD, sorter.port.period)
        registers.store(Line.COLUMNS, sorter.colours.columns, sorter.inputs.columns)
        registers.store(Line.LEVEL_SHIFT, sorter.colours.shift)
        weights = Line.WEIGHT_ACROSS, Line.WEIGHT_ALONG, Line.WEIGHT_MIXED
        for register, weight in zip(weights, sorter.shape.weights, strict=True):
            registers.store(register, weight)
        registers.store(Line.LEAST_KERNEL, sorter.inputs.least)
        registers.store(Line.RARITY_GRID, sorter.spots.grid)
        registers.store(Line.MOST_SPOTS, sorter.inputs.most_spots)
        registers.store(Line.LEAST_SCORE, sorter.judge.least_score)
        registers.store(Line.LIGHT_INPUT, sorter.light.input)
        registers.store(Line.REJECT_BAND, sorter.rate.band)
        registers.store(Line.SMALLEST, sorter.queue.smallest)
        registers.store(Line.LARGEST, sorter.inputs.largest)
        registers.store(Line.LONGEST, sorter.inputs.longest)
        registers.store(Line.INPUTS, sorter.inputs.inputs)
        registers.store(Line.INPUT_OFFSET, sorter.inputs.offset)
        registers.store(Line.REJECT, sorter.judge.reject)
        registers.store(Line.POLICY, sorter.judge.policy)
        registers.store(Line.CONFIDENCE, sorter.judge.confidence)
        registers.store(Line.TICK, timeline.tick)
        registers.store(Line.DELAY, timeline.delay)
        registers.store(Line.CLUMP_INSET, timeline.inset)
        registers.store(Line.PULSE, self._pulses.pulse)
        registers.store(Line.MAX_OPEN, guard.max_open)
        registers.fill(Line.FLAT_FIELD, sorter.correction.corrections)
        registers.fill(Line.COLOUR, sorter.colours.rows)
        registers.fill(Line.SEAMS, sorter.parting.seams)
        registers.fill(Line.PATTERNS, sorter.parting.patterns)
        registers.fill(Line.RARITY, sorter.spots.cells)
        registers.fill(Line.LIGHT_TARGET, sorter.light.targets)
        registers.fill(Line.INPUT, sorter.inputs.scales)
        registers.fill(Line.INPUT_FEATURE, sorter.inputs.features)
        registers.fill(Line.VALVE_SPAN, self._pulses.spans)
        word, commanded = registers.word, registers.strobe(Line.COMMAND)
        m.d.comb += [guard.patience.eq(word), guard.beat.eq(registers.strobe(Line.HEARTBEAT))]
        for strobe, command in (
            (guard.arm, Command.ARM),
            (guard.disarm, Command.DISARM),
            (sorter.port.flush, Command.FLUSH),
            (self._packets.close, Command.CLOSE_PACKET),
        ):
            m.d.sync += strobe.eq(commanded & has_flag(word, command))

    def _connect_reads(self, m: Module, registers: RegisterFile, camera: CameraPort | None) -> None:
        sorter, guard, judge = self._sorter, self._guard, self._sorter.judge
        faults = {
            Fault.DROPPED: sorter.queue.dropped,
            Fault.LATE: judge.late,
            Fault.UNREPORTED: judge.unreported,
            Fault.SHORT_LINE: sorter.port.short_line,
            Fault.BLOCKED: sorter.labeller.blocked,
            Fault.REJECT_RATE: sorter.rate.outside,
            Fault.LIGHT: sorter.light.at_limit,
            Fault.MODEL: ~getattr(self.processor, "healthy", Const(1)),  # only the engine has it
        }
        m.d.sync += guard.trouble.eq(flag_word(faults | (camera.faults if camera else {})))
        status = {
            Status.READY: self._timeline.time.ready,
            Status.ARMED: guard.armed,
            Status.HEALTHY: guard.healthy,
            Status.BUSY: sorter.busy,
        }
        registers.show({Line.STATUS: flag_word(status), Line.FAULTS: guard.faults})
        registers.show({Line.LIGHT_GAIN: sorter.light.gain, Line.MAX_WIDTH: self._build.width})
        registers.show({Line.VALVES: self._build.valves, Line.BAR: self._build.bar})
        if filters := self._build.filters:  # else it reads as 0
            registers.show({Line.FILTERS: filters.digest})
        registers.count(
            {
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
        )
