"""Synthetic flaws of many forms. They teach filters what a sound kernel does not look like."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from grainsort.arrays import Bools
from grainsort.spec.line.good import FLAWS
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.learning.patches import COLOURED, MARGIN, OWN, Patch
from grainsort.vision.synthetic.noise import smooth_noise

_SQUARE = np.ones((3, 3), np.uint8)


class _Copy:
    """A patch that is being flawed. Sizes are given in radii of a disc with the kernel's area.

    An outline is changed by moving pixels. A painted edge would lack the real rim and shadow, and
    the filters would learn that.
    """

    def __init__(self, patch: Patch, rng: np.random.Generator) -> None:
        own = (patch.pixels[..., 3] >= OWN).view(np.uint8)
        self.rng, self.rgb = rng, patch.pixels[..., :3].astype(np.float32)
        self.points, self.places = np.argwhere(own), np.indices(own.shape, np.float32)
        self.radius = (len(self.points) / np.pi) ** 0.5
        closed = cv2.morphologyEx(own, cv2.MORPH_CLOSE, _SQUARE).astype(np.float32)
        self.inside = (2 * cv2.blur(closed, (3, 3)) - 1).clip(0, 1)
        # Sound kernels are moved a little too, so that resampling does not give a flaw away.
        self.moves = 0.25 * self.noise(self.radius, 2) + rng.uniform(-0.5, 0.5, (2, 1, 1))
        # Mean colour is judged elsewhere, so the filters should not depend on it.
        self.shade(np.ones(own.shape), np.exp(0.1 * rng.standard_normal()) * self.tint(0.01))

    def between(self, least: float, most: float) -> float:
        """At random, with each octave as likely as any other."""
        return float(np.exp(self.rng.uniform(np.log(least), np.log(most))))

    def noise(self, pixels: float, fields: int = 1) -> np.ndarray:
        shape = self.inside.shape
        return np.stack([smooth_noise(self.rng, shape, pixels, pixels) for _ in range(fields)])

    def axes(self, origin: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """How far each pixel lies from `origin` in this direction, and at right angles to it."""
        turn = np.array([direction, [direction[1], -direction[0]]])
        return np.tensordot(turn, self.places - origin[:, None, None], 1)

    def offsets(self) -> np.ndarray:
        """Each pixel's rows and columns from a random point of the kernel."""
        return np.asarray(self.places - self.rng.choice(self.points)[:, None, None])

    def distances(self) -> np.ndarray:
        return np.asarray(np.hypot(*self.offsets()))

    def tint(self, spread: float) -> np.ndarray:
        return np.exp(spread * self.rng.standard_normal(3))

    def shade(self, cover: np.ndarray, gain: np.ndarray | float) -> None:
        self.rgb *= 1 + (cover.reshape(self.inside.shape) * self.inside)[..., None] * (gain - 1)


def _bite(kernel: _Copy) -> None:
    rim = kernel.points[kernel.inside[tuple(kernel.points.T)] < 1]
    point = kernel.rng.choice(rim)
    outward = point - kernel.points.mean(axis=0)
    outward /= np.hypot(*outward) + 1e-3
    out, aside = kernel.axes(point, outward)
    width = kernel.between(0.15, 0.9) * kernel.radius
    depth = kernel.rng.uniform(0.2, 0.6) * kernel.radius
    profile = np.exp(-(np.abs(aside / width) ** kernel.between(1, 4)))
    ragged = 1 + 0.3 * kernel.noise(kernel.between(3, 8))
    pull = depth * profile * ragged * ((out / depth + 1.6) / 0.6).clip(0, 1)
    kernel.moves += pull * outward[:, None, None]


def _break(kernel: _Copy) -> None:
    """An end is gone, along a line that is more or less ragged."""
    middle = kernel.points.mean(axis=0)
    outward = np.linalg.eigh(np.cov(kernel.points.T))[1][:, 1] * kernel.rng.choice([-1, 1])
    outward += 0.5 * kernel.rng.standard_normal(2)
    out, aside = kernel.axes(middle, outward := outward / np.hypot(*outward))
    lanes, own = np.rint(aside - aside.min()).astype(np.intp), tuple(kernel.points.T)
    ends = np.full(lanes.max() + 1, out.min())
    np.maximum.at(ends, lanes[own], out[own])
    ragged = kernel.between(0.01, 0.12) * kernel.radius * kernel.noise(kernel.between(2, 8))
    edge = kernel.rng.uniform(0.2, 0.7) * ends.max() + ragged
    pull = np.maximum(ends[lanes] - edge, 0) * ((out - edge + 5) / 3).clip(0, 1)
    kernel.moves += pull * outward[:, None, None]


def _bend(kernel: _Copy) -> None:
    size = kernel.between(0.25, 1) * kernel.radius
    kernel.moves += size * kernel.rng.uniform(0.13, 0.25) * kernel.noise(size, 2)


def _stain(kernel: _Copy) -> None:
    size = kernel.between(0.2, 1.2) * kernel.radius
    within = size * (1 + 0.35 * kernel.noise(max(2, size / 2))) - kernel.distances()
    cover = (within / kernel.between(1, size / 2 + 1)).clip(0, 1)
    mottling = 1 + kernel.rng.uniform(0, 0.4) * kernel.noise(kernel.between(1.5, 4))
    kernel.shade(cover * mottling.clip(0, 1.3), kernel.rng.uniform(0.25, 0.75) * kernel.tint(0.1))


def _brown(kernel: _Copy) -> None:
    """As by heat, mould or fermentation, which take more blue than green."""
    within = kernel.between(0.5, 4) * kernel.radius - kernel.distances()
    absorbed = kernel.between(0.07, 0.25) * np.array([0, 1, kernel.rng.uniform(1, 3)])
    gain = np.exp(kernel.rng.uniform(-0.2, 0.3) - absorbed)
    kernel.shade((within / kernel.between(2, 8)).clip(0, 1), gain)


def _holes(kernel: _Copy) -> None:
    for _ in range(kernel.rng.choice([1, 1, 2, 4])):
        within = kernel.between(0.05, 0.2) * kernel.radius - kernel.distances()
        kernel.shade((within + 0.5).clip(0, 1), kernel.rng.uniform(0.05, 0.6))


def _roughen(kernel: _Copy) -> None:
    cover = ((kernel.between(0.7, 3) * kernel.radius - kernel.distances()) / 3).clip(0, 1)
    grain = kernel.noise(kernel.between(1, 3.5))
    kernel.shade(cover * grain, 1 - kernel.between(0.07, 0.25) * kernel.tint(0.15))


def _crack(kernel: _Copy) -> None:
    (down, across), angle = kernel.offsets(), kernel.rng.uniform(0, np.pi)
    aside = down * np.cos(angle) - across * np.sin(angle) + 1.5 * kernel.noise(6)
    near = np.hypot(down, across) < kernel.between(0.5, 1.5) * kernel.radius
    cover = (kernel.between(0.8, 1.8) - np.abs(aside)).clip(0, 1)
    kernel.shade(cover * near, kernel.rng.uniform(0.25, 0.6))


_WAYS: dict[str, tuple[Callable[[_Copy], None], ...]] = {
    "chipped": (_bite, _break),
    "bent": (_bend,),
    "marked": (_stain, _holes, _crack),
    "rough": (_roughen,),
    "brown": (_brown,),
}


def flawed(patch: Patch, wanted: Bools, colours: ColourTable, rng: np.random.Generator) -> Patch:
    """With one or two flaws of each kind that is `wanted` among the FLAWS."""
    kernel = _Copy(patch, rng)
    for kind in compress(FLAWS, wanted):
        for way in rng.integers(len(_WAYS[kind]), size=rng.choice([1, 1, 2])):
            _WAYS[kind][way](kernel)
    rows, columns = (kernel.places + kernel.moves).astype(np.float32)
    rgb = cv2.remap(kernel.rgb, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    rgb = np.rint(rgb).clip(0, 255).astype(np.uint8)
    marks = np.asarray(
        cv2.remap(patch.pixels[..., 3].copy(), columns, rows, cv2.INTER_NEAREST), np.uint8
    )
    # What lies beyond the picture is black, and must not become an object.
    coloured = (colours.levels(rgb) > 0) & (cv2.dilate(marks & COLOURED, _SQUARE) > 0)
    own = np.pad((coloured & (marks >= OWN))[MARGIN:-MARGIN, MARGIN:-MARGIN], MARGIN)
    return replace(patch, pixels=np.dstack([rgb, (coloured + OWN * own).astype(np.uint8)]))
