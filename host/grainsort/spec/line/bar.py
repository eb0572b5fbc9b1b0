"""The valve bar: a chain of shift registers, which gets one whole word in each *frame*."""

CHIP_OUTPUTS = 8
BIT_CYCLES = 20  # 5 MHz: data is steady for 100 ns on each side of the clock's rising edge
PINS = ("bar_data", "bar_clock", "bar_latch", "bar_enable")


def chain_bits(valves: int) -> int:
    """The last chip's spare outputs get zeros."""
    return -(-valves // CHIP_OUTPUTS) * CHIP_OUTPUTS


def frame_cycles(valves: int) -> int:
    """The latch takes as long as one bit."""
    return (chain_bits(valves) + 1) * BIT_CYCLES


def chip_bits(valves: int) -> int:
    """The bits of a chip's number. With each one more, the timeline holds half as many ticks."""
    return (chain_bits(valves) // CHIP_OUTPUTS - 1).bit_length()
