"""Real kernels, cut out of their pictures to be laid on a belt."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.errors import InputError
from grainsort.progress import track
from grainsort.vision.blobs import Blob
from grainsort.vision.cutout import Cutout
from grainsort.vision.fingerprints import fingerprint
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import Picture, read_picture
from grainsort.vision.segment import segment
from grainsort.vision.stream.balance import Colour, gains_for, with_gains
from grainsort.vision.stream.lit import lit_part
from grainsort.vision.synthetic.sprite import Sprite
from grainsort.workers import cluster, parallel

_BACKING_PIXELS = 40  # kept for each kernel
_WORTH_WORKERS = 1000  # pictures


@dataclass(frozen=True, eq=False)
class Cut:
    """A picture's whole kernels, with square pixels, and colours from its bare backing."""

    sprites: tuple[Sprite, ...]
    centres: Floats  # x and y, in the picture's own pixels
    sizes: Floats  # the area and length of every kernel, even of those that were not kept
    backing: Bytes  # a row for each pixel
    touching: int  # kernels that lie against an earlier object
    dpi: float | None
    fingerprint: bytes

    def balanced(self, backing: Colour | None) -> "Cut":
        """As if its picture had been balanced first."""
        if not (backing and len(self.backing)):
            return self
        gains = gains_for(self.backing, backing)
        sprites = (replace(s, rgba=with_gains(s.rgba, np.append(gains, 1))) for s in self.sprites)
        pixels = with_gains(self.backing[None], gains)[0]
        return replace(self, sprites=tuple(sprites), backing=pixels)


def segmented(
    picture: Picture, aspect: float
) -> tuple[Bytes, tuple[int, int], Sequence[tuple[Blob, str]]]:
    """Its lit part with square pixels, that part's left and top, and the objects in it."""
    rows, (left, last) = lit_part(picture.rgb)
    rgb = np.ascontiguousarray(picture.rgb[rows, left : last + 1])
    if aspect != 1:
        rgb = np.asarray(cv2.resize(rgb, None, fx=1, fy=aspect), np.uint8)
    return rgb, (left, rows.start), segment(rgb, "kernels").objects


def cut_kernels(picture: Picture, label: str, zoom: float = 1.0, aspect: float = 1.0) -> Cut:
    """Found by full segmentation, then scaled by `zoom`. `aspect` is that of its pixels."""
    rgb, corner, objects = segmented(picture, aspect)
    sprites, centres, sizes, touching = [], [], [], 0
    covered = np.zeros(rgb.shape[:2], np.uint8)
    for blob, status in objects:
        touching += status == "kernel" and _touches(blob, covered)
        covered[blob.window] |= blob.mask
        if status == "kernel":
            sprite = Sprite.of_cutout(Cutout(rgb[blob.window], blob.mask), label).scaled(zoom, zoom)
            if sprite.area:
                sprites.append(sprite)
                centres.append(blob.centre)
                sizes.append((sprite.area, 2 * zoom * cv2.minEnclosingCircle(blob.outline)[1]))
    rim = 2 * round(1 / min(zoom, 1)) + 3  # blurred edges are neither kernel nor backing
    bare = np.flatnonzero(cv2.dilate(covered, np.ones((rim, rim), np.uint8)) == 0)
    count = min(len(bare), _BACKING_PIXELS * max(len(sprites), 10))
    chosen = bare[np.linspace(0, len(bare) - 1, count).astype(np.intp)]
    places = np.reshape(centres, (-1, 2)) / (1, aspect) + corner
    found = tuple(sprites), places, np.reshape(sizes, (-1, 2)), rgb.reshape(-1, 3)[chosen]
    return Cut(*found, touching, picture.dpi, fingerprint(picture.rgb))


def _touches(blob: Blob, covered: Bytes) -> bool:
    rows, columns = (slice(max(0, part.start - 2), part.stop + 2) for part in blob.window)
    if not (near := covered[rows, columns]).any():
        return False
    top, left = blob.top - rows.start, blob.left - columns.start
    reach = cv2.dilate(near, np.ones((5, 5), np.uint8))[top:, left:]
    return bool(reach[: len(blob.mask), : blob.mask.shape[1]][blob.mask > 0].any())


def cut_files(
    labels: Mapping[Path, str], imaging: Imaging, dpi: float | None, most: int
) -> dict[str, Cut]:
    """By picture, at the scale of `imaging`: about `most` kernels in all, or fewer."""
    paths = list(labels)[:: -(-len(labels) // most)]
    each = -(-most // len(paths))
    jobs = [(path.absolute(), labels[path], imaging, dpi, each) for path in paths]
    if len(paths) < _WORTH_WORKERS or cluster.get():  # its workers see none of these files
        cuts = (_cut_file(*job) for job in jobs)
    else:
        import joblib  # slow to load, and small jobs do without it

        cuts = parallel(len(paths))(joblib.delayed(_cut_file)(*job) for job in jobs)
    return dict(zip(map(str, paths), track(cuts, "Cutting out kernels", len(paths)), strict=True))


def backing_colour(cuts: Iterable[Cut]) -> tuple[int, ...]:
    pixels = np.concatenate([cut.backing for cut in cuts])
    if not len(pixels):
        raise InputError("the pictures show no bare backing; leave a margin around the kernels")
    return tuple(np.median(pixels, axis=0).astype(int).tolist())


def _cut_file(path: Path, label: str, imaging: Imaging, dpi: float | None, most: int) -> Cut:
    picture = read_picture(path, dpi)
    cut = cut_kernels(picture, label, imaging.zoom(picture.dpi), imaging.aspect)
    kept = slice(0, None, max(1, -(-len(cut.sprites) // most)))
    cut = replace(cut, sprites=cut.sprites[kept], centres=cut.centres[kept])
    return cut.balanced(imaging.backing)
