"""Conditions that proofs assume of one side of a handshake and assert of the other."""

from amaranth import Cat, Module, Mux, Signal, Value


def holds_until_taken(m: Module, valid: Value, ready: Value, *payload: Value) -> Value:
    """True unless an offer that stalled in the last cycle was withdrawn or changed."""
    offer = Cat(payload)
    stalled, before = Signal(), Signal(len(offer))
    m.d.sync += [stalled.eq(valid & ~ready), before.eq(offer)]
    return ~stalled | (valid & (offer == before))


def within(m: Module, cycles: int, waiting: Value, progress: Value) -> Value:
    """True unless `waiting` has held in more than `cycles` cycles since the last `progress`."""
    waited = Signal(range(cycles + 2))
    m.d.sync += waited.eq(Mux(progress, 0, waited + waiting))
    return waited <= cycles
