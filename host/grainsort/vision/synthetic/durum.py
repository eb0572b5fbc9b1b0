"""Draws durum kernels as a scanner sees them.

Glassy endosperm lets light in, so it looks dark amber on black. Chalk scatters light back.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.errors import InputError
from grainsort.vision.synthetic.noise import smooth_noise
from grainsort.vision.synthetic.sprite import Sprite

KINDS = ("vitreous", "mottled", "starchy")
DEFAULT_SHARES: Mapping[str, float] = {"vitreous": 0.7, "mottled": 0.1, "starchy": 0.2}

_AMBER = np.array([196, 138, 62], np.float32)
_CHALK = np.array([232, 201, 146], np.float32)
_GERM = np.array([176, 128, 72], np.float32)
_BRUSH = np.array([218, 196, 156], np.float32)
_LEAST_PER_MM = 10.0  # coarser kernels are drawn at this scale, then shrunk


@dataclass(frozen=True)
class _Body:
    """A kernel lying germ to the left. `along` and `across` run from -1 to 1 over it."""

    along: np.ndarray
    across: np.ndarray
    cover: np.ndarray
    per_mm: float

    def noise(self, rng: np.random.Generator, across_mm: float, along_mm: float) -> np.ndarray:
        return smooth_noise(rng, self.cover.shape, across_mm * self.per_mm, along_mm * self.per_mm)


def _step(field: np.ndarray) -> np.ndarray:
    """A soft step from 0 to 1 as `field` passes zero."""
    return 0.5 + 0.5 * np.tanh(field)


def _mix(rgb: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    return rgb + (other[:, None, None] - rgb) * share


def _normal(rng: np.random.Generator, mean: float, spread: float) -> float:
    return mean + spread * min(2.5, max(-2.5, rng.standard_normal()))


def _body(rng: np.random.Generator, per_mm: float) -> _Body:
    plumpness = _normal(rng, 1, 0.05)
    half_length = _normal(rng, 3.7, 0.17) * plumpness * per_mm
    half_width = _normal(rng, 1.52, 0.08) * plumpness * per_mm
    reach_x, reach_y = int(half_length) + 3, int(1.25 * half_width) + 3
    x = np.arange(-reach_x, reach_x + 1, dtype=np.float32)[None, :]
    y = np.arange(-reach_y, reach_y + 1, dtype=np.float32)[:, None]
    along = x / half_length
    oval = np.maximum(1 - np.abs(along) ** _normal(rng, 2.25, 0.1), 1e-4) ** 0.57
    ripple = 0.014 * smooth_noise(rng, x.shape, 1, 1.2 * per_mm)
    girth = half_width * oval * (1 - _normal(rng, 0.09, 0.04) * along + ripple)
    offset = y - _normal(rng, 0, 0.09) * half_width * (along**2 - 0.4)
    cover = (girth - np.abs(offset) + 0.5).clip(0, 1) * (half_length - np.abs(x) + 0.5).clip(0, 1)
    return _Body(along, (offset / girth).clip(-1, 1), cover, per_mm)


def _chalkiness(rng: np.random.Generator, body: _Body, kind: str) -> np.ndarray:
    clouds = body.noise(rng, 1.5, 2.4) + 0.2 * body.noise(rng, 0.4, 0.7)
    if kind == "vitreous":  # weathering bleaches some glassy kernels evenly
        return min(0.5, rng.exponential(0.09)) + 0.035 * clouds
    share = rng.uniform(0.08, 0.55) if kind == "mottled" else rng.uniform(0.88, 1.0)
    level = float(np.quantile(clouds[body.cover > 0.5], 1 - share))
    return 0.05 + rng.uniform(0.58, 0.95) * _step(3 * (clouds - level))


def _colour(rng: np.random.Generator, body: _Body, chalk: np.ndarray, back_up: bool) -> np.ndarray:
    """Three planes: the endosperm under its bran, the germ at one end, the brush at the other."""
    rgb = _mix(_AMBER[:, None, None], _CHALK, chalk)
    reach = _normal(rng, 0.36, 0.03) if back_up else 0.1
    germ = np.hypot((body.along + 0.9) / reach, body.across / 0.8)
    rgb = _mix(rgb, _GERM, 0.8 * _step(7 * (1 - germ)))
    rgb *= 1 - 0.13 * np.exp(-np.square(8 * (germ - 1)))
    rgb *= 1 + 0.06 * _step(7 * (0.9 - germ)) * body.noise(rng, 0.2, 0.25)
    hairs = body.along - _normal(rng, 0.89, 0.02) + 0.035 * body.noise(rng, 0.1, 1.5)
    rgb = _mix(rgb, _BRUSH, 0.75 * _step(16 * hairs))
    redness = _normal(rng, 0, 0.018)
    tint = np.array([1 + redness / 2, 1 - redness / 2, _normal(rng, 1 - 2 * redness, 0.04)])
    return rgb * (_normal(rng, 1, 0.045) * tint).astype(np.float32)[:, None, None]


def _relief(rng: np.random.Generator, body: _Body, back_up: bool) -> tuple[np.ndarray, np.ndarray]:
    """How much light each point gets, and where it glints."""
    height = np.sqrt((1 - body.across**2) * np.maximum(1 - body.along**4, 0))
    wrinkles = 0.7 * body.noise(rng, 0.13, 0.9) + 0.5 * body.noise(rng, 0.3, 0.2)
    light = 0.66 + 0.35 * height + 0.022 * wrinkles
    middle = body.across - _normal(rng, 0, 0.13) - 0.02 * body.noise(rng, 9, 1.5)
    if back_up:
        glint = np.exp(-np.square(middle / 0.26) - np.square((body.along - 0.1) / 0.55))
    else:
        span = _step(12 * (0.86 - np.abs(body.along)))
        furrow = np.exp(-np.square(middle / 0.075)) + 0.45 * np.exp(-np.square(middle / 0.27))
        light = light * (1 - rng.uniform(0.19, 0.26) * span * furrow)
        glint = 0.7 * np.exp(-np.square((np.abs(middle) - 0.45) / 0.16) - (body.along / 0.55) ** 2)
    return light, glint * (1 + 0.4 * wrinkles)


def _turned(rgba: np.ndarray, degrees: float) -> np.ndarray:
    rows, columns = rgba.shape[:2]
    side = columns + 4
    turn = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), degrees, 1)
    turn[:, 2] += (side - columns) / 2, (side - rows) / 2
    return cv2.warpAffine(rgba, turn, (side, side))


def draw_kernel(rng: np.random.Generator, kind: str, dpi: float) -> Sprite:
    """One kernel at any angle, crease up or down. A mottled one has the class `starchy`."""
    per_mm = dpi / 25.4
    body, back_up = _body(rng, max(per_mm, _LEAST_PER_MM)), rng.random() < 0.5
    chalk = _chalkiness(rng, body, kind)
    light, glint = _relief(rng, body, back_up)
    rgb = _colour(rng, body, chalk, back_up) * light + rng.uniform(14, 30) * glint * (1 - chalk)
    rgb += 2.5 * rng.standard_normal(rgb.shape, np.float32)
    planes = [(plane * body.cover).clip(0, 255).astype(np.uint8) for plane in (*rgb, 255)]
    rgba = _turned(cv2.merge(planes), rng.uniform(0, 360))
    scale = per_mm / body.per_mm
    rgba = cv2.resize(rgba, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    left, top, columns, rows = cv2.boundingRect(rgba[..., 3].copy())
    rgba = rgba[top : top + rows, left : left + columns]
    label = "vitreous" if kind == "vitreous" else "starchy"
    return Sprite(label, kind, rgba.astype(np.uint8))


def _counts(count: int, shares: Mapping[str, float]) -> np.ndarray:
    """Whole numbers of each kind that add up to `count`."""
    weights = [shares.get(kind, 0.0) for kind in KINDS]
    if set(shares) - set(KINDS) or min(weights) < 0 or not 0 < sum(weights) < math.inf:
        raise InputError(
            f"the shares {dict(shares)} describe no lot; give shares of {', '.join(KINDS)}, "
            "none negative and not all zero"
        )
    return np.diff(np.round(np.cumsum([0, *weights]) / sum(weights) * count)).astype(np.intp)


def draw_lot(
    rng: np.random.Generator, count: int, shares: Mapping[str, float], dpi: float
) -> list[Sprite]:
    """`count` kernels in random order, their kinds as near to `shares` as whole numbers allow."""
    if count < 1:
        raise InputError(f"cannot draw {count} kernels; ask for 1 or more")
    if not 50 <= dpi <= 1200:
        raise InputError(f"cannot draw kernels at {dpi:g} dpi; choose 50 to 1200")
    kinds = rng.permutation(np.repeat(np.arange(len(KINDS)), _counts(count, shares)))
    return [draw_kernel(rng, KINDS[kind], dpi) for kind in kinds]
