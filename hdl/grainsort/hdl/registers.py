"""The register bus, and the logic behind the registers that `spec` declares."""

from collections.abc import Mapping
from functools import reduce
from operator import itemgetter, or_
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.staging import delayed
from grainsort.spec.fields import BitFields
from grainsort.spec.registers import ADDRESS_BITS, RegisterMap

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
_GROUP = 12  # registers among which one cycle is enough to choose


def packed(fields: BitFields, **values: Value) -> Value:
    """The twin of `BitFields.pack`. Every field must be given."""
    return Cat(
        Cat(values[name], Const(0, bits - len(values[name]))) for name, bits in fields.items()
    )


def flag_word(flags: Mapping[Any, Value]) -> Value:
    """A word with each of these flags in its own bit."""
    return Cat(flags.get(1 << bit, Const(0)) for bit in range(max(flags).bit_length()))


def has_flag(word: Value, flag: int) -> Value:
    return word[flag.bit_length() - 1]


def entry_of(register: RegisterMap) -> wiring.Signature:
    """The port of a table that is filled through `register`: `write` pulses with each `entry`."""
    return wiring.Signature({"entry": Out(data.StructLayout(register.fields)), "write": Out(1)})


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


class RegisterFile:
    """Builds a shell's registers in `m`. Writes act one cycle after they are on `bus`.

    Counters are built in `running`, so that a soft reset clears them and leaves the settings.
    """

    def __init__(self, m: Module, running: Module, bus: wiring.PureInterface) -> None:
        self._m, self._running, self._bus = m, running, bus
        self._values: dict[RegisterMap, Value | int] = {}
        self._answers: list[Value] = []
        self.word = delayed(m, bus.write_data)

    def strobe(self, register: RegisterMap) -> Value:
        """Pulses while `word` is what was written to `register`."""
        return delayed(self._m, written(self._bus, register), reset=True)

    def show(self, values: Mapping[Any, Value | int]) -> None:
        self._values.update(values)

    def store(self, register: RegisterMap, *users: Value) -> Signal:
        """Keeps what was written, shows it, and drives `users` with it."""
        self._values[register] = setting = Signal(register.bits, name=register.name.lower())
        strobe = self.strobe(register)
        with self._m.If(strobe):
            self._m.d.sync += setting.eq(self.word)
        self._m.d.comb += [user.eq(setting) for user in users]
        return setting

    def fill(self, register: RegisterMap, table: wiring.PureInterface) -> None:
        """Passes each write on to a port of the signature `entry_of(register)`."""
        self._m.d.comb += [table.entry.eq(self.word), table.write.eq(self.strobe(register))]

    def count(self, events: Mapping[Any, Value]) -> None:
        """Counts modulo 2**32, two cycles late: readers take differences."""
        for register, event in events.items():
            self._values[register] = count = Signal(32, name=register.name.lower())
            self._running.d.sync += count.eq(count + delayed(self._running, event, reset=True))

    def share(self, target: wiring.PureInterface) -> None:
        """Puts a part that has registers of its own on the bus."""
        for name in ("address", "write", "write_data", "read"):
            self._m.d.comb += getattr(target, name).eq(getattr(self._bus, name))
        self._answers.append(target.read_data)

    def answer_reads(self) -> None:
        """Call it last."""
        values = sorted(self._values.items(), key=itemgetter(0))
        groups = [dict(values[k : k + _GROUP]) for k in range(0, len(values), _GROUP)]
        own = reduce(or_, (readable(self._m, self._bus, group) for group in groups))
        self._m.d.comb += self._bus.read_data.eq(reduce(or_, self._answers, own))
