"""What passes between the engine's parts."""

from amaranth import Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.staging import block_ram
from grainsort.program.program import MAX_CLASSES
from grainsort.spec.engine import layout
from grainsort.spec.records import kernel_words

_HALF_BLOCK = (1024, 18)
MAX_WORDS = kernel_words(layout.MAX_FEATURES)
SLOTS = 4  # kernels at once: one arrives, two run and one is judged

Step = data.StructLayout(layout.STEP_WORD)

# Nothing in the element pipeline or the lanes moves unless `advance` is set.
Control = wiring.Signature(
    {
        "advance": Out(1),
        "address": Out(range(layout.MAX_STEPS)),
        "step": Out(Step),
        "rounds": Out(layout.ROUNDS),  # which of them hold a kernel
        "running": Out(1),
    }
)

Settings = wiring.Signature(
    {
        "features": Out(range(layout.MAX_FEATURES + 1), init=2),
        "words": Out(range(MAX_WORDS + 1), init=1),
        "classes": Out(range(MAX_CLASSES + 1), init=2),
        "steps": Out(range(layout.MAX_STEPS + 1)),
        "last_steps": Out(range(layout.MAX_STEPS + 1)),
        "tolerance": Out(range(layout.MAX_FEATURES)),
    }
)


def reader(rows: int, bits: int) -> wiring.Signature:
    """`data` shows the row at `address` from the cycle after `enable`, until the next."""
    return wiring.Signature({"address": Out(range(rows)), "enable": Out(1), "data": In(bits)})


def bank_reader(bank: layout.Bank) -> wiring.Signature:
    return reader(bank.rows, bank.bits)


def read(m: Module, port: wiring.PureInterface, address: Value, enable: Value) -> Signal:
    m.d.comb += [port.address.eq(address), port.enable.eq(enable)]
    return port.data


def serve_reader(
    m: Module,
    name: str,
    port: wiring.PureInterface,
    address: Value,
    value: Value,
    write: Value,
    rows: int | None = None,
) -> None:
    """A memory that answers the reader `port`, and takes `value` at `address` on `write`."""
    depth, width = rows or 1 << len(port.address), len(port.data)
    parts = {"block": slice(0, width)}
    if (depth, width - 1) == _HALF_BLOCK:  # the parity bit alone would double the block RAM
        parts = {"block": slice(0, width - 1), "distributed": slice(width - 1, width)}
    for style, bits in parts.items():
        label, shape = f"{name}_{style}", len(port.data[bits])
        writing, reading = block_ram(m, label, shape, depth, zeroed=True, style=style)
        m.d.comb += [writing.addr.eq(address), writing.data.eq(value[bits]), writing.en.eq(write)]
        m.d.comb += [reading.addr.eq(port.address), reading.en.eq(port.enable)]
        m.d.comb += port.data[bits].eq(reading.data)
