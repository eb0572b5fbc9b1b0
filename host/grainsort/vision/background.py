"""What the empty tray would look like at every point: its colour under uneven light."""

from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.arrays import Bytes

CROP_SIDE = 300  # a smaller picture is a crop, with no tray or table in view
_GRID = 64
_SURVEY = 256
_SAME_COLOUR = 24.0


@dataclass(frozen=True, eq=False)
class Background:
    """`colour` is the median RGB. `surface` is a coarse RGB grid, or None for an even backing."""

    colour: np.ndarray
    surface: np.ndarray | None


def sample(pixels: np.ndarray, side: int) -> np.ndarray:
    """At most `side` by `side` single pixels: averaging would lose the gaps in a full tray."""
    size = min(side, pixels.shape[1]), min(side, pixels.shape[0])
    return cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST)


def find_background(rgb: Bytes) -> Background:
    grid = sample(rgb, _GRID).astype(np.float32)
    colour = _frame_colour(rgb)
    is_crop = min(rgb.shape[:2]) <= _SURVEY
    if not is_crop:
        colour = _sheet_colour(rgb, grid, colour)
    distance = _distance(grid, colour)
    near = distance < _SAME_COLOUR
    is_blanked = near.mean() < 0.4 and (colour.max() < 25 or colour.min() > 240)
    if np.count_nonzero(distance <= 3) >= 0.85 * np.count_nonzero(near) or (is_blanked and is_crop):
        return Background(colour, None)
    surface, bare = _fit_light(grid, near, colour)
    return Background(_median(grid[bare]) if bare.any() else colour, surface)


def _distance(pixels: np.ndarray, colour: np.ndarray) -> np.ndarray:
    gap = np.abs(pixels - colour)
    return np.maximum(np.maximum(gap[..., 0], gap[..., 1]), gap[..., 2])


def _commonest(pixels: np.ndarray) -> np.ndarray:
    """The median of the densest cluster in a list of colours."""
    tried = pixels[:: max(1, len(pixels) // 48)]
    votes = np.maximum(0, 1 - _distance(tried[:, None], pixels[None]) / _SAME_COLOUR).sum(axis=1)
    return _median(pixels[_distance(pixels, tried[votes.argmax()]) < _SAME_COLOUR])


def _median(values: np.ndarray) -> np.ndarray:
    return np.sort(values, axis=0)[len(values) // 2].astype(np.float32)


def _frame_colour(rgb: Bytes) -> np.ndarray:
    """Corners count most, since one object may fill all the rest."""
    along = (1 - np.cos(np.linspace(0, np.pi, 24))) / 2
    ys, xs = (np.rint(along * (side - 1)).astype(np.intp) for side in rgb.shape[:2])
    frame = np.concatenate((rgb[0, xs], rgb[-1, xs], rgb[ys, 0], rgb[ys, -1]))
    if min(rgb.shape[:2]) <= _SURVEY:  # a tight crop may show its blanked backing nowhere else
        corners = rgb[[0, 0, -1, -1], [0, -1, 0, -1]]
        for blank in (corners.max(axis=1) < 25, corners.min(axis=1) > 240):
            if np.count_nonzero(blank) >= 2:
                return _median(corners[blank])
    return _commonest(frame.astype(np.float32))


def _sheet_colour(rgb: Bytes, grid: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The colour of a sheet, plate or lit disc that lies within the frame, or else the frame's."""
    middle = _commonest(grid[10:-10:2, 10:-10:2].reshape(-1, 3))
    is_central = _distance(middle, frame) >= _SAME_COLOUR
    if not is_central:  # an eyepiece's disc may lie anywhere in its dark frame
        is_lit = (grid.min(axis=2) > frame.max() + 2 * _SAME_COLOUR).astype(np.uint8)
        if cv2.blur(is_lit * 100, (_GRID // 4, _GRID // 4)).max() < 75:
            return frame
        middle = _commonest(grid[is_lit > 0][::2])
    survey = sample(rgb, _SURVEY).astype(np.float32)
    distance = _distance(survey, middle)
    tolerance = min(_distance(middle, frame) / 2, max(_SAME_COLOUR, 0.25 * middle.max()))
    alike = (distance < tolerance).astype(np.uint8)
    outlines, _ = cv2.findContours(alike, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    sheet = max(outlines, key=cv2.contourArea, default=np.zeros((1, 1, 2), np.int32))
    area = cv2.contourArea(sheet)
    if area < 0.1 * alike.size or area < 0.85 * cv2.contourArea(cv2.convexHull(sheet)):
        return frame
    if count_dents(sheet) >= 20:  # a packed layer of kernels
        return frame
    if is_central and area > max(0.2 * alike.size, 0.92 * np.prod(cv2.minAreaRect(sheet)[1])):
        return middle
    # A plate differs from one large bean or fruit in being even, with distinct things lying on it.
    inside = cv2.drawContours(np.zeros_like(alike), [sheet], 0, (1,), cv2.FILLED)
    things = ((distance > max(50, tolerance)) & (inside > 0)).astype(np.uint8)
    count = np.count_nonzero(cv2.connectedComponentsWithStats(things)[2][1:, cv2.CC_STAT_AREA] >= 4)
    grey = cv2.blur(survey.mean(axis=2), (2, 2))
    relief = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    roughness = _median(relief[alike * inside > 0]) / (middle.mean() + 40)
    tinted = np.ptp(middle) > 40 and middle.argmin() == 2 and middle[0] > 0.6 * middle[1]
    is_plate = count >= 5 and not tinted and roughness < (0.03 if count < 30 else 0.1)
    is_lit = count >= 1 and roughness < 0.015 and middle.mean() > frame.mean() + 80
    return middle if is_plate or is_lit else frame


def count_dents(outline: np.ndarray) -> int:
    """How many separate stretches of the outline lie well inside its convex hull."""
    hull = cv2.convexHull(outline)
    depths = [cv2.pointPolygonTest(hull, point, True) for point in outline[:, 0].tolist()]
    deep = np.array(depths) > 2.5
    return int(np.count_nonzero(deep & ~np.roll(deep, 1)))


def _fit_light(
    grid: np.ndarray, bare: np.ndarray, colour: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Grow the bare region outwards under a quadratic, then follow what the quadratic missed."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in grid.shape[:2]), indexing="ij")
    terms = np.stack((np.ones_like(x), x, y, x * y, x * x, y * y), axis=2).astype(np.float32)
    damping = np.diag([1e-3, 1, 1, 1, 1, 1]).astype(np.float32)
    for _ in range(4):
        known = terms[bare]
        weights = np.linalg.solve(known.T @ known + damping, known.T @ (grid[bare] - colour))
        trend = terms @ weights + colour
        bare = _still_bare(grid, trend, bare)
    for _ in range(3):
        share = cv2.GaussianBlur(bare.astype(np.float32), (0, 0), 2.5) + 0.02
        missed = cv2.GaussianBlur((grid - trend) * bare[..., None], (0, 0), 2.5)
        surface = trend + missed / share[..., None]
        bare = _still_bare(grid, surface, bare)
    return surface.clip(0, 255), bare


def _still_bare(grid: np.ndarray, surface: np.ndarray, bare: np.ndarray) -> np.ndarray:
    distance = _distance(grid, surface)
    spread = float(_median(distance[bare])) if bare.any() else 0.0
    return distance < min(max(3 * spread, 6 + 0.04 * float(surface.mean())), 40)
