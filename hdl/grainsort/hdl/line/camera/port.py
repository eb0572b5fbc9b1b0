"""The parts of the camera port, joined to its pins and registers."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiStream
from grainsort.hdl.line.camera.capture import Capture
from grainsort.hdl.line.camera.encoder import Pacer, Quadrature
from grainsort.hdl.line.camera.lines import CameraLines
from grainsort.hdl.line.camera.receiver import CameraPixel, Receiver
from grainsort.hdl.line.port import PixelPort
from grainsort.hdl.registers import RegisterFile, has_flag
from grainsort.hdl.staging import delayed
from grainsort.hdl.streams import Slice
from grainsort.spec.line import camera
from grainsort.spec.line.camera import CameraMode, PixelFormat
from grainsort.spec.line.camera import CameraRegister as Camera
from grainsort.spec.line.registers import MIN_TICK, Fault


def camera_pins(pixel_format: PixelFormat) -> dict[str, wiring.Member]:
    """What the port adds to the top module."""
    inputs = camera.CLOCK_PIN, "camera_line_valid", "camera_frame_valid", "encoder_a", "encoder_b"
    return {
        **dict.fromkeys(inputs, In(1)),
        "camera_data": In(camera.DATA_PINS[pixel_format]),
        "line_trigger": Out(1),
        camera.CAPTURE_PORT: Out(AxiStream),
    }


class CameraPort:
    """Builds the port in `m`. `shell` has `camera_pins`, and `s_axis`.

    While the port is off, `pixels` takes `s_axis`, and the port reports no `faults`. While the belt
    `is_stopped`, so is the timeline, and the valves must be shut.
    """

    def __init__(
        self,
        m: Module,
        registers: RegisterFile,
        shell: wiring.Component,
        pixels: PixelPort,
        pixel_format: PixelFormat,
    ) -> None:
        self._m, self._registers, self._shell = m, registers, shell
        self._mode = registers.store(Camera.CAMERA_MODE)
        self._patience = registers.store(Camera.PATIENCE)
        self._is_on = has_flag(self._mode, CameraMode.ON)
        self.faults: dict[Fault, Value] = {}
        self.is_stopped = Signal()
        registers.show({Camera.CAMERA_FORMAT: camera.FORMAT_CODES[pixel_format]})
        self._receive(pixels, pixel_format)
        self._capture(pixels)
        self._pace()

    def steps(self, frame_ends: Value | None) -> Value:
        """The timeline's steps: by the encoder if it is on, and on a bar only between frames."""
        m, pacer = self._m, self._pacer
        if frame_ends is None:
            phase = Signal(range(MIN_TICK))
            m.d.sync += [phase.eq(phase + 1), pacer.slot.eq(phase == 0)]
        else:
            m.d.comb += pacer.slot.eq(frame_ends)
        return pacer.steps | (~pacer.by_encoder & (1 if frame_ends is None else frame_ends))

    def _receive(self, pixels: PixelPort, pixel_format: PixelFormat) -> None:
        m, shell, registers, is_on = self._m, self._shell, self._registers, self._is_on
        m.submodules.receiver = receiver = Receiver(pixel_format)
        m.submodules.received = received = Slice(CameraPixel)
        m.submodules.camera_lines = lines = CameraLines()
        for name in ("pclk", "line_valid", "frame_valid", "data"):
            m.d.comb += getattr(receiver, name).eq(getattr(shell, f"camera_{name}"))
        wiring.connect(m, receiver.o, received.i)
        wiring.connect(m, received.o, lines.i)
        lost = _silent(m, receiver.clock_runs, camera.LOST_CLOCK_CYCLES)
        m.d.comb += [lines.mode.eq(self._mode), lines.width.eq(pixels.width)]
        m.d.comb += lines.clock_lost.eq(lost)

        own, dma, video = lines.video, shell.s_axis, pixels.video
        m.d.comb += [
            video.tvalid.eq(own.tvalid | (dma.tvalid & ~is_on)),
            video.tdata.eq(Mux(own.tvalid, own.tdata, dma.tdata)),
            video.tlast.eq(Mux(own.tvalid, own.tlast, dma.tlast)),
            own.tready.eq(video.tready),
            dma.tready.eq(video.tready & ~is_on),
        ]
        self.faults[Fault.LOST_CLOCK] = missed = lost & is_on
        self.faults[Fault.OVERRUN] = lines.overrun
        self.faults[Fault.NO_LINES] = _silent(m, lines.line_starts | ~is_on, self._patience)
        registers.show({Camera.CAMERA_CLOCK: ~lost, Camera.CAMERA_WIDTH: lines.seen_width})
        registers.show({Camera.CAMERA_PERIOD: lines.seen_period})
        registers.count(
            {Camera.LOST_CLOCKS: missed & ~delayed(m, missed), Camera.OVERRUNS: lines.overrun}
        )

    def _capture(self, pixels: PixelPort) -> None:
        m = self._m
        m.submodules.capture = capture = Capture()
        m.d.comb += [capture.i.eq(pixels.o), capture.line_starts.eq(pixels.line_starts)]
        self._registers.fill(Camera.CAPTURE, capture.request)
        wiring.connect(m, capture.m_axis, wiring.flipped(getattr(self._shell, camera.CAPTURE_PORT)))

    def _pace(self) -> None:
        m, shell, registers = self._m, self._shell, self._registers
        m.submodules.encoder = encoder = Quadrature()
        m.submodules.pacer = self._pacer = pacer = Pacer()
        m.d.comb += [encoder.a.eq(shell.encoder_a), encoder.b.eq(shell.encoder_b)]
        m.d.comb += [pacer.counts.eq(encoder.counts), shell.line_trigger.eq(pacer.trigger)]
        m.d.comb += pacer.by_encoder.eq(has_flag(self._mode, CameraMode.ENCODER))
        m.d.comb += self.is_stopped.eq(
            _silent(m, encoder.counts | ~pacer.by_encoder, self._patience)
        )
        self.faults[Fault.ENCODER] = self.is_stopped | pacer.too_fast
        registers.store(Camera.TRIGGER_RATE, pacer.trigger_rate)
        registers.store(Camera.TICK_RATE, pacer.tick_rate)
        registers.count({Camera.ENCODER_COUNTS: encoder.counts})


def _silent(m: Module, event: Value, cycles: Value | int) -> Value:
    """High from about so many cycles after the latest `event` until the next one."""
    left = Signal(len(Value.cast(cycles)) + 1, name="patience")
    happened = Signal(init=1)
    m.d.sync += happened.eq(event)
    with m.If(happened):
        m.d.sync += left.eq(cycles)
    with m.Elif(~left[-1]):
        m.d.sync += left.eq(left - 1)
    return left[-1]
