"""The camera port alone, with a sensor and a belt, in Amaranth's simulator."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from grainsort.hdl.axi import AxiStream
from grainsort.hdl.line.camera.port import CameraPort, camera_pins
from grainsort.hdl.line.port import Column, PixelPort
from grainsort.hdl.registers import READ_CYCLES, RegisterBus, RegisterFile, flag_word
from grainsort.sim.sensor import pin_words
from grainsort.spec.line.registers import Fault, LineRegister

CYCLE = 1e-8


class PortAlone(wiring.Component):
    """`faults` keeps every fault that there has been."""

    def __init__(self, pixel_format):
        self.pixel_format = pixel_format
        outputs = {"o": Out(Column), "faults": Out(LineRegister.FAULTS.bits), "steps": Out(1)}
        inputs = {"bus": In(RegisterBus), "s_axis": In(AxiStream)}
        super().__init__(camera_pins(pixel_format) | inputs | outputs)

    def elaborate(self, platform):
        m = Module()
        m.submodules.pixels = pixels = PixelPort()
        registers = RegisterFile(m, m, self.bus)
        registers.store(LineRegister.WIDTH, pixels.width)
        port = CameraPort(m, registers, self, pixels, self.pixel_format)
        faults = flag_word({**port.faults, Fault.SHORT_LINE: pixels.short_line})
        m.d.sync += [self.faults.eq(self.faults | faults), self.steps.eq(port.steps(None))]
        m.d.comb += self.o.eq(pixels.o)
        registers.answer_reads()
        return m


class PortBench:
    """Runs `test(bench)`. `lines` are those that reach the sorter; a filled column is None."""

    def __init__(self, test, pixel_format="rgb24", mhz=85.0):
        self.dut, self.mhz, self.lines = PortAlone(pixel_format), mhz, [[]]
        self.captured, self.steps, self.triggers = [[]], 0, 0

        async def run(ctx):
            self.ctx = ctx
            ctx.set(self.dut.camera_frame_valid, 1)
            ctx.set(self.dut.m_axis_capture.tready, 1)
            await self.blank(16)
            await test(self)

        simulator = Simulator(self.dut)
        simulator.add_clock(CYCLE)
        simulator.add_testbench(run)
        simulator.add_process(self._watch)
        simulator.add_process(self._clock)
        simulator.run()
        self.lines.pop()
        self.captured.pop()

    async def _clock(self, ctx):
        """It stops while `mhz` is 0."""
        while True:
            for level in 1, 0:
                await ctx.delay(0.5e-6 / (self.mhz or 100))
                ctx.set(self.dut.camera_pclk, level and self.mhz > 0)

    async def _watch(self, ctx):
        dut, port, was_high = self.dut, self.dut.m_axis_capture, 0
        watched = dut.o, port.tvalid & port.tready, port.tdata, port.tlast, dut.steps
        async for *_, o, sent, word, last, step, high in ctx.tick().sample(
            *watched, dut.line_trigger
        ):
            if o.valid and o.ends:
                self.lines.append([])
            elif o.valid:
                self.lines[-1].append(None if o.blank else list(o.rgb))
            if sent:
                self.captured[-1].append(word)
                self.captured += [[]] * last
            self.steps, self.triggers = self.steps + step, self.triggers + (high > was_high)
            was_high = high

    async def write(self, registers):
        bus = self.dut.bus
        for register, value in registers.items():
            for signal, level in (bus.address, register), (bus.write_data, value), (bus.write, 1):
                self.ctx.set(signal, int(level))
            await self.ctx.tick()
            self.ctx.set(bus.write, 0)
            await self.ctx.tick()

    async def read(self, register):
        self.ctx.set(self.dut.bus.address, int(register))
        await self.ctx.tick().repeat(READ_CYCLES)
        return self.ctx.get(self.dut.bus.read_data)

    @property
    def faults(self):
        return Fault(self.ctx.get(self.dut.faults))

    async def put(self, words):
        for word in words:
            await self.ctx.negedge(self.dut.camera_pclk)
            self.ctx.set(self.dut.camera_line_valid, word is not None)
            self.ctx.set(self.dut.camera_data, int(word or 0))

    async def blank(self, clocks):
        await self.put([None] * clocks)

    async def send(self, rgb, blanking=8):
        for line in pin_words(rgb, self.dut.pixel_format):
            await self.put(line)
            await self.blank(blanking)

    async def turn(self, edges, cycles=4):
        """Moves the encoder; backwards if `edges` is negative."""
        a, b = self.dut.encoder_a, self.dut.encoder_b
        for _ in range(abs(edges)):
            pin = a if (self.ctx.get(a) == self.ctx.get(b)) == (edges > 0) else b
            self.ctx.set(pin, 1 - self.ctx.get(pin))
            await self.ctx.tick().repeat(cycles)
