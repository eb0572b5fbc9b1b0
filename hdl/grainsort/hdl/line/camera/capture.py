"""Sends the host a run of lines, for references, training pictures and the live view."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiStream, drive_axis
from grainsort.hdl.line.port import Column, following
from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import delayed
from grainsort.hdl.streams import Beat, Fifo, Slice
from grainsort.spec.line.camera import CameraRegister as Camera

_BUFFERED_WORDS = 512
_MARGIN = 8


class Capture(wiring.Component):
    """A packet for each `request`: a word a pixel, with red lowest, then the first line's number.

    It only watches `i`. If the host's memory falls behind, the packet ends early, perhaps in the
    middle of a line. Make the next request after the packet has arrived.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(Column),
                "line_starts": In(1),  # with a line's first column
                "request": In(entry_of(Camera.CAPTURE)),
                "m_axis": Out(AxiStream),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.fifo = fifo = Fifo(Beat, _BUFFERED_WORDS + 1, always_ready=True)
        m.submodules.outlet = outlet = Slice(Beat)
        wiring.connect(m, fifo.o, outlet.i)
        drive_axis(m, outlet.o, self.m_axis)

        column, word = following(m, self.i, 1), fifo.i.payload
        line, first_line, left = Signal(32), Signal(32), Signal(Camera.CAPTURE.bits)
        is_full = delayed(m, fifo.level >= _BUFFERED_WORDS - _MARGIN)
        is_over = delayed(m, left == 0) | is_full
        m.d.sync += [line.eq(line + self.line_starts), fifo.i.valid.eq(0), word.last.eq(0)]
        m.d.sync += word.data.eq(Mux(column.blank, 0, column.rgb.as_value()))
        with m.FSM():
            with m.State("idle"):
                with m.If(delayed(m, self.request.write & self.request.entry.value.any(), 2)):
                    m.next = "waiting"
            with m.State("waiting"):
                m.d.sync += first_line.eq(line)
                with m.If(self.line_starts | is_over):
                    m.next = "copying"
            with m.State("copying"):
                with m.If(is_over):
                    m.d.sync += [word.data.eq(first_line), word.last.eq(1), fifo.i.valid.eq(1)]
                    m.next = "idle"
                with m.Elif(column.valid & ~column.void):
                    m.d.sync += [fifo.i.valid.eq(~column.ends), left.eq(left - column.ends)]
        with m.If(self.request.write):
            m.d.sync += left.eq(self.request.entry.value)
        return m
