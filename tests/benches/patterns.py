"""Masks that break labellers, and what scipy finds in them."""

import numpy as np
from scipy import ndimage

from grainsort.arrays import Bools, Bytes
from grainsort.vision.stream.detection import THRESHOLD


def hard_masks(rows: int, columns: int, seed: int = 0) -> dict[str, Bools]:
    rng = np.random.default_rng(seed)
    y, x = np.indices((rows, columns))
    teeth = x % 2 == 0
    depth = np.minimum(np.minimum(x, columns - 1 - x), rows - 1 - y)
    comb = teeth | (y == rows - 1)
    masks = {
        "stripes": teeth & (y <= x % rows),
        "dots on one line": teeth & (y == 1),
        "checkerboard": (x + y) % 2 == 0,
        "comb": comb,
        "staircase": (teeth & (y >= x // 2 % rows)) | (y == rows - 1),
        "staircase back": (teeth & (y >= (columns - x) // 2 % rows)) | (y == rows - 1),
        "nested cups": depth % 2 == 0,
        "rings": np.minimum(depth, y) % 2 == 0,
        "diagonals": (x + y) % 3 == 0,
        "spiral": _spiral(rows, columns),
        "full": np.ones((rows, columns), bool),
    }
    for name in "comb", "staircase", "nested cups":
        masks[f"{name}, upside down"] = masks[name][::-1]
    return masks | {f"noise {share}": rng.random(x.shape) < share for share in (0.2, 0.4, 0.6)}


def _spiral(rows: int, columns: int) -> Bools:
    mask = np.zeros((rows, columns), bool)
    for inset in range(0, min(rows, columns) // 2 - 1, 2):
        ring = mask[inset : rows - inset, inset : columns - inset]
        ring[0], ring[-1], ring[:, -1], ring[2:, 0], ring[2, 1] = (True,) * 5
    return mask


def stacked(masks: list[Bools]) -> Bools:
    """One strip, with an empty line after each mask."""
    return np.vstack([np.pad(mask, ((0, 1), (0, 0))) for mask in masks])


def painted(mask: Bools, seed: int = 0) -> Bytes:
    """Random colours, with a grey level over THRESHOLD on the mask alone."""
    rng, shape = np.random.default_rng(seed), (*mask.shape, 3)
    bright, dark = rng.integers(THRESHOLD + 1, 256, shape), rng.integers(0, THRESHOLD + 1, shape)
    return np.where(mask[..., None], bright, dark).astype(np.uint8)


def scipy_objects(mask: Bools) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows and columns of each object's pixels, in the order in which the objects end."""
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    pixels = ndimage.value_indices(labels, ignore_value=0).values()
    return sorted(pixels, key=lambda pixel: (pixel[0] * mask.shape[1] + pixel[1]).max())
