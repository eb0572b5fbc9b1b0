"""One grey picture that says how far each pixel stands out from the background."""

from typing import Any

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.background import Background, find_background, sample

_DARK = 72  # no shadow shows on a backing darker than this
_BAND_PIXELS, _GREY_BAND_PIXELS = 1 << 16, 1 << 19


def contrast_picture(rgb: Bytes) -> Bytes:
    """0 on the bare tray, and little in its shadows; lightly smoothed."""
    background = find_background(rgb)
    if background.colour.max() < _DARK and np.ptp(background.colour) < _DARK / 2:
        return _lighter_than(background, rgb)
    contrast = _unlike(background, rgb)
    cv2.GaussianBlur(contrast, (3, 3), 0, dst=contrast)
    return contrast


def _lighter_than(background: Background, rgb: Bytes) -> Bytes:
    """A band at a time, so that every step finds it in the processor's cache."""
    height, width = rgb.shape[:2]
    level: Any = round(float(background.colour @ (0.299, 0.587, 0.114)))
    if background.surface is not None:
        light = np.rint(cv2.cvtColor(background.surface, cv2.COLOR_RGB2GRAY)).astype(np.uint8)
        level = cv2.resize(light, (width, height))
    contrast = np.empty((height, width), np.uint8)
    rows = max(32, _GREY_BAND_PIXELS // width)
    for top in range(0, height, rows):
        band = slice(max(0, top - 1), top + rows + 1)
        grey = cv2.cvtColor(rgb[band], cv2.COLOR_RGB2GRAY)
        cv2.subtract(grey, level if background.surface is None else level[band], dst=grey)
        contrast[top : top + rows] = cv2.GaussianBlur(grey, (3, 3), 0)[top - band.start :][:rows]
    return contrast


def _unlike(background: Background, rgb: Bytes) -> np.ndarray:
    """A shadow only dims the backing's colour, so a change of hue counts for more than darkness."""
    surface = (
        background.colour.reshape(1, 1, 3) if background.surface is None else background.surface
    )
    axes = _axes(background.colour)
    backing: np.ndarray = cv2.transform(surface.astype(np.float32), axes)
    backing[..., 0] = np.maximum(backing[..., 0], 1)
    backing[..., 1:] /= backing[..., :1]
    power = _darkness_power(background, sample(rgb, 128), axes, backing)
    height, width = rgb.shape[:2]
    tall = [cv2.resize(plane, (plane.shape[1], height)) for plane in cv2.split(backing)]
    contrast = np.empty((height, width), np.uint8)
    rows = max(1, _BAND_PIXELS // width)
    for top in range(0, height, rows):
        band = rgb[top : top + rows]
        here = [cv2.resize(plane[top : top + rows], band.shape[1::-1]) for plane in tall]
        hue, gain = _hue_and_gain(band, axes, here)
        darkness = cv2.pow(cv2.max(-gain, 0.0), power)
        level = hue + cv2.max(gain, 0.0) * here[0] * 0.58 + darkness * (200 if power == 1 else 150)
        contrast[top : top + rows] = cv2.convertScaleAbs(level)
    return contrast


def _axes(colour: np.ndarray) -> np.ndarray:
    """Unit vectors along the backing's colour and across it."""
    along = colour / np.linalg.norm(colour)
    across = np.cross(along, np.eye(3)[along.argmin()])
    across /= np.linalg.norm(across)
    return np.array([along, across, np.cross(along, across)], np.float32)


def _hue_and_gain(
    rgb: np.ndarray, axes: np.ndarray, backing: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The distance from any shade of the backing, and the change of brightness (-1 is black)."""
    along, first, second = cv2.split(cv2.transform(rgb.astype(np.float32), axes))
    hue = cv2.magnitude(first - along * backing[1], second - along * backing[2])
    gain = along / backing[0] - 1
    return hue * 1.4, gain


def _darkness_power(
    background: Background, survey: np.ndarray, axes: np.ndarray, backing: np.ndarray
) -> int:
    """1 where darkness is all there is to go by; higher to discount shadows."""
    if background.surface is None and background.colour.min() >= 250:
        return 1
    planes = [cv2.resize(plane, survey.shape[1::-1]) for plane in cv2.split(backing)]
    hue, gain = _hue_and_gain(survey, axes, planes)
    if np.count_nonzero(hue > 25) < 0.05 * np.count_nonzero(gain < -0.2):
        return 1
    return 2 if np.ptp(background.colour) < 60 else 3
