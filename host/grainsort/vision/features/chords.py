"""The outline of a fruit as 50 horizontal and 50 vertical chords, once it stands upright."""

import math

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.vision.cutout import Cutout
from grainsort.vision.features.size import outline_of

CHORDS = 50
NAMES = tuple(f"{way}_chord_{n:02}" for way in ("row", "column") for n in range(1, CHORDS + 1))

_RADIUS = 80  # every fruit is redrawn with the area of a disc of this radius
_STEM = 21  # and loses whatever is thinner than this
_MAX_SIDE = 1024
_POINTS = 720
_SMOOTHING = 18.0  # points: a fortieth of the outline


def _filled(mask: Bytes) -> Bytes:
    """The largest piece without its holes, at the working scale, with a margin."""
    outline = outline_of(mask)
    left, top, columns, rows = cv2.boundingRect(outline)
    solid = np.zeros((rows, columns), np.uint8)
    cv2.drawContours(solid, [outline], 0, (255,), cv2.FILLED, offset=(-left, -top))
    scale = _RADIUS * math.sqrt(math.pi / cv2.countNonZero(solid))
    scale = min(scale, _MAX_SIDE / max(rows, columns))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    framed = np.pad(solid, math.ceil(1 / scale))
    scaled = cv2.resize(framed, None, fx=scale, fy=scale, interpolation=method)
    return np.pad((scaled > 127).astype(np.uint8), _STEM)


def _without_stem(fruit: Bytes) -> Bytes:
    offsets = np.arange(_STEM) - _STEM // 2
    disc = (np.hypot(*np.meshgrid(offsets, offsets)) <= _STEM / 2).astype(np.uint8)
    body = np.asarray(cv2.morphologyEx(fruit, cv2.MORPH_OPEN, disc), np.uint8)
    return body if body.any() else fruit


def _smoothed(points: np.ndarray, sigma: float) -> np.ndarray:
    """A closed curve of complex points, under a Gaussian of `sigma` points."""
    gain = np.exp(-2 * (math.pi * sigma * np.fft.fftfreq(len(points))) ** 2)
    return np.fft.ifft(np.fft.fft(points) * gain)


def _even_outline(body: Bytes) -> np.ndarray:
    """Evenly spaced complex points round the centroid, free of the pixel staircase."""
    moments = cv2.moments(body, binaryImage=True)
    centroid = complex(moments["m10"], moments["m01"]) / max(moments["m00"], 1)
    points = _smoothed(outline_of(body) @ np.array([1, 1j]) - centroid, 2)
    closed = np.append(points, points[0])
    travelled = np.append(0, np.abs(np.diff(closed)).cumsum())
    stops = np.linspace(0, travelled[-1], _POINTS, endpoint=False)
    return _smoothed(np.interp(stops, travelled, closed), _SMOOTHING)


def _upright(outline: np.ndarray) -> np.ndarray:
    """Turned until its tip, the point farthest from the centroid, lies on the vertical."""
    tip = outline[np.abs(outline).argmax()]
    return outline * 1j * np.exp(-1j * np.angle(tip))


def _chords(along: Floats, across: Floats) -> Floats:
    """The lengths of even cuts through a closed outline, over the longest, the light end first."""
    cuts = along.min() + np.ptp(along) * (np.arange(CHORDS)[:, None] + 0.5) / CHORDS
    rise, run = np.roll(along, -1) - along, np.roll(across, -1) - across
    entering = (along <= cuts).astype(np.float64) - (np.roll(along, -1) <= cuts)
    crossing = across + (cuts - along) * run / np.where(rise == 0, 1, rise)
    lengths = np.abs((entering * crossing).sum(axis=1))
    if lengths.max() < 1e-6:  # a line
        return np.ones(CHORDS)
    if lengths @ (np.arange(CHORDS) - (CHORDS - 1) / 2) < 0:
        lengths = lengths[::-1]
    return lengths / lengths.max()


def measure(cutout: Cutout) -> Floats:
    outline = _upright(_even_outline(_without_stem(_filled(cutout.mask))))
    x, y = outline.real, outline.imag
    return np.concatenate((_chords(y, x), _chords(x, y)))
