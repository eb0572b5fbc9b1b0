"""The constants of the scaling and the gate, laid out as each features*.c file reads them."""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.backends.c.literals import doubles, integers
from grainsort.program import Gate, Scaling
from grainsort.program.ellipsoids import MAX_OFFSET
from grainsort.program.scaling import ONE


def plain_tables(scaling: Scaling, gate: Gate) -> list[str]:
    arrays = {"box_low": gate.low, "box_high": gate.high}
    if shapes := gate.ellipsoids:
        arrays |= {"axis_centre": shapes.centres, "axis_shift": shapes.shifts}
        arrays["axis_weights"] = shapes.weights
    tables = _doubles(centre=scaling.centre, reach=scaling.reach)
    return tables + [integers(*named) for named in arrays.items()]


def avx2_tables(scaling: Scaling, gate: Gate) -> list[str]:
    centre, reach = (np.pad(each, (0, 15), mode="wrap") for each in (scaling.centre, scaling.reach))
    with np.errstate(over="ignore"):  # too large a gain is zero, which leaves it to the division
        gain = np.nan_to_num((ONE << 16) / reach, posinf=0)
    tables = _doubles(centre=centre, reach=reach, gain=gain)
    words = {"box_low": gate.low, "box_span": gate.high - gate.low}
    if shapes := gate.ellipsoids:
        weights = _runs(shapes.weights, 2)
        pairs = np.abs(weights).sum(axis=2)
        length = next(n for n in range(pairs.shape[1], 0, -1) if _fits_16_bits(_runs(pairs, n)))
        bias = -(MAX_OFFSET + 1) * _runs(weights.sum(axis=2), length).sum(axis=2)
        words |= {"axis_centre": shapes.centres, "axis_gain": 1 << 16 - shapes.shifts}
        words["axis_bias"] = bias
        by_pair = _slots(weights, 8).transpose(0, 2, 3, 1)
        tables += [f"#define RUN_PAIRS {length}\n", integers("axis_weights", by_pair, 8)]
    return tables + [integers(name, _slots(values, 8), 16) for name, values in words.items()]


def avx512_tables(scaling: Scaling, gate: Gate) -> list[str]:
    # A missing feature reads as zero. Its steps must not be whole, or each block is scaled twice.
    centre = np.pad(scaling.centre, (0, 7), constant_values=0.1)
    reach = np.pad(scaling.reach, (0, 7), constant_values=1)
    gain, start = _quick_scaling(centre, reach)
    tables = _doubles(centre=centre, reach=reach, gain=gain, start=start)
    words = {"box_low": gate.low, "box_span": gate.high - gate.low}
    if shapes := gate.ellipsoids:
        words |= {"axis_centre": shapes.centres, "axis_shift": shapes.shifts}
        fours = _slots(_runs(shapes.weights, 4)).transpose(0, 2, 3, 1)
        bias = _slots(-(MAX_OFFSET + 1) * shapes.weights.sum(axis=1))
        tables += [integers("axis_weights", fours, 8), integers("axis_bias", bias, 32)]
    return tables + [integers(name, _slots(values), 16) for name, values in words.items()]


def _doubles(**arrays: Floats) -> list[str]:
    return [doubles(*named) for named in arrays.items()]


def _quick_scaling(centre: Floats, reach: Floats) -> tuple[Floats, Floats]:
    """`feature * gain + start` is 2 + (steps + 2**15 + 2**-17) / 2**19, to within 2**-18 steps.

    Where doubles cannot promise that, both are zero, which leaves the feature to the division.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        gain = ONE / 2**19 / reach
        start = 2 + (2**15 + 2**-17) / 2**19 - centre * gain
        is_exact = (np.abs(centre) / 2**19 < reach) & (reach > 1e-280) & (reach < 1e280)
    is_exact &= start != 0  # or a tiny feature would give a sum that passes for one in range
    return np.where(is_exact, gain, 0), np.where(is_exact, start, 0)


def _runs(values: Ints, length: int) -> Ints:
    """From (classes, items, axes) to (classes, runs, `length` items, axes), padded with zeros."""
    padded = np.pad(values, ((0, 0), (0, -values.shape[1] % length), (0, 0)))
    return padded.reshape(len(values), -1, length, values.shape[2])


def _fits_16_bits(magnitudes: Ints) -> bool:
    """Whether each run's weights keep its sum so small, whatever the offsets."""
    return bool((MAX_OFFSET + 1) * magnitudes.sum(axis=2).max() < 1 << 15)


def _slots(values: Ints, multiple: int = 32) -> Ints:
    """The classes move from the first axis to the last, padded to SLOTS."""
    spare = -len(values) % (8 if len(values) <= 8 else multiple)
    return np.pad(np.moveaxis(values, 0, -1), [(0, 0)] * (values.ndim - 1) + [(0, spare)])
