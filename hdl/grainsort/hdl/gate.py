"""The hardware twin of `program.Gate`, with its boxes in logic."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from grainsort.hdl.streams import Beat, Beats, fires
from grainsort.program import Gate
from grainsort.program.scaling import CODE_BITS, RANGE_BITS
from grainsort.spec.records import paired_limits

_Pair = data.ArrayLayout(signed(CODE_BITS), 2)


class ConstantGate(wiring.Component):
    """Checks a kernel's codes, two a clock, against every class's box while the core works.

    For each kernel, `o` says for which classes it would be unknown. Latency 3 cycles.
    """

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        verdict = data.StructLayout({"unknown": len(gate.low), "saturated": 1, "last": 1})
        super().__init__({"i": In(Beats), "o": Out(stream.Signature(verdict))})

    def _limits(self) -> Memory:
        """A row for each word of a kernel."""
        low, high = paired_limits(self._gate)
        rows = [
            {"low": low[:, k : k + 2].tolist(), "high": high[:, k : k + 2].tolist()}
            for k in range(0, low.shape[1], 2)
        ]
        pairs = data.ArrayLayout(_Pair, len(low))
        shape = data.StructLayout({"low": pairs, "high": pairs})
        return Memory(shape=shape, depth=len(rows), init=rows, attrs={"rom_style": "logic"})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        n_classes, n_features = self._gate.low.shape
        m.submodules.limits = limits = self._limits()
        port = limits.read_port()
        advance, index = self.i.ready, Signal(range(limits.depth))
        m.d.comb += [advance.eq(~self.o.valid | self.o.ready), port.en.eq(advance)]
        m.d.comb += port.addr.eq(index)
        with m.If(fires(self.i)):
            m.d.sync += index.eq(index + 1)
            with m.If(self.i.payload.end):
                m.d.sync += index.eq(0)

        fetched, fetched_valid = Signal(Beat, reset_less=True), Signal()
        compared, compared_valid = Signal(Beat, reset_less=True), Signal()
        outside = [Signal(2, name=f"outside{c}") for c in range(n_classes)]
        beyond = Signal()
        codes = _Pair(fetched.data)
        used = [1, ~fetched.end if n_features % 2 else 1]
        with m.If(advance):
            m.d.sync += [fetched.eq(self.i.payload), fetched_valid.eq(self.i.valid)]
            m.d.sync += [compared.eq(fetched), compared_valid.eq(fetched_valid)]
            for misses, low, high in zip(outside, port.data.low, port.data.high, strict=True):
                m.d.sync += misses.eq(
                    Cat((codes[k] < low[k]) | (codes[k] > high[k]) for k in (0, 1))
                )
            tops = [codes[k][RANGE_BITS - 1 :] for k in (0, 1)]
            m.d.sync += beyond.eq(
                Cat(tops[k].any() & ~tops[k].all() & used[k] for k in (0, 1)).any()
            )
            m.d.sync += self.o.valid.eq(compared_valid & compared.end)

        with m.If(advance & compared_valid):
            saturated = Signal()
            m.d.sync += saturated.eq((saturated | beyond) & ~compared.end)
            m.d.sync += self.o.payload.saturated.eq(saturated | beyond)
            m.d.sync += self.o.payload.last.eq(compared.last)
            for c, misses in enumerate(outside):
                count = Signal(range(n_features + 1), name=f"count{c}")
                total = count + misses[0] + misses[1]
                m.d.sync += count.eq(total)
                m.d.sync += self.o.payload.unknown[c].eq(total > self._gate.tolerance)
                with m.If(compared.end):
                    m.d.sync += count.eq(0)
        return m
