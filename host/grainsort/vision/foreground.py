"""Which pixels belong to objects. Each edge is set by its own surroundings alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.blobs import Blob, disc, middle, outlines_of

EDGE_SHARE = 0.4  # of the highest contrast nearby
_LOWEST_FLOOR = 12
_ROUGH_PIXELS = 500_000
_BAND_PIXELS = 1 << 20


@dataclass(frozen=True, eq=False)
class Foreground:
    """`floor` is the contrast that noise stays under; `radius` is about half a kernel's width.

    `sheet` is 1 on the part of the picture that holds the sample, or None if all of it does.
    """

    contrast: Bytes
    mask: Bytes
    floor: int
    radius: float
    outlines: list[np.ndarray]
    sheet: Bytes | None

    def cuts(self, blob: Blob) -> bool:
        """Whether the blob reaches the edge of the picture or of the sheet."""
        return blob.touches_frame(self.mask.shape) or (
            self.sheet is not None and self.contact_of(blob) > 0
        )

    def contact_of(self, blob: Blob) -> int:
        """How many of its pixels lie on the edge of the picture or of the sheet."""
        contact = blob.frame_contact(self.mask.shape)
        if self.sheet is None:
            return contact
        top, left = max(0, blob.top - 1), max(0, blob.left - 1)
        rows, columns = blob.window
        inner = cv2.erode(self.sheet[top : rows.stop + 1, left : columns.stop + 1], disc(1))
        inner = inner[blob.top - top :, blob.left - left :]
        return contact + int((blob.mask > inner[: len(blob.mask), : blob.mask.shape[1]]).sum())

    def without(self, blobs: list[Blob]) -> "Foreground":
        return find_foreground(cleared(self.contrast.copy(), blobs), self.sheet, self.floor)

    def edge_of(self, blob: Blob) -> tuple[float, float]:
        """The median contrast just inside the blob's outline and just outside it."""
        reach = max(3, round(0.12 * min(self.radius, blob.area**0.5)))
        top, left = max(0, blob.top - reach), max(0, blob.left - reach)
        rows, columns = blob.window
        around = self.contrast[top : rows.stop + reach, left : columns.stop + reach]
        mask = cv2.fillPoly(np.zeros_like(around), [blob.outline], (1,), offset=(-left, -top))
        near, far = (np.ones((2 * r + 1, 2 * r + 1), np.uint8) for r in (reach - 2, reach))
        inside = around[cv2.erode(mask, near) > cv2.erode(mask, far)]
        outside = around[cv2.dilate(mask, far) > cv2.dilate(mask, near)]
        return _median(inside, self.level_of(blob)), _median(outside, 0.0)

    def level_of(self, blob: Blob) -> float:
        """The blob's mean contrast."""
        return cv2.norm(self.contrast[blob.window], cv2.NORM_L1, blob.mask) / blob.area

    def fades_out(self, blob: Blob) -> bool:
        """Whether it has no real edge, like a pool of light."""
        inside, outside = self.edge_of(blob)
        return inside - outside < 0.25 * self.level_of(blob)


def _median(values: np.ndarray, default: float) -> float:
    return float(np.sort(values)[len(values) // 2]) if len(values) else default


def cleared(contrast: Bytes, blobs: list[Blob]) -> Bytes:
    """Set the blobs and their blurred edges to 0, in place."""
    for blob in blobs:
        blur = 4 + round(0.1 * min(cv2.minAreaRect(blob.outline)[1]) ** 0.8)
        cv2.fillPoly(contrast, [blob.outline], (0,))
        cv2.polylines(contrast, [blob.outline], True, (0,), 2 * blur)
    return contrast


def find_foreground(contrast: Bytes, sheet: Bytes | None, floor: int | None = None) -> Foreground:
    """Broad shadows, glare and what is beyond the sheet are taken out of `contrast`, in place."""
    floor = floor or _noise_floor(contrast)
    if sheet is not None:
        contrast *= sheet
    step = max(1, round((contrast.size / _ROUGH_PIXELS) ** 0.5))
    small = np.ascontiguousarray(contrast[::step, ::step])
    radius, level = _rough_radius(small, step, floor)
    _remove_plateaus(contrast, radius, floor, level)
    reach = int(np.clip(round(0.25 * radius), 3, 40))
    window = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    mask = np.empty_like(contrast)
    rows = max(8 * reach, _BAND_PIXELS // contrast.shape[1])
    for top in range(0, len(mask), rows):
        start = max(0, top - reach)
        peaks = cv2.dilate(contrast[start : top + rows + reach], window)[top - start :][:rows]
        edge = cv2.max(cv2.convertScaleAbs(peaks, peaks, EDGE_SHARE), floor, peaks)
        cv2.compare(contrast[top : top + rows], edge, cv2.CMP_GT, dst=mask[top : top + rows])
    return Foreground(contrast, mask, floor, radius, outlines_of(mask), sheet)


def _noise_floor(contrast: Bytes) -> int:
    """From the pixels that lie a few steps away from the quietest ones."""
    if min(contrast.shape) < 8:
        return _LOWEST_FLOOR
    stride = max(1, min(contrast.shape) // 64)
    here, beside = contrast[::stride, :-3:stride], contrast[::stride, 3::stride]
    levels = np.sort(here, axis=None)
    quiet = np.sort(beside[here <= max(levels[len(levels) // 5], 4)])
    noise, median = int(quiet[len(quiet) * 3 // 4]), int(levels[len(levels) // 2])
    if median > 40 and levels[len(levels) // 100] <= 4:  # a tight crop: its edge is not noise
        noise = min(noise, median // 10)
    return max(_LOWEST_FLOOR, round(min(2.5 * noise, noise + 20)))


def _rough_radius(small: Bytes, step: int, floor: int) -> tuple[float, float]:
    """About half a kernel's width, and the threshold at which the kernels showed.

    Twice area over perimeter is much the same for one kernel and for a chain of them.
    """
    otsu = max(floor, cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)[0])
    fallback = None
    for level in (otsu, max(floor, 0.4 * otsu)):  # a bright rim can lift Otsu's above the kernels
        areas, lengths = _region_sizes(cv2.threshold(small, level, 1, cv2.THRESH_BINARY)[1])
        radii = step * (2 * areas / lengths + 0.5)
        # A table's edge or a heap must not outvote the kernels that lie alone, nor must specks.
        alone = (lengths**2 < 30 * areas) & (areas * step**2 > 100) & (areas < 0.1 * small.size)
        total = areas[areas < 0.9 * small.size].sum()  # without a table that surrounds the tray
        if np.count_nonzero(alone) >= 3 and areas[alone].sum() > 0.02 * total:
            return middle(radii[alone], np.minimum(areas[alone], np.sort(areas[alone])[-3])), level
        fallback = fallback or middle(radii, areas)
    return fallback or 3.0, otsu


def _region_sizes(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's area and perimeter. Those of its holes count where they are many."""
    edges, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(edge) for edge in edges])
    if not (areas > 2).any():
        return np.array([9.0]), np.array([9.0])
    lengths = np.array([cv2.arcLength(edge, True) for edge in edges])
    parents = tree[0, :, 3].astype(np.intp)
    is_hole = (parents >= 0) & (areas > 8)
    is_packed = np.bincount(parents[is_hole], minlength=len(edges)) >= 12
    lengths += is_packed * np.bincount(parents[is_hole], lengths[is_hole], len(edges))
    kept = (parents < 0) & (areas > 2)
    return areas[kept], lengths[kept]


def _remove_plateaus(contrast: Bytes, radius: float, floor: int, level: float) -> None:
    """Subtract what is several kernels wide, and either faint or gently sloping."""
    step = max(1, round(radius / 2), round((contrast.size / _ROUGH_PIXELS) ** 0.5))
    coarse = np.ascontiguousarray(contrast[step // 2 :: step, step // 2 :: step])
    side = 2 * round(3 * radius / step) + 1
    if min(coarse.shape) < 2 * side:
        return
    plateau = cv2.morphologyEx(coarse, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    plateau[plateau < floor // 2] = 0
    strong = (plateau > 0.7 * level).astype(np.uint8)
    count, labels = cv2.connectedComponents(cv2.dilate(strong, np.ones((5, 5), np.uint8)))
    ring = (labels > 0) & (strong == 0)
    owners = labels[ring].astype(np.intp)
    around = np.bincount(owners, plateau[ring], count) / np.bincount(owners, None, count).clip(1)
    plateau[(around < 0.45 * level)[labels] & (strong > 0)] = 0  # a steep side: a large object
    if plateau.max() > floor:
        cv2.subtract(contrast, cv2.resize(plateau, contrast.shape[::-1]), dst=contrast)
