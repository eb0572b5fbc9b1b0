"""Rulers, scale bars and colour cards. They have straight sides and right angles; no seed has."""

from collections.abc import Sequence

import cv2
import numpy as np

from grainsort.errors import InputError
from grainsort.vision.blobs import Blob, blob_of, inland
from grainsort.vision.foreground import Foreground
from grainsort.vision.litter import FAINT
from grainsort.vision.pictures import DPI_RANGE, Picture

_BAR = 4  # a bar is at least this many times as long as it is wide
_MM_PER_INCH = 25.4


def find_man_made(blobs: list[Blob], foreground: Foreground) -> list[Blob]:
    """A card counts once, whatever is printed on it."""
    found = [blob for blob in blobs if _is_square_cut(blob, foreground.mask.shape)]
    found = [b for b in found if foreground.level_of(b) > max(FAINT, 2 * foreground.floor)]
    patches = [blob for blob in found if max(blob.mask.shape) < 1.3 * min(blob.mask.shape)]
    if len(patches) >= 6:  # of a card whose frame is like the backing
        card = blob_of(cv2.convexHull(np.concatenate([patch.outline for patch in patches])))
        found += [card] if card.area < 3 * sum(patch.area for patch in patches) else []
    found = [b for b in found if not any(o.area > b.area and o.holds(b.centre) for o in found)]
    return [blob for blob in found if _lies_on_backing(blob, foreground)]


def _lies_on_backing(blob: Blob, foreground: Foreground) -> bool:
    """A bean's crease may be as straight as a bar, but has the bean on both sides."""
    centre, sides, degrees = cv2.minAreaRect(blob.outline)
    corners = cv2.boxPoints((centre, [side + 14 for side in sides], degrees))
    ring = np.linspace(corners, np.roll(corners, 1, axis=0), 16).reshape(-1, 2).astype(np.intp)
    xs, ys = ring[((ring >= 0) & (ring < foreground.mask.shape[::-1])).all(axis=1)].T
    return bool((foreground.contrast[ys, xs] < 2.5 * foreground.floor).sum() > 0.65 * len(xs))


def find_lettering(blobs: list[Blob], others: list[Blob], foreground: Foreground) -> list[Blob]:
    """Thin strokes beside one of the `others`, such as the "10 mm" of a scale bar."""
    letters = []
    for blob in blobs:
        gap = -max(cv2.pointPolygonTest(other.outline, blob.centre, True) for other in others)
        if gap < 2.5 * min(blob.mask.shape) + foreground.radius:
            ink = blob.mask & foreground.mask[blob.window]
            is_open = cv2.countNonZero(ink) < 0.85 * blob.area / blob.solidity
            if is_open and inland(ink).max() < 0.55 * foreground.radius:
                letters.append(blob)
    return letters


def _is_square_cut(blob: Blob, shape: tuple[int, ...]) -> bool:
    if blob.unevenness < 0.06 or blob.area > 0.5 * shape[0] * shape[1]:
        return False
    if blob.solidity < 0.94 and max(blob.mask.shape) < 0.06 * max(shape):  # kernels that touch
        return False
    _, sides, degrees = cv2.minAreaRect(blob.outline)
    width, length = sorted(side + 1 for side in sides)
    if (width < 12 and length < max(40, 12 * width, 0.04 * max(shape))) or blob.frame_contact(
        shape
    ) > 0.8 * length:
        return False  # too small to tell, or the tray's rim
    hull = cv2.convexHull(blob.outline)
    fill = (cv2.contourArea(hull) + length + width) / (length * width)
    if length > _BAR * width and fill > 0.975:  # its marks may make one side ragged
        return True
    corners = cv2.approxPolyDP(blob.outline, 1.2 + 0.01 * width, True)[:, 0] @ (1, 1j)
    edges = (np.roll(corners, -1) - corners) * np.exp(-1j * np.radians(degrees))
    square = np.abs(edges[np.abs(np.angle(edges**4)) < 4 * np.radians(9)]).sum()
    return bool(square > 0.86 * np.abs(edges).sum() and (fill > 0.9 or length < 2 * width))


def check_ruler(millimetres: float | None, dpi: float | None) -> None:
    if millimetres is not None and dpi is not None:
        raise InputError("--ruler and --dpi both give the scale; leave out one of them")
    if millimetres is not None and not 0 < millimetres < np.inf:
        raise InputError(
            f"--ruler {millimetres:g} is not a length; give the bar's length, in millimetres"
        )


def dpi_by_ruler(picture: Picture, others: Sequence[Blob], millimetres: float) -> float:
    """The scale at which the longest bar among `others` is that long."""
    whole = [other for other in others if not other.touches_frame(picture.rgb.shape)]
    sides = [sorted(cv2.minAreaRect(other.outline)[1]) for other in whole]
    lengths = [length + 1 for width, length in sides if length > _BAR * width]
    if not lengths:
        raise InputError(
            f"{picture.source}: shows no whole bar for --ruler; lay a straight bar, at least "
            f"{_BAR} times as long as wide, clear of the kernels and the picture's edge, "
            "or give --dpi"
        )
    dpi = round(max(lengths) / millimetres * _MM_PER_INCH, 1)
    if not DPI_RANGE[0] <= dpi <= DPI_RANGE[1]:
        raise InputError(
            f"{picture.source}: --ruler {millimetres:g} gives {dpi:g} dpi, which is not a usable "
            "scale; give the bar's length in millimetres"
        )
    return dpi
