"""Random fields, and the backing that is made of them."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from grainsort.arrays import Bytes

DARK_BACKING = 17, 17, 20


def smooth_noise(
    rng: np.random.Generator, shape: tuple[int, ...], tall: float, wide: float
) -> np.ndarray:
    """Noise of about unit spread, whose blotches are `tall` by `wide` pixels."""
    knots = math.ceil(shape[0] / max(tall, 1)) + 1, math.ceil(shape[1] / max(wide, 1)) + 1
    coarse = rng.standard_normal(knots, np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def backing(
    rng: np.random.Generator,
    rows: int,
    columns: int,
    per_mm: float,
    colour: Sequence[int] = DARK_BACKING,
) -> Bytes:
    """Unevenly lit, with sensor noise and specks of flour."""
    shape = rows, columns
    light = smooth_noise(rng, shape, 40 * per_mm, 40 * per_mm)
    light += 1.3 * rng.standard_normal(shape, np.float32)
    dust = np.zeros(shape, np.uint8)
    for _ in range(rng.poisson(rows * columns / per_mm**2 / 70)):
        centre = int(rng.integers(columns)), int(rng.integers(rows))
        radius = int(rng.uniform(0.03, 0.15) * per_mm)
        cv2.circle(dust, centre, radius, (rng.uniform(30, 130),), cv2.FILLED, cv2.LINE_AA)
    light += cv2.GaussianBlur(dust, (3, 3), 0.7)
    return np.asarray(
        cv2.merge([(light + level).clip(0, 255).astype(np.uint8) for level in colour])
    )
