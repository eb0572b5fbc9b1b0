"""Belts composed from the user's own kernels, under the conditions that a line must stand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.features import NAMES, in_units, raw_features
from grainsort.vision.stream.finder import Finder
from grainsort.vision.stream.objects import Objects
from grainsort.vision.synthetic.belt import BeltChunk, joined, lay_belt
from grainsort.vision.synthetic.camera import blurred, lit
from grainsort.vision.synthetic.matching import match_kernels
from grainsort.vision.synthetic.sprite import Sprite, tumbled

_COVERAGE = 0.3
_KERNELS_A_BELT = 120
_KERNELS_ACROSS = 12
_SEAM_KERNELS, _SEAM_PIXELS = 1500, 2_000_000
_VIEWS, _VIEW_PIXELS, _MOST_VIEWS = 8000, 8_000_000, 16
_LAMPS = 0.75, 1.2  # a bright lamp saturates the sensor, and no gain undoes that
_LIGHT_SPREAD = 0.05  # of what is left once the line has made up for the lamp
_BLURS = 1, 3, 1, 2
_SPOTTED = 0.25


@dataclass(frozen=True, eq=False)
class Composer:
    """Lays `sprites` on a backing of this `colour`, for a camera whose pixels have `aspect`."""

    sprites: Sequence[Sprite]
    colour: Sequence[int]
    aspect: float

    @property
    def area(self) -> float:
        return float(np.mean([sprite.area for sprite in self.sprites]))

    @property
    def pixels(self) -> Bytes:
        """A row for each of a sample of the kernels' pixels; those of their rims show backing."""
        rgba = np.concatenate([sprite.rgba[sprite.rgba[..., 3] > 63] for sprite in self.sprites])
        rgba = rgba[:: len(rgba) // _SEAM_PIXELS + 1]
        behind = np.outer(1 - rgba[:, 3] / np.float32(255), np.array(self.colour, np.float32))
        return np.asarray((rgba[:, :3] + behind).clip(0, 255), np.uint8)

    def for_tables(self, fewer: int = 0, spotted: float = _SPOTTED) -> list[BeltChunk]:
        """A share of the kernels is `spotted`. Some belts are pressed, or have no soft edges.

        They have `fewer` kernels where real scans take their place, but a quarter at least.
        """
        rng, belts = np.random.default_rng(0), []
        count = min(_SEAM_KERNELS, _SEAM_PIXELS / self.area, _MOST_VIEWS * len(self.sprites))
        count = max(count - fewer, count / 4)
        for k in range(max(7, round(count / _KERNELS_A_BELT))):
            chosen = rng.integers(len(self.sprites), size=min(_KERNELS_A_BELT, int(count) // 7 + 2))
            sprites = (_perhaps_spotted(self.sprites[n], spotted, rng) for n in chosen.tolist())
            laid = tumbled(sprites, rng, self.aspect)
            if k % 7 == 2:
                laid = map(_hard_edged, laid)
            belts.append(self._belt(list(laid), k, rng, gap=-1 if k % 7 == 4 else 0))
        return belts

    def views(self, detection: Detection) -> Floats:
        """(sprites, views, NAMES): features on a full belt; NaN where not found singly."""
        count = len(self.sprites)
        each = int(np.clip(min(_VIEWS, _VIEW_PIXELS / self.area) // count, 1, _MOST_VIEWS))
        features = np.full((count * each, len(NAMES)), np.nan)
        for belt, views in self.belts(each):
            finder = Finder(belt.rgb.shape[1], detection)
            objects = Objects.joined([finder.push(belt.rgb), finder.flush()])
            found = match_kernels(belt.kernels, objects.boxes, objects.area * (objects.flags == 0))
            raw = raw_features(objects.sums[found[found >= 0].astype(np.intp)], self.aspect)
            features[views[found >= 0]] = in_units(raw, self.aspect)
        return features.reshape(count, each, -1)

    def belts(self, each: int) -> Iterator[tuple[BeltChunk, np.ndarray]]:
        """Each sprite `each` times. A belt comes with its kernels' places among all these."""
        rng = np.random.default_rng(1)
        for k, chosen in enumerate(_batches(rng.permutation(len(self.sprites) * each))):
            sprites = tumbled((self.sprites[index // each] for index in chosen), rng, self.aspect)
            belt = self._belt(list(sprites), k, rng)
            yield belt, np.take(chosen, [kernel.number - 1 for kernel in belt.kernels])

    def _belt(
        self, sprites: list[Sprite], seed: int, rng: np.random.Generator, gap: int = 0
    ) -> BeltChunk:
        widest = max(sprite.mask.shape[1] for sprite in sprites)
        width = max(2 * widest, round(_KERNELS_ACROSS * (self.area / _COVERAGE) ** 0.5))
        belt = joined(
            lay_belt(sprites, width, seed, coverage=_COVERAGE, gap=gap, colour=self.colour)
        )
        assert belt.owners is not None
        blur, lamp = _BLURS[seed % len(_BLURS)], rng.uniform(*_LAMPS) if seed % 3 == 1 else 1
        left_over = 1 + _LIGHT_SPREAD * float(np.clip(rng.standard_normal(), -2.2, 2.2))
        rgb = lit(lit(blurred(belt.rgb, blur), lamp), left_over / lamp)
        return replace(belt, rgb=rgb, owners=np.roll(belt.owners, (blur - 1) // 2, axis=0))


def _batches(order: np.ndarray) -> Iterator[list[int]]:
    for start in range(0, len(order), _KERNELS_A_BELT):
        yield order[start : start + _KERNELS_A_BELT].tolist()


def _perhaps_spotted(sprite: Sprite, chance: float, rng: np.random.Generator) -> Sprite:
    inner = np.argwhere(cv2.erode(sprite.mask, np.ones((5, 5), np.uint8), borderValue=(0,)))
    if rng.random() >= chance or not len(inner):
        return sprite
    row, column = inner[rng.integers(len(inner))]
    radius = (rng.uniform(0.005, 0.04) * sprite.area / np.pi) ** 0.5
    return sprite.spotted(int(column), int(row), radius, rng.choice([0, rng.uniform(0.1, 0.6)]))


def _hard_edged(sprite: Sprite) -> Sprite:
    solid = sprite.rgba * (255 / np.maximum(sprite.rgba[..., 3:], 1)) * sprite.mask[..., None]
    return replace(sprite, rgba=np.rint(solid).clip(0, 255).astype(np.uint8))
