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
    arrays = {"box_low": _grouped(gate.low), "box_high": _grouped(gate.high)}
    if shapes := gate.ellipsoids:
        spare = (0, 0), (0, -len(scaling.centre) % 16)
        arrays["axis_centre"] = np.pad(shapes.centres, spare)
        arrays["axis_gain"] = np.pad(1 << 16 - shapes.shifts, spare)
        weights = np.pad(shapes.weights, (*spare, (0, 8 - shapes.n_axes)))
        arrays["axis_weights"] = weights.reshape(len(weights), -1, 2, 8).transpose(0, 1, 3, 2)
    with np.errstate(over="ignore"):  # too large a gain is zero, which leaves it to the division
        gain = np.nan_to_num((ONE << 16) / reach, posinf=0)
    tables = _doubles(centre=centre, reach=reach, gain=gain)
    return tables + [integers(*named) for named in arrays.items()]


def avx512_tables(scaling: Scaling, gate: Gate) -> list[str]:
    # A missing feature reads as zero. Its steps must not be whole, or each block is scaled twice.
    centre = np.pad(scaling.centre, (0, 7), constant_values=0.1)
    reach = np.pad(scaling.reach, (0, 7), constant_values=1)
    gain, start = _quick_scaling(centre, reach)
    tables = _doubles(centre=centre, reach=reach, gain=gain, start=start)
    words = {"box_low": gate.low, "box_span": gate.high - gate.low}
    if shapes := gate.ellipsoids:
        words |= {"axis_centre": shapes.centres, "axis_shift": shapes.shifts}
        weights = np.pad(shapes.weights, ((0, 0), (0, -len(scaling.centre) % 4), (0, 0)))
        fours = _slots(weights.reshape(len(weights), -1, 4, shapes.n_axes)).transpose(0, 2, 3, 1)
        bias = _slots(-(MAX_OFFSET + 1) * weights.sum(axis=1))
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


def _grouped(limits: Ints) -> Ints:
    """From (classes, features) to (groups, features, 8 classes)."""
    padded = np.pad(limits, ((0, -len(limits) % 8), (0, 0)))
    return padded.reshape(-1, 8, limits.shape[1]).transpose(0, 2, 1)


def _slots(values: Ints) -> Ints:
    """The classes move from the first axis to the last, padded to SLOTS."""
    spare = -len(values) % (8 if len(values) <= 8 else 32)
    return np.pad(np.moveaxis(values, 0, -1), [(0, 0)] * (values.ndim - 1) + [(0, spare)])
