"""Synthetic defects, made from sound kernels."""

from dataclasses import replace

import cv2
import numpy as np

from grainsort.vision.synthetic.sprite import Sprite

_SPOT_AREA, _GREY, _BROKEN_TO = 0.02, 0.5, 0.7  # of a kernel's area, brightness and length
SPOILT = "black spot", "grey spot", "broken"


def spoilt(sprite: Sprite, kind: str, rng: np.random.Generator) -> Sprite:
    """`kind` is one of SPOILT, and becomes its label."""
    if kind == "broken":
        return replace(_broken(sprite, rng), label=kind)
    return replace(_spotted(sprite, _GREY * (kind == "grey spot"), rng), label=kind)


def _spotted(sprite: Sprite, shade: float, rng: np.random.Generator) -> Sprite:
    """Anywhere within the kernel, also at its edge."""
    radius = (_SPOT_AREA * sprite.area / np.pi) ** 0.5
    depth = cv2.distanceTransform(np.pad(sprite.mask, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    row, column = rng.choice(np.argwhere(depth >= min(radius + 0.5, depth.max())))
    return sprite.spotted(column, row, radius, shade)


def _broken(sprite: Sprite, rng: np.random.Generator) -> Sprite:
    """Cut across its long axis, at either end."""
    places = np.indices(sprite.mask.shape).transpose(1, 2, 0)
    axis = np.linalg.eigh(np.cov(np.nonzero(sprite.mask)))[1][:, 1] * rng.choice([-1, 1])
    along = places @ axis - (places @ axis)[sprite.mask > 0].min()
    cover = (_BROKEN_TO * (along[sprite.mask > 0].max() + 1) - along).clip(0, 1)
    return replace(sprite, rgba=(sprite.rgba * cover[..., None]).astype(np.uint8))
