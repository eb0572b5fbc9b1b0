"""The gate's ellipsoids in two memories: a row for each word of a kernel, class by class."""

import numpy as np

from grainsort.arrays import Ints
from grainsort.program import Ellipsoids
from grainsort.program.ellipsoids import SHIFTS, WEIGHT_BITS
from grainsort.program.scaling import CODE_BITS
from grainsort.spec.fields import BitFields

CHECK_CYCLES = 8  # from a kernel's last word to the answer
WEIGHT_CYCLES = 3  # from a word and its centres to its weights
_SHIFT_BITS = (len(SHIFTS) - 1).bit_length()  # counted from the least shift

CENTRE_FIELDS = BitFields(
    centre0=CODE_BITS, shift0=_SHIFT_BITS, centre1=CODE_BITS, shift1=_SHIFT_BITS
)


def weight_fields(n_axes: int) -> BitFields:
    return BitFields({f"weight{k}_{axis}": WEIGHT_BITS for k in (0, 1) for axis in range(n_axes)})


def centre_rows(ellipsoids: Ellipsoids) -> list[int]:
    return _rows(np.dstack([ellipsoids.centres, ellipsoids.shifts - SHIFTS[0]]), CENTRE_FIELDS)


def weight_rows(ellipsoids: Ellipsoids, n_axes: int) -> list[int]:
    """Spare axes weigh nothing."""
    spare = (0, 0), (0, 0), (0, n_axes - ellipsoids.n_axes)
    return _rows(np.pad(ellipsoids.weights, spare), weight_fields(n_axes))


def _rows(values: Ints, fields: BitFields) -> list[int]:
    """From (classes, features, values), in two's complement. An unused half of a word is zero."""
    pairs = np.pad(values, ((0, 0), (0, values.shape[1] % 2), (0, 0))).reshape(-1, len(fields))
    unsigned = pairs % (1 << np.array(list(fields.values()), np.int64))
    return [fields.pack(**dict(zip(fields, row, strict=True))) for row in unsigned.tolist()]
