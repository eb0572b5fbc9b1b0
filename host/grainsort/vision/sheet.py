"""The sheet, plate or lit disc that the kernels lie on. What is beyond it is not the sample."""

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.background import CROP_SIDE, count_dents, sample
from grainsort.vision.blobs import disc

_SURVEY = 256
_BARE = 35  # the most contrast that bare backing has


def find_sheet(contrast: Bytes) -> Bytes | None:
    """1 on the sheet and 0 beyond it. None where the backing fills the picture."""
    survey = sample(contrast, _SURVEY)
    frame = np.concatenate((survey[0], survey[-1], survey[:, 0], survey[:, -1]))
    if min(contrast.shape) <= CROP_SIDE or np.mean(frame > _BARE) < 0.2:
        return None
    bare = cv2.morphologyEx((survey <= _BARE).astype(np.uint8), cv2.MORPH_OPEN, disc(1))
    edges, _ = cv2.findContours(bare, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not edges:
        return None
    edge = max(edges, key=cv2.contourArea)
    hull = cv2.convexHull(edge)
    inside = cv2.fillPoly(np.zeros_like(survey), [hull], (1,))
    if not 0.08 < inside.mean() < 0.95 or cv2.contourArea(edge) < 0.85 * cv2.contourArea(hull):
        return None
    beyond = survey[cv2.dilate(inside, disc(4)) > cv2.dilate(inside, disc(1))]
    # A shadow rises slowly, and a layer of kernels has a lumpy edge.
    if not beyond.size or np.percentile(beyond, 25) < 1.5 * _BARE or count_dents(edge) >= 20:
        return None
    inner = cv2.resize(cv2.erode(inside, disc(1)) * 255, contrast.shape[::-1])
    return np.asarray(inner > 127, np.uint8)
