"""Chooses and scales the core's inputs: the hardware twin of `runtime.line.scales.Scales`."""

from collections.abc import Sequence

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.queue import details_layout
from grainsort.hdl.line.shape import Shape
from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import delayed, divide_step, multiplied
from grainsort.hdl.streams import Beat
from grainsort.program.scaling import CODE_BITS
from grainsort.spec.line.features import SHAPES, MeanFeature
from grainsort.spec.line.pixels import COLUMN_BITS, MAX_HEIGHT
from grainsort.spec.line.registers import LineRegister as Line
from grainsort.spec.line.spots import SPOT_BITS

# An `unfit` object is a chip, or spotted: it is unknown, and ejected whatever the policy.
Place = data.StructLayout(
    {"last_line": 32, "left": COLUMN_BITS, "right": COLUMN_BITS, "height": MAX_HEIGHT.bit_length()}
    | {"area": 16, "clump": 1, "border": 1, "unfit": 1, "spots": SPOT_BITS}
)
_SETTLING = 3  # cycles from an object's details to its flags


class InputStage(wiring.Component):
    """Sends an object's codes, one a clock and two a word, then its `place`. A clump's are zero.

    It starts an object only while `room` is high, and cannot be stalled after that.
    """

    def __init__(self, means: Sequence[MeanFeature]) -> None:
        self._means = means
        super().__init__(
            {
                "shape": In(stream.Signature(Shape)),
                "details": In(stream.Signature(details_layout(means))),
                "room": In(1),
                "starts": Out(1),
                "o": Out(stream.Signature(Beat, always_ready=True)),
                "place": Out(stream.Signature(Place, always_ready=True)),
                "inputs": In(range(len(SHAPES) + len(means) + 1)),
                "features": In(entry_of(Line.INPUT_FEATURE)),
                "scales": In(entry_of(Line.INPUT)),
                "offset": In(Line.INPUT_OFFSET.bits),
                "columns": In(data.StructLayout(Line.COLUMNS.fields)),
                "least": In(Line.LEAST_KERNEL.bits),
                "most_spots": In(Line.MOST_SPOTS.bits),
                "largest": In(Line.LARGEST.bits),
                "longest": In(Line.LONGEST.bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        index, counting, last = self._sequence(m)
        place, entry = self._place(m), self.scales.entry
        features = _table(
            m, "features", self.features, self.features.entry.feature[: len(index)], index
        )
        dividend, divisor, choosing = self._operands(m, features)
        raw, dividing = _quotient(m, dividend, divisor)
        latency = 1 + choosing + dividing

        slot = delayed(m, index, latency - 1)
        gain = _table(m, "gains", self.scales, entry.gain, slot)
        shift = _table(m, "shifts", self.scales, entry.shift, slot)
        offset = _table(m, "offsets", self.scales, self.offset, slot)
        product, multiplying = multiplied(m, raw, gain)
        centred = delayed(m, product - delayed(m, offset, multiplying))
        shifted = delayed(m, centred >> delayed(m, shift, multiplying + 1))
        top = shifted[CODE_BITS - 1 :]
        limit = Cat((~top[-1]).replicate(CODE_BITS - 1), top[-1])
        latency += multiplying + 2
        code = Mux(top.all() | ~top.any(), shifted[:CODE_BITS], limit)
        code = Mux(delayed(m, place.clump, latency - 1), 0, code)

        valid, ends = delayed(m, counting, latency, reset=True), delayed(m, last, latency)
        odd, beat = delayed(m, index[0], latency), self.o.payload
        m.d.sync += [self.o.valid.eq(valid & (odd | ends)), beat.end.eq(ends), beat.last.eq(ends)]
        m.d.sync += beat.data.eq(Mux(odd, Cat(beat.data[:CODE_BITS], code), code))
        return m

    def _sequence(self, m: Module) -> tuple[Signal, Signal, Value]:
        """Counts through the inputs, and lets go of the object once the last has been picked."""
        index, counting, busy = Signal.like(self.inputs), Signal(), Signal()
        last = delayed(m, (self.inputs - 1)[: len(index)]) == index
        settled = Signal(range(_SETTLING + 1))
        with m.If(~self.details.valid):
            m.d.sync += settled.eq(0)
        with m.Elif(settled != _SETTLING):
            m.d.sync += settled.eq(settled + 1)
        waiting = self.shape.valid & self.details.valid & (settled == _SETTLING)
        m.d.comb += self.starts.eq(~busy & waiting & self.room)
        with m.If(self.starts):
            m.d.sync += [busy.eq(1), counting.eq(1), index.eq(0)]
        with m.If(counting):
            m.d.sync += [index.eq(index + 1), counting.eq(~last)]
        done = delayed(m, counting & last, reset=True)
        m.d.comb += [self.shape.ready.eq(done), self.details.ready.eq(done)]
        m.d.comb += self.place.valid.eq(done)
        with m.If(done):
            m.d.sync += busy.eq(0)
        return index, counting, last

    def _place(self, m: Module) -> data.View:
        details, place = self.details.payload, self.place.payload
        m.d.sync += [
            place.last_line.eq(details.last_line),
            place.left.eq(~details.not_left),
            place.right.eq(details.right),
            place.height.eq(details.height),
            place.area.eq(details.area | details.area[16].replicate(16)),
            place.spots.eq(details.spots | details.spots[SPOT_BITS].replicate(SPOT_BITS)),
        ]
        too_large = delayed(m, (place.area > self.largest) | (place.height > self.longest))
        clump = too_large | (delayed(m, (place.right - place.left)[:COLUMN_BITS]) >= self.longest)
        at_side = delayed(
            m, (place.left == self.columns.first) | (place.right == self.columns.last)
        )
        m.d.sync += place.unfit.eq((place.area < self.least) | (place.spots > self.most_spots))
        m.d.sync += [place.clump.eq(clump), place.border.eq(~clump & (at_side | details.cut))]
        return place

    def _operands(self, m: Module, feature: Value) -> tuple[Value, Value, int]:
        """Every feature is 256 times a dividend over a divisor."""
        shape, details = self.shape.payload, self.details.payload
        results = {"area": details.area[:16], **{name: shape[name] for name, _ in Shape}}
        results["spots"] = self.place.payload.spots
        dividends = [
            *(results[each.result] for each in SHAPES),
            *(details[mean.total].shift_left(mean.fraction - 8) for mean in self._means),
        ]
        fours = [
            delayed(m, Value.cast(Array(dividends[k : k + 4])[feature[:2]]))
            for k in range(0, len(dividends), 4)
        ]
        dividend = delayed(m, Value.cast(Array(fours)[delayed(m, feature[2:])]))
        divisor = Mux(feature < len(SHAPES), 256, self.place.payload.area)
        return dividend, delayed(m, divisor, 2), 2


def _table(m: Module, name: str, port: wiring.PureInterface, written: Value, index: Value) -> Value:
    m.submodules[name] = table = Memory(shape=len(written), depth=1 << len(index), init=[])
    write, read = table.write_port(), table.read_port(domain="comb")
    m.d.comb += [write.addr.eq(port.entry.input), write.data.eq(written)]
    m.d.comb += [write.en.eq(port.write), read.addr.eq(index)]
    return delayed(m, read.data)


def _quotient(m: Module, dividend: Value, divisor: Value) -> tuple[Value, int]:
    """256 times `dividend` over `divisor`, in 16 bits, and its latency. One a clock."""
    remainder, bits = Cat(dividend[8:], Const(0, 1)), Cat(Const(0, 8), dividend[:8])
    for _ in range(16):
        remainder = delayed(m, divide_step(remainder, bits[-1], divisor))
        bits, divisor = Cat(~remainder[-1], delayed(m, bits[:-1])), delayed(m, divisor)
    return bits, 16
