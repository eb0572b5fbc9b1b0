"""The feature stage on the host: raw units to the 16-bit codes that every device takes."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bools, Floats, Ints

CODE_BITS = 16
CODE_MIN, CODE_MAX = -(1 << (CODE_BITS - 1)), (1 << (CODE_BITS - 1)) - 1
# The model's range fills 13 bits. The other three let the gate see how far outside a kernel lies.
RANGE_BITS = 13
ONE = 1 << (RANGE_BITS - 1)
# A finite number less a part of at most this size is still finite.
LARGEST_PART = 1e291


@dataclass(frozen=True)
class Difference:
    """`feature` is replaced by itself less `ratio` times the feature `other`."""

    feature: int
    other: int
    ratio: float


def take_differences(features: Floats, differences: tuple[Difference, ...]) -> Floats:
    """In order, and rounding at each step as the generated C does."""
    if differences:
        features = np.array(features, dtype=np.float64, order="C")
        with np.errstate(over="ignore", invalid="ignore"):
            for each in differences:
                part = each.ratio * features[..., each.other]
                features[..., each.feature] -= np.clip(part, -LARGEST_PART, LARGEST_PART)
    return features


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps `centre - reach` .. `centre + reach` of each feature to -1 .. 1.

    Any `differences` are taken first. Only an imported network has them.
    """

    centre: Floats
    reach: Floats
    differences: tuple[Difference, ...] = ()

    def __post_init__(self) -> None:
        if self.centre.ndim != 1 or self.reach.shape != self.centre.shape or self.reach.min() <= 0:
            raise ValueError("scaling needs a centre and a positive reach for each feature")
        for each in self.differences:
            if len({each.feature, each.other} & {*range(len(self.centre))}) < 2:
                raise ValueError("a difference needs two of the features")

    def units(self, features: Floats) -> Floats:
        features = take_differences(features, self.differences)
        with np.errstate(over="ignore"):  # a huge value becomes infinite, then saturates
            return (features - self.centre) / self.reach

    def codes(self, features: Floats) -> Ints:
        """Code c stands for c / ONE up to (c + 1) / ONE. Codes saturate at 16 bits."""
        units = np.clip(self.units(features), CODE_MIN / ONE, CODE_MAX / ONE)
        return np.floor(units * ONE).astype(np.int64)


def saturates(codes: Ints) -> Bools:
    """For each kernel, whether a feature lies outside the model's range."""
    return np.any((codes < -ONE) | (codes >= ONE), axis=1)
