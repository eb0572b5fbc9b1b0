"""Single-pass connected components: the hardware twin of `vision.stream.objects.Labeller`."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.linker import LATENCY, Linker
from grainsort.hdl.line.parting import Pixel
from grainsort.hdl.staging import block_ram, delayed, multiplied
from grainsort.spec.line.features import LEARNED, LEARNED_BITS, MEANS, MeanFeature
from grainsort.spec.line.pixels import COLUMN_BITS, MAX_HEIGHT
from grainsort.spec.line.spots import RARITY_BITS, REACH, SPOT_BITS

# An endless strip has no origin, so d counts lines back from the current one; `pairs` sums
# d (d - 1) / 2. Sums wrap only in objects that are clumps by their `area` or box, and are unused
# then. `not_left` is inverted so that all zeros is an empty object.
MOMENTS = {"area": 17, "x": 28, "xx": 40, "d": 25, "pairs": 33, "xd": 37, "grey": 24, "grey2": 32}
BOX = {"not_left": COLUMN_BITS, "right": COLUMN_BITS, "height": MAX_HEIGHT.bit_length()}
# What each of these gains when the current line moves on by one.
_AGEING = {"d": "area", "pairs": "d", "xd": "x"}
_STICKY_BIT = {"area": 16, "spots": SPOT_BITS}  # once set, it stays set
SpotChannels = data.StructLayout({"spots": range(REACH + 2), "rarity": RARITY_BITS})


def tone_widths(means: Sequence[MeanFeature]) -> dict[str, int]:
    return {"spots": SPOT_BITS + 1} | {mean.total: mean.total_bits for mean in means}


def sum_widths(means: Sequence[MeanFeature] = MEANS) -> dict[str, int]:
    return {**MOMENTS, **tone_widths(means), **BOX}


def finished_port(means: Sequence[MeanFeature] = MEANS) -> wiring.Signature:
    """`cut` is for an object on the strip's first or last line."""
    return wiring.Signature(
        {"valid": Out(1), "last_line": Out(32), "cut": Out(1)}
        | {name: Out(width) for name, width in sum_widths(means).items()}
    )


def _merged(name: str, first: Value, second: Value) -> Value:
    if name in BOX:
        return Mux(first > second, first, second)
    if top := _STICKY_BIT.get(name):
        total = first[:top] + second[:top]
        return Cat(total[:top], total[top] | first[top:].any() | second[top:].any())
    return first + second


class LabellerStage(wiring.Component):
    """Gives each 8-connected object's sums as the line below it passes. It never stalls.

    `o` holds for one cycle, and objects are two cycles apart or more. `blocked` pulses while an
    object has gone on for MAX_HEIGHT lines. `spots` and `learned` are LATENCY cycles late.
    """

    def __init__(self, columns: int, means: Sequence[MeanFeature] = MEANS) -> None:
        self._columns, self._means = columns, means
        learned = data.ArrayLayout(LEARNED_BITS, sum(mean in LEARNED for mean in means))
        ports = {"i": In(Pixel), "spots": In(SpotChannels), "learned": In(learned)}
        ports |= {"o": Out(finished_port(means))}
        super().__init__(ports | {"blocked": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.linker = linker = Linker(self._columns)
        m.d.comb += linker.i.eq(self.i)
        reading = linker.o
        load = delayed(m, reading.load, reset=True)
        take = delayed(m, reading.load | reading.pop, reset=True)
        store = delayed(m, reading.push | reading.save, 2, reset=True)
        emit = delayed(m, reading.emit, 2, reset=True)
        # Whatever a reset leaves in the sums is cleared before the first pixel can arrive.
        clear = Signal(init=1)
        ending = delayed(m, reading.push | reading.save | reading.emit, reset=True)
        m.d.sync += clear.eq(ending | ~self._count_lines(m))

        layout = data.StructLayout(widths := sum_widths(self._means))
        write, read = block_ram(m, "slots", layout, self._columns // 2)
        m.d.comb += [read.addr.eq(reading.slot), write.addr.eq(delayed(m, reading.slot, 2))]
        m.d.comb += [write.en.eq(store), self.o.valid.eq(emit)]
        terms, kept = self._terms(m), read.data
        for name, width in widths.items():
            addend = Signal(width, reset_less=True, name=f"{name}_addend")
            total = Signal(width, reset_less=True, name=f"{name}_total")
            taken = Mux(take, kept[name], 0)
            if name == "height":
                m.d.sync += Cat(addend, self.blocked).eq(taken + load)
                addend = addend | self.blocked.replicate(width)  # it stops at MAX_HEIGHT
            elif name in _AGEING:
                m.d.sync += addend.eq(taken + Mux(load, kept[_AGEING[name]], 0))
            elif name in BOX:  # memory's answer comes late, so it is compared first
                is_wider = take & (kept[name] > terms[name])
                m.d.sync += addend.eq(Mux(is_wider, kept[name], terms[name]))
            else:
                m.d.sync += addend.eq(_merged(name, terms[name], taken))
            m.d.sync += total.eq(Mux(clear, 0, _merged(name, total, addend)))
            m.d.comb += [write.data[name].eq(total), getattr(self.o, name).eq(total)]
        return m

    def _count_lines(self, m: Module) -> Signal:
        """Drives `last_line` and `cut`. Returns whether any column has come since the reset."""
        started, since_start = Signal(), Signal(range(2 * MAX_HEIGHT + 1))
        last_line = Signal(32, init=2**32 - 1)
        ends = delayed(m, self.i.valid & self.i.ends, LATENCY + 2, reset=True)
        void = delayed(m, self.i.void, LATENCY + 2)
        with m.If(self.i.valid):
            m.d.sync += started.eq(1)
        with m.If(ends & void):
            m.d.sync += since_start.eq(0)
        with m.Elif(ends):
            m.d.sync += [
                last_line.eq(last_line + 1),
                since_start.eq(since_start + ~since_start[-1]),
            ]
        m.d.comb += self.o.last_line.eq(last_line)
        m.d.comb += self.o.cut.eq(void | (self.o.height == since_start))
        return started

    def _terms(self, m: Module) -> dict[str, Value]:
        """What each pixel adds to each sum, in the cycle in which its step's slot has been read."""
        pixel = delayed(m, self.i, LATENCY - 1)
        valid = delayed(m, self.i.valid, LATENCY - 1, reset=True)
        square = Signal(2 * len(pixel.x))
        with m.If(valid):
            m.d.sync += square.eq(Mux(pixel.ends, 0, square + Cat(1, pixel.x)))
        grey2, latency = multiplied(m, *[delayed(m, self.i.grey)] * 2)
        grey_bin = delayed(m, (pixel.grey.shift_left(4) - pixel.grey)[8:12])
        values = {
            "area": Const(1),
            "spots": self.spots.spots,
            "xx": delayed(m, square),
            "grey2": delayed(m, grey2, LATENCY - 1 - latency),
        }
        is_set, pixel = delayed(m, pixel.set & valid, reset=True), delayed(m, pixel)
        values |= {"x": pixel.x, "right": pixel.x, "not_left": ~pixel.x, "grey": pixel.grey}
        channels = {
            "red": pixel.rgb[0],
            "green": pixel.rgb[1],
            "blue": pixel.rgb[2],
            "bin": grey_bin,
            "rarity": self.spots.rarity,
        }
        channels |= {LEARNED[k].channel: value for k, value in enumerate(self.learned)}
        for mean in self._means:
            channel = channels[mean.channel]
            values[mean.total] = channel if mean.equals is None else channel == mean.equals
        return {name: delayed(m, Mux(is_set, value, 0)) for name, value in values.items()}
