"""Plain synthetic pictures whose content is known exactly."""

import cv2
import numpy as np
from PIL import Image

from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import measure_picture
from grainsort.vision.pictures import Picture

WHEAT = (200, 160, 100)


def blank(colour=(0, 0, 0), rows=600, columns=800):
    return np.full((rows, columns, 3), colour, np.uint8)


def draw(rgb, x, y, length=56, width=28, angle=0, colour=WHEAT):
    axes = round(length * 8), round(width * 8)
    centre = round(x * 16), round(y * 16)
    return cv2.ellipse(rgb, centre, axes, angle, 0, 360, colour, -1, cv2.LINE_AA, 4)


def spread(rgb, colours=(WHEAT,), zoom=1):
    """Twelve kernels, in three rows of four, in the top left 480 x 360 pixels."""
    for index in range(12):
        x, y = 90 + index % 4 * 110, 80 + index // 4 * 110
        colour = colours[index % len(colours)]
        draw(rgb, x * zoom, y * zoom, 56 * zoom, 28 * zoom, 25 * index, colour)
    return rgb


def noisy(rgb, sigma):
    noise = np.random.default_rng(0).normal(0, sigma, (*rgb.shape[:2], 1))
    return (rgb + noise).clip(0, 255).astype(np.uint8)


def measure(rgb, dpi=None, **settings):
    return measure_picture(Picture(rgb, dpi), Imaging(**settings))


def save(rgb, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path, **options)
    return path
