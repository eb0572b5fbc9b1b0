"""What a lamp and a moving kernel do to a composed strip."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.synthetic.belt import BeltChunk


def lit(rgb: Bytes, light: float) -> Bytes:
    """Under `light` times the usual lamp. The sensor saturates at 255."""
    return rgb if light == 1 else np.asarray(cv2.convertScaleAbs(rgb, alpha=light), np.uint8)


def blurred(rgb: Bytes, lines: int) -> Bytes:
    """Each line is the mean of itself and those before it, `lines` in all."""
    if lines <= 1:
        return rgb
    smeared = cv2.blur(rgb, (1, lines), anchor=(0, lines - 1), borderType=cv2.BORDER_REPLICATE)
    return np.asarray(smeared, np.uint8)


def photographed(
    chunks: Iterable[BeltChunk], light: Callable[[BeltChunk], float], blur: int = 1
) -> Iterator[BeltChunk]:
    """The strip under the `light` of each chunk, smeared over `blur` lines."""
    before: list[Bytes] = []
    for chunk in chunks:
        rgb = np.concatenate([*before, chunk.rgb])
        before = [rgb[-blur:]]
        yield replace(chunk, rgb=lit(blurred(rgb, blur)[-len(chunk.rgb) :], light(chunk)))
