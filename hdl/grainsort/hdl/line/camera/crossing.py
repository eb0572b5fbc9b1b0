"""From the camera's clock to the line's.

Amaranth's own parts mark no synchroniser for Vivado, and their FIFO needs the writer's clock for
its reset. These have no reset, so they survive a camera clock that stops and starts at any time.
"""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

CAMERA = "camera"  # the clock domain
_ADDRESS_BITS = 6


def synchronised(m: Module, value: Value, domain: str = "sync") -> Value:
    """`value`, of which one bit changes at a time, two cycles of `domain` later."""
    for _ in range(2):
        stage = Signal(len(value), reset_less=True, name="crossed", attrs={"ASYNC_REG": "TRUE"})
        m.d[domain] += stage.eq(value)
        value = stage
    return value


def _gray(count: Value) -> Value:
    return (count ^ count >> 1)[: len(count)]


class Crossing(wiring.Component):
    """A FIFO from CAMERA to `sync`. Once it is `crowded`, only a few more words may be written."""

    def __init__(self, shape: data.Layout) -> None:
        inlet = stream.Signature(shape, always_ready=True)
        super().__init__({"i": In(inlet), "crowded": Out(1), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = words = Memory(
            shape=self.i.payload.shape(),
            depth=1 << _ADDRESS_BITS,
            init=[],
            attrs={"ram_style": "distributed"},
        )
        write, read = words.write_port(domain=CAMERA), words.read_port()
        written, written_gray, taken, taken_gray, freed, level = (
            Signal(_ADDRESS_BITS + 1, reset_less=True) for _ in range(6)
        )
        m.d.comb += [write.addr.eq(written), write.data.eq(self.i.payload)]
        m.d.comb += [write.en.eq(self.i.valid), self.crowded.eq(level >= 3 * words.depth // 4)]
        seen = synchronised(m, taken_gray, CAMERA)
        m.d[CAMERA] += [written.eq(written + self.i.valid), written_gray.eq(_gray(written))]
        m.d[CAMERA] += freed.eq(Cat(seen[k:].xor() for k in range(len(seen))))
        m.d[CAMERA] += level.eq(written - freed)

        waiting = taken_gray != synchronised(m, written_gray)
        m.d.comb += [read.addr.eq(taken), self.o.payload.eq(read.data)]
        m.d.comb += read.en.eq(~self.o.valid | self.o.ready)
        with m.If(read.en):
            m.d.sync += self.o.valid.eq(waiting)
            with m.If(waiting):
                m.d.sync += [taken.eq(taken + 1), taken_gray.eq(_gray((taken + 1)[:-1]))]
        return m
