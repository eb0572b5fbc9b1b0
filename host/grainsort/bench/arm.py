"""What the board's ARM needs for `device.run`, from instructions counted under qemu.

benchmarks/driver.py counts them, fits these costs, and reports a miss if they no longer hold.
"""

from collections.abc import Callable, Mapping, Sequence

from grainsort.backends.c.source import LANES
from grainsort.bench.rows import WHOLE, ArmRace, Row, Timings
from grainsort.program import Datapath, Dense
from grainsort.runtime.words import record_words

MHZ = 650  # the PYNQ-Z2's Cortex-A9, taken to run one instruction a cycle
DRIVER = {"calls": 112_000, "features": 34, "record words": 13.6}
NATIVE_C = {"calls": 46_000, "features": 38.7, "axis terms": 5.6, "products": 0.54, "values": 2.6}
# qemu runs no Linux, so this is assumed: the two system calls of a transfer, and each 32-byte line
# of the cache that they flush or invalidate.
SYSTEM_CALLS, A_CACHE_LINE = 10_000, 20
TOLERANCE = 0.3  # of these costs, so a smaller gain is no win
_LINE_WORDS = 8
_BATCHES = [*range(1, 1000), *range(1000, 100_001, 1000)]


def driver_work(datapath: Datapath, batch: int) -> dict[str, int]:
    """For one transfer."""
    program = datapath.program
    words = record_words(program.n_classes)
    return {"calls": 1, "features": batch * program.n_inputs, "record words": batch * words}


def native_work(datapath: Datapath, batch: int) -> dict[str, int]:
    program, ellipsoids = datapath.program, datapath.gate.ellipsoids
    lanes = -(-batch // LANES) * LANES
    dense = [each for each in program.operations if isinstance(each, Dense)]
    return {
        "calls": 1,
        "features": batch * program.n_inputs,
        "axis terms": lanes * program.n_inputs * (ellipsoids.n_axes if ellipsoids else 0),
        "products": lanes * sum(each.weights.size for each in dense),
        "values": lanes * sum(map(len, program.bounds)),
    }


def instructions(costs: Mapping[str, float], work: Mapping[str, int]) -> float:
    return sum(costs[kind] * amount for kind, amount in work.items())


def cache_microseconds(buffer_words: int) -> float:
    """For a transfer between two buffers of this size."""
    return (SYSTEM_CALLS + A_CACHE_LINE * 2 * buffer_words / _LINE_WORDS) / MHZ


def native_microseconds(datapath: Datapath, batch: int) -> float:
    return instructions(NATIVE_C, native_work(datapath, batch)) / MHZ


def arm_timings(datapath: Datapath, batches: Sequence[int]) -> Timings:
    times = {n: native_microseconds(datapath, n) for n in batches}
    return Timings(
        [Row("C on the ARM", "arm", WHOLE, "estimated", *each) for each in times.items()]
    )


def race(name: str, datapath: Datapath, microseconds: Callable[[int], float]) -> ArmRace:
    """`microseconds` is the fabric's time for a batch, with its driver."""
    leads = {n: native_microseconds(datapath, n) - microseconds(n) for n in _BATCHES}
    behind = max((n for n, lead in leads.items() if lead <= 0), default=0)
    first = next((n for n in _BATCHES if n > behind), None)
    largest, products = _BATCHES[-1], native_work(datapath, LANES)["products"] // LANES
    # More products slow the C's whole block of lanes, and one kernel in the fabric hardly at all.
    lacking = max(0, -leads[1]) * MHZ / (NATIVE_C["products"] * LANES)
    gain = native_microseconds(datapath, largest) / microseconds(largest)
    return ArmRace(
        name, first if gain > 1 + TOLERANCE else None, gain, products, products + round(lacking)
    )
