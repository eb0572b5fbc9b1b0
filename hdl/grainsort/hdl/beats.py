"""The streams and the register bus between the shell and whichever core it holds."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.spec.registers import ADDRESS_BITS

# `end` marks the last word of a kernel or record, `last` also that of its batch.
Beat = data.StructLayout({"data": 32, "end": 1, "last": 1})
Beats = stream.Signature(Beat)

# `write` and `read` are one-cycle pulses. `address`, in bytes, holds until `read_data` is taken,
# READ_CYCLES after `read`. A target drives `read_data` to zero at addresses that are not its own.
RegisterBus = wiring.Signature(
    {
        "address": Out(ADDRESS_BITS),
        "write": Out(1),
        "write_data": Out(32),
        "read": Out(1),
        "read_data": In(32),
    }
)
READ_CYCLES = 3

# What the shell needs of a core: feature codes in, records out, and its own registers.
PROCESSOR = {
    "i": In(Beats),
    "o": Out(Beats),
    "bus": In(RegisterBus),
    "kernel_words": Out(16),
    "soft_reset": In(1),  # empties the streams; a loaded model stays
}


def fires(port: stream.Interface) -> Value:
    return port.valid & port.ready


def readable(m: Module, bus: wiring.PureInterface, values: Mapping[Any, Value | int]) -> Signal:
    """The value at the bus's address, or zero, one cycle later."""
    answer = Signal(32)
    with m.Switch(bus.address):
        for address, value in values.items():
            with m.Case(int(address)):
                m.d.sync += answer.eq(value)
        with m.Default():
            m.d.sync += answer.eq(0)
    return answer


def written(bus: wiring.PureInterface, address: int) -> Value:
    return bus.write & (bus.address == int(address))


class Slice(wiring.Component):
    """Registers a stream in both directions. Latency 1 cycle; a word every cycle."""

    def __init__(self, shape: data.Layout) -> None:
        words = stream.Signature(shape)
        super().__init__({"i": In(words), "o": Out(words)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spare, holding = Signal.like(self.i.payload, reset_less=True), Signal()
        m.d.comb += self.i.ready.eq(~holding)
        with m.If(~holding):
            m.d.sync += spare.eq(self.i.payload)
        with m.If(~self.o.valid | self.o.ready):
            m.d.sync += [self.o.valid.eq(holding | self.i.valid), holding.eq(0)]
            with m.If(holding):
                m.d.sync += self.o.payload.eq(spare)
            with m.Else():
                m.d.sync += self.o.payload.eq(self.i.payload)
        with m.Elif(self.i.valid):
            m.d.sync += holding.eq(1)
        return m
