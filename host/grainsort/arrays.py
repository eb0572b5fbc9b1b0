"""Array types. Integers are always int64, because numpy's default on the board is int32."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Words = NDArray[np.uint32]
Texts = NDArray[np.object_]


def median(values: ArrayLike) -> Any:
    """Along the first axis, of finite numbers. numpy's own first loads all of `numpy.ma`."""
    ordered = np.sort(np.asarray(values, np.float64), axis=0)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
