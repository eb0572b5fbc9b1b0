"""Length, width and grey variance, as `vision.stream.features.raw_features` defines them."""

from amaranth import Cat, Const, Module, Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.queue import Moments
from grainsort.hdl.line.serial import SerialStage
from grainsort.hdl.streams import fires
from grainsort.spec.line.features import MOMENT_FRACTION, WEIGHT_FRACTION

Shape = data.StructLayout({"length": 16, "width": 16, "variance": 16})

_CENTRAL_BITS = 50  # area squared, times a variance of up to 2**17, with a sign
_MEAN_BITS = 17 + MOMENT_FRACTION


class ShapeFeatures(wiring.Component):
    """An object every 31 cycles. `weights` are the twin's `moment_weights`."""

    def __init__(self) -> None:
        streams = {"i": In(stream.Signature(Moments)), "o": Out(stream.Signature(Shape))}
        super().__init__(streams | {"weights": In(data.ArrayLayout(WEIGHT_FRACTION + 1, 3))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sums = self.i.payload
        stage = SerialStage(m, self.i.valid, len(sums.x) + 1)
        m.d.comb += self.i.ready.eq(stage.takes)
        by_area, by_x, by_d, by_grey = map(
            stage.factor, (sums.area[:16], sums.x, sums.d, sums.grey)
        )
        area, x, d, grey = map(stage.held, (sums.area[:16], sums.x, sums.d, sums.grey))
        across, along, mixed, tone = (
            stage.products(_CENTRAL_BITS, (by_area, stage.held(squares)), -1, pair)
            for squares, pair in (
                (sums.xx, (by_x, x)),
                (sums.pairs.shift_left(1) + sums.d, (by_d, d)),
                (sums.xd, (by_x, d)),
                (sums.grey2, (by_grey, grey)),
            )
        )
        divisor = stage.products(33, (by_area, area), 1, (Const(0), Const(0)))[:32]

        stage = stage.then(WEIGHT_FRACTION + 1)
        tone, divisor = stage.held(tone[:46]), stage.held(divisor)
        across, along, mixed = map(stage.scaled, (across, along, mixed), self.weights)

        stage = stage.then(1)
        spread, tone, divisor = map(stage.held, (across + along, tone, divisor))
        lean, skew = stage.held(across - along), stage.held(mixed.shift_left(1))
        for moment in lean, skew:
            stage.step(moment, Mux(moment[-1], -moment, moment))

        stage = stage.then(_MEAN_BITS)
        divisor = stage.held(divisor)
        spread, lean, skew, tone = (
            stage.quotient(Cat(Const(0, MOMENT_FRACTION), moment), divisor)
            for moment in (spread, lean, skew, tone)
        )

        stage = stage.then(_MEAN_BITS + 1)
        spread, variance = stage.held(spread), stage.held(tone[4:20])
        lean, skew = ((stage.factor(moment), stage.held(moment)) for moment in (lean, skew))
        squares = stage.products(2 * _MEAN_BITS + 1, lean, 1, skew)

        stage = stage.then(_MEAN_BITS)
        spread, variance, stretch = stage.held(spread), stage.held(variance), stage.root(squares)

        stage = stage.then(16)
        minor = Mux(spread < stretch, 0, spread - stretch)  # rounded weights can make it negative
        axes = (stage.root(twice.shift_left(7)) for twice in (spread + stretch, minor))
        shape = Cat(*axes, stage.held(variance))

        stage = stage.then(1)  # holds the results while they are read, and frees the roots
        m.d.comb += [
            self.o.payload.eq(stage.held(shape)),
            self.o.valid.eq(stage.done),
            stage.taken.eq(fires(self.o)),
        ]
        return m
