"""The model that the engine holds, and the registers through which it is loaded."""

from functools import reduce
from operator import or_

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.engine.ports import Settings, bank_reader, reader, serve_reader
from grainsort.hdl.registers import RegisterBus, readable, written
from grainsort.runtime.registers import Register
from grainsort.spec.engine import layout
from grainsort.spec.engine.registers import EngineRegister, EngineStatus, capacity_of
from grainsort.spec.registers import Core

_WINDOW_BIT = EngineRegister.WINDOW.bit_length() - 1
_GROUP = 8


class ModelStore(wiring.Component):
    """Checks the parity of every word as it is used; `healthy` falls 3 cycles after a bad read.

    The bus may write a memory at any time, but borrows its read port only while disarmed.
    """

    def __init__(self, size: layout.Size) -> None:
        self._size = size
        super().__init__(
            {
                "bus": In(RegisterBus),
                "settings": Out(Settings),
                "healthy": Out(1),
                "weights": In(bank_reader(layout.WEIGHTS[0])).array(layout.LANES),
                "biases": In(bank_reader(layout.BIASES)),
                "limits": In(bank_reader(layout.LIMITS)),
                "tables": In(bank_reader(layout.TABLES)),
                "boxes": In(bank_reader(layout.BOXES)),
                "centres": In(bank_reader(layout.CENTRES)),
                "axes": In(bank_reader(layout.AXES)),
                "steps": In(bank_reader(layout.STEPS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, armed, damaged, page = self.bus, Signal(), Signal(), Signal(8)
        gate = self.boxes, self.centres, self.axes
        ports = (*self.weights, self.biases, self.limits, self.tables, *gate, self.steps)
        words: list[Value] = []  # by page
        enables: list[Value] = []
        for bank, port in zip(layout.BANKS, ports, strict=True):
            words += self._bank(m, bank, port, armed, page)
            enables += [port.enable] * len(bank.pages)

        used, faults = Signal(len(words)), Signal(len(words))
        m.d.sync += used.eq(Mux(armed, Cat(enables), 0))
        m.d.sync += faults.eq(Cat(Mux(used[k], ~word.xor(), 0) for k, word in enumerate(words)))
        m.d.sync += damaged.eq(armed & (damaged | faults.any()))
        m.d.comb += self.healthy.eq(armed & ~damaged)

        shown = _selected(m, words, page, bus.address[_WINDOW_BIT] & ~armed)
        m.d.comb += bus.read_data.eq(shown | self._registers(m, armed, damaged, page))
        return m

    def _bank(
        self, m: Module, bank: layout.Bank, port: wiring.PureInterface, armed: Value, page: Value
    ) -> list[Value]:
        """Makes the bank's memories, and gives the word that each of them shows."""
        bus, parts = self.bus, []
        row, writing = bus.address[2:_WINDOW_BIT], bus.write & bus.address[_WINDOW_BIT]
        for number in bank.pages:
            part = reader(bank.rows, bank.part_bits + 1).create(path=(f"page{number}",))
            m.d.comb += part.address.eq(Mux(armed, port.address, row))
            m.d.comb += part.enable.eq(Mux(armed, port.enable, bus.read))
            write, rows = writing & (page == number), self._size.rows_of(bank)
            serve_reader(m, f"page{number}", part, row, bus.write_data, write, rows)
            parts.append(part.data)
        m.d.comb += port.data.eq(Cat(part[:-1] for part in parts))
        return parts

    def _registers(self, m: Module, armed: Signal, damaged: Signal, page: Signal) -> Value:
        bus, settings = self.bus, self.settings
        hash_low, hash_high = Signal(32), Signal(32)
        new = {
            EngineRegister.NEW_HASH_LOW: hash_low,
            EngineRegister.NEW_HASH_HIGH: hash_high,
            EngineRegister.NEW_FEATURES: settings.features,
            EngineRegister.NEW_CLASSES: settings.classes,
            EngineRegister.NEW_STEPS: settings.steps,
            EngineRegister.NEW_TOLERANCE: settings.tolerance,
            EngineRegister.NEW_LAST_STEPS: settings.last_steps,
        }
        for register, signal in new.items():
            with m.If(written(bus, register)):
                m.d.sync += [signal.eq(bus.write_data), armed.eq(0)]
        with m.If(written(bus, EngineRegister.ARM)):
            m.d.sync += armed.eq(bus.write_data[0])
        with m.If(written(bus, EngineRegister.PAGE)):
            m.d.sync += page.eq(bus.write_data)
        m.d.sync += settings.words.eq((settings.features + 1) >> 1)

        status = Mux(damaged, EngineStatus.DAMAGED.value, EngineStatus.ARMED.value)
        values: dict[int, Value | int] = {
            Register.CORE: Core.ENGINE.value,
            Register.HASH_LOW: Mux(self.healthy, hash_low, 0),
            Register.HASH_HIGH: Mux(self.healthy, hash_high, 0),
            Register.FEATURES: settings.features,
            Register.CLASSES: settings.classes,
            EngineRegister.FORMAT: layout.FORMAT,
            EngineRegister.STATUS: Mux(armed, status, EngineStatus.EMPTY.value),
            EngineRegister.PAGE: page,
        }
        values.update(new.items())
        values.update(capacity_of(self._size).items())
        return readable(m, bus, values)


def _selected(m: Module, words: list[Value], page: Value, showing: Value) -> Signal:
    """The word of that page, or zero, two cycles later: the memories lie all over the chip."""
    groups = []
    for first in range(0, len(words), _GROUP):
        groups.append(group := Signal(32, name=f"pages_from{first}", reset_less=True))
        m.d.sync += group.eq(0)
        with m.If(showing), m.Switch(page):
            for number, word in enumerate(words[first : first + _GROUP], first):
                with m.Case(number):
                    m.d.sync += group.eq(word)
    selected = Signal(32, reset_less=True)
    m.d.sync += selected.eq(reduce(or_, groups))
    return selected
