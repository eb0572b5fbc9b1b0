"""Synthetic flatbed scans: kernels scattered on a black tray."""

import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from grainsort.arrays import Bytes
from grainsort.errors import InputError
from grainsort.files import staged_folder, write_whole
from grainsort.vision.synthetic.durum import DEFAULT_SHARES, draw_lot
from grainsort.vision.synthetic.noise import backing
from grainsort.vision.synthetic.sprite import Placed, Sprite

TRAY_DPI = 300.0
MAX_PIXELS = 100_000_000

_ROOM_MM2 = 62.0  # of tray for each kernel, which covers about 17
_GAP_MM = 0.7
_BORDER_MM = 2.0
_TRIES = 5000
_CLASS_SHARES = {"vitreous": {"vitreous": 1.0}, "starchy": {"mottled": 0.4, "starchy": 0.6}}


@dataclass(frozen=True)
class Scene:
    """A scan and its truth. `owners` is 0 on the tray and n + 1 on the pixels of `kernels[n]`."""

    rgb: Bytes
    dpi: float
    kernels: tuple[Placed, ...]
    owners: NDArray[np.int32]

    def save(self, path: Path | str) -> None:
        """Write a PNG that carries its scale and says that it is synthetic."""
        file = io.BytesIO()
        picture = Image.fromarray(self.rgb)
        exif = picture.getexif()
        exif[0x010E] = "Synthetic durum, drawn by grainsort"  # ImageDescription
        picture.save(file, "PNG", dpi=(self.dpi, self.dpi), exif=exif, compress_level=1)
        write_whole(path, file.getvalue())


class _Tray:
    """Finds room for one sprite after another. A spot is the (left, top) of a sprite."""

    def __init__(self, rng: np.random.Generator, rows: int, columns: int, per_mm: float) -> None:
        self.rng = rng
        self.owners = np.zeros((rows, columns), np.int32)
        self.kernels: list[Placed] = []
        self.gap, self.border = math.ceil(_GAP_MM * per_mm), math.ceil(_BORDER_MM * per_mm)

    def _under(self, shape: tuple[int, ...], left: int, top: int) -> np.ndarray:
        return self.owners[top : top + shape[0], left : left + shape[1]]

    def _limits(self, sprite: Sprite) -> tuple[int, int]:
        rows, columns = np.subtract(self.owners.shape, sprite.mask.shape) - self.border
        return int(columns), int(rows)

    def spots_apart(self, sprite: Sprite) -> Iterator[tuple[int, int]]:
        halo, (right, bottom) = sprite.halo(self.gap) > 0, self._limits(sprite)
        for _ in range(_TRIES):
            left, top = (int(self.rng.integers(self.border, end)) for end in (right, bottom))
            if not self._under(halo.shape, left - self.gap, top - self.gap)[halo].any():
                yield left, top

    def spots_touching(self, sprite: Sprite) -> Iterator[tuple[int, int]]:
        """Slide off a kernel that is already there, until only the edges overlap."""
        core = cv2.erode(sprite.mask, np.ones((3, 3), np.uint8), borderValue=(0,)) > 0
        centre, (right, bottom) = sprite.placed_at(0, 0), self._limits(sprite)
        for _ in range(_TRIES if self.kernels else 0):
            other = self.kernels[self.rng.integers(len(self.kernels))]
            angle = self.rng.uniform(0, 2 * math.pi)
            for distance in range(max(core.shape)):
                left = round(other.x - centre.x + distance * math.cos(angle))
                top = round(other.y - centre.y + distance * math.sin(angle))
                if not (self.border <= left < right and self.border <= top < bottom):
                    break
                if not self._under(core.shape, left, top)[core].any():
                    yield left, top
                    break

    def place(self, sprite: Sprite, touching: bool) -> tuple[int, int]:
        spot = next(self.spots_touching(sprite), None) if touching else None
        spot = spot or next(self.spots_apart(sprite), None)
        if spot is None:
            raise InputError("the synthetic tray has no room left; choose another seed")
        self.kernels.append(sprite.placed_at(*spot))
        self._under(sprite.mask.shape, *spot)[sprite.mask > 0] = len(self.kernels)
        return spot


def render_tray(
    count: int = 200,
    shares: Mapping[str, float] = DEFAULT_SHARES,
    seed: int = 0,
    *,
    dpi: float = TRAY_DPI,
    touching: float = 0.0,
    aspect: float = 1.6,
) -> Scene:
    """A scan of `count` whole kernels, on a tray `aspect` times as wide as it is tall.

    The share `touching` of them is pushed against a neighbour; the rest are laid apart.
    """
    rng, per_mm = np.random.default_rng(seed), dpi / 25.4
    if count * _ROOM_MM2 * per_mm**2 > MAX_PIXELS:
        raise InputError(f"{count} kernels at {dpi:g} dpi do not fit one scan; use several trays")
    sprites = draw_lot(rng, count, shares, dpi)
    tall_mm = math.sqrt(count * _ROOM_MM2 / aspect)
    rows, columns = (round((max(mm, 10) + 8) * per_mm) for mm in (tall_mm, tall_mm * aspect))
    tray, rgb = _Tray(rng, rows, columns, per_mm), backing(rng, rows, columns, per_mm)
    for index, sprite in enumerate(sprites):
        sprite.paint(rgb, *tray.place(sprite, index >= round(count * (1 - touching))))
    lamp = rng.uniform(0.98, 1.02)  # no two scans are exposed quite alike
    exposed = np.asarray(cv2.convertScaleAbs(rgb, alpha=lamp), np.uint8)
    return Scene(exposed, dpi, tuple(tray.kernels), tray.owners)


def write_training_folder(
    folder: Path, seed: int = 0, *, scans: int = 5, count: int = 100, dpi: float = TRAY_DPI
) -> None:
    """Write `scans` scans of `count` kernels into each of `vitreous` and `starchy` in `folder`.

    Their seeds are drawn from `seed`, so `render_tray` with that seed gives fresh kernels.
    """
    rng = np.random.default_rng(seed)
    with staged_folder(Path(folder)) as staging:
        for label, shares in _CLASS_SHARES.items():
            for scan in range(1, scans + 1):
                scene = render_tray(
                    count, shares, int(rng.integers(2**62, dtype=np.int64)), dpi=dpi
                )
                scene.save(staging / label / f"synthetic-{label}-{scan:02}.png")
