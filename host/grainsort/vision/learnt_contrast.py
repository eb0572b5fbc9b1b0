"""A second look, for cloth, wood, deep shadows and faint kernels.

The clearest kernels show their colour, and the bare parts show how the backing varies. The contrast
is then Fisher's discriminant: the mix of red, green and blue that tells the two apart best.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.blobs import Blob, disc, find_blobs
from grainsort.vision.foreground import Foreground, cleared, find_foreground

_SIDES = (1200, 600, 300)  # a weave averages out in the smaller pictures, and small kernels too
_LEVELS = 2.5 * 1.5 ** np.arange(12)  # in standard deviations of the backing
_LEAST_SEPARATION = 4.5
_KERNEL_LEVEL = 130
_HEADROOM = 60
_TRIM = 13  # takes back what the blur adds to an outline
_BAND_PIXELS = 1 << 18


@dataclass(frozen=True, eq=False)
class _View:
    """A reduced picture. `clear` are the smooth things that stand out from its backing."""

    rgb: np.ndarray
    backing: np.ndarray
    clear: list[Blob]

    @property
    def worth(self) -> float:
        return float(sum(blob.area**0.5 for blob in self.clear) / max(self.rgb.shape))


def learnt_foreground(rgb: Bytes, first: Foreground, others: list[Blob]) -> Foreground | None:
    """None where nothing stands out from the backing's own pattern. `others` are left out."""
    longest = max(rgb.shape)
    views, small = [], rgb
    for side in sorted({min(side, longest) for side in _SIDES}, reverse=True):
        size = [max(1, round(n * side / longest)) for n in rgb.shape[1::-1]]
        small = np.asarray(cv2.resize(small, size, interpolation=cv2.INTER_AREA))
        views.append(_view(small, first))
    view = max(views, key=lambda view: view.worth)
    if not view.clear:
        return None
    inside = _resized(first.sheet, view.rgb) > 0 if first.sheet is not None else True
    backing = view.backing
    radius = float(np.median([b.area / cv2.arcLength(b.outline, True) * 2 for b in view.clear]))
    smooth = cv2.GaussianBlur(view.rgb, (0, 0), max(0.3, 0.15 * radius))
    bare = _bare(first, view.rgb)
    for _ in range(3):
        offsets = smooth - backing
        colours = np.array([cv2.mean(offsets[b.window], b.mask)[:3] for b in view.clear])
        colour = np.median(colours, axis=0)
        weights = _discriminant(colour, offsets[bare], backing.mean(axis=(0, 1)))
        level = cv2.transform(offsets, weights[None])  # 0 on the backing, 1 on a kernel
        solid = cv2.morphologyEx((level > 0.5).astype(np.uint8), cv2.MORPH_OPEN, disc(radius / 3))
        bare = (cv2.dilate(solid, disc(radius / 3 + 1)) == 0) & inside
        if bare.mean() < 0.05:
            return None
        backing = _local_colour(view.rgb, bare & (level > -0.5))
    spread = np.percentile(level[bare], 97.7) / 2  # shadows and folds fall on the other side
    if spread * _LEAST_SEPARATION > 1:
        return None
    zoom = longest / max(view.rgb.shape)
    contrast = _contrast(rgb, backing, weights * _KERNEL_LEVEL, 0.09 * radius * zoom)
    area = np.median([blob.area for blob in view.clear])
    for blob, own in zip(view.clear, colours, strict=True):  # a black kernel among white ones
        is_odd = own @ weights < 0.3 and 0.3 * area < blob.area < 3 * area
        if is_odd and np.linalg.norm(own) > 0.5 * np.linalg.norm(colour):
            outline = np.rint((blob.outline + 0.5) * zoom - 0.5).astype(np.int32)
            cv2.fillPoly(contrast, [outline], (_KERNEL_LEVEL,))
    noise = np.percentile(_resized(contrast, bare)[bare], 99)
    floor = round(np.clip(noise, 0.17 * _KERNEL_LEVEL, 0.42 * _KERNEL_LEVEL))
    return find_foreground(cleared(contrast, others), first.sheet, floor)


def _resized(plane: np.ndarray, like: np.ndarray) -> np.ndarray:
    return cv2.resize(plane, like.shape[1::-1])


def _bare(first: Foreground, like: np.ndarray) -> np.ndarray:
    bare = _resized(first.mask, like) == 0
    if first.sheet is not None:
        bare &= _resized(first.sheet, like) > 0
    return bare if bare.mean() > 0.05 else np.ones_like(bare)


def _view(small: Bytes, first: Foreground) -> _View:
    rgb, bare = cv2.GaussianBlur(small.astype(np.float32), (3, 3), 0), _bare(first, small)
    for _ in range(3):  # faint kernels are among the bare pixels at first
        backing = _local_colour(rgb, bare)
        offsets = rgb - backing
        whitening = np.linalg.inv(np.linalg.cholesky(_covariance(offsets[bare])))
        distance = np.sqrt(cv2.transform(cv2.transform(offsets, whitening) ** 2, np.ones((1, 3))))
        odd = cv2.dilate((cv2.blur(distance, (5, 5)) > 2.3).astype(np.uint8), disc(2)) > 0
        if not 0.03 < np.count_nonzero(odd & bare) / np.count_nonzero(bare) < 0.7:
            break
        bare &= ~odd
    if first.sheet is not None:
        distance *= _resized(first.sheet, small)
    clear = []
    for level in _LEVELS:
        for blob in find_blobs((distance > level).astype(np.uint8), 30):
            if blob.is_smooth and not blob.touches_frame(rgb.shape):
                # A thing with a sharp edge is flat on top, and this is its outline at half height.
                low, top = np.percentile(distance[blob.window][blob.mask > 0], (30, 80))
                if 0.4 * top < level < 0.6 * top and low > 0.72 * top:
                    clear.append(blob)
    return _View(rgb, backing, clear)


def _local_colour(rgb: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """The mean colour of the bare pixels near each point."""
    size = [max(1, round(96 * n / max(rgb.shape))) for n in rgb.shape[1::-1]]
    weight = bare.astype(np.float32)
    total, share = (
        cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p in (rgb * weight[..., None], weight)
    )
    colour = total.sum(axis=(0, 1)) / max(share.sum(), 1e-6)
    for sigma in (10, 3):
        near = cv2.GaussianBlur(share, (0, 0), sigma)[..., None] + 0.03
        colour = (cv2.GaussianBlur(total, (0, 0), sigma) + 0.03 * colour) / near
    return _resized(colour, rgb)


def _covariance(offsets: np.ndarray) -> np.ndarray:
    some = offsets[:: len(offsets) // 20_000 + 1].astype(np.float64)
    return some.T @ some / len(some) + np.eye(3)


def _discriminant(colour: np.ndarray, bare: np.ndarray, backing: np.ndarray) -> np.ndarray:
    """Weights that give 1 for a kernel's `colour`, and as little as can be for `bare` pixels."""
    covariance = _covariance(bare)
    covariance += np.eye(3) * (0.02 * np.trace(covariance) + 0.001 * colour @ colour)
    # A dark kernel differs from a shadow by hue alone, if the hue is clear of the noise.
    hue = colour - backing * (colour @ backing) / (backing @ backing + 1)
    if colour @ backing < 0 and hue @ hue > 7 * np.sqrt(hue @ covariance @ hue) + 1:
        covariance += np.outer(backing, backing) * 4
    weights = np.linalg.solve(covariance, colour)
    return np.asarray(weights / max(weights @ colour, 1e-9))


def _contrast(rgb: Bytes, backing: np.ndarray, weights: np.ndarray, blur: float) -> Bytes:
    height, width = rgb.shape[:2]
    tall = cv2.resize(cv2.transform(backing, weights[None]), (backing.shape[1], height))
    contrast = np.empty((height, width), np.uint8)
    rows = max(1, _BAND_PIXELS // width)
    for top in range(0, height, rows):
        band = cv2.transform(rgb[top : top + rows].astype(np.float32), weights[None])
        band += _HEADROOM - _resized(tall[top : top + rows], band)
        contrast[top : top + rows] = band.clip(0, 255)
    cv2.GaussianBlur(contrast, (0, 0), max(0.8, blur), dst=contrast)
    return cv2.subtract(contrast, _HEADROOM + _TRIM, dst=contrast)  # type: ignore[call-overload]
