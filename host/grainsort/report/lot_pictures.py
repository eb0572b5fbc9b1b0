"""The annotated scans and the gallery of a lot report."""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.arrays import Bytes, Ints
from grainsort.lot.classification import Classified
from grainsort.progress import track
from grainsort.vision.annotate import annotate
from grainsort.vision.pictures import read_picture

SCAN_SIDE = 1400
PER_OUTCOME = 24
THUMBNAIL_SIDE = 64  # of a typical kernel, as shown; stored at twice that, for print


@dataclass(frozen=True)
class CaptionedPicture:
    caption: str
    jpeg: bytes
    width: int


def lot_pictures(
    classified: Classified,
) -> tuple[list[CaptionedPicture], dict[str, list[CaptionedPicture]]]:
    """The scans that kept their outlines, and some objects of each outcome, all at one scale."""
    pictures = list(classified.outcomes_by_picture())
    chosen = _chosen(classified)
    scaled = all(picture.dpi for picture, _ in pictures)
    scales = [picture.dpi if scaled and picture.dpi else 1.0 for picture, _ in pictures]
    sides = [p.boxes[:, 2:].max(axis=1) / scales[i] for i, (p, _) in enumerate(pictures) if len(p)]
    typical = float(np.median(np.concatenate(sides))) if sides else 1.0

    scans: list[CaptionedPicture] = []
    gallery: dict[str, list[CaptionedPicture]] = defaultdict(list)
    needed = [i for i, (picture, _) in enumerate(pictures) if picture.outlines or i in chosen]
    for index in track(needed, "Drawing", len(needed)):
        picture, outcomes = pictures[index]
        rgb = read_picture(picture.source).rgb
        if picture.outlines:
            classes = classified.model.classes
            drawn = annotate(rgb, picture, list(outcomes), classes=classes, longest_side=SCAN_SIDE)
            scans.append(CaptionedPicture(picture.source, _jpeg(drawn), drawn.shape[1]))
        zoom = 2 * THUMBNAIL_SIDE / typical / scales[index]
        for row in chosen.get(index, []):
            crop = _crop(rgb, picture.boxes[row], zoom)
            caption = f"{picture.source}, item {row + 1}"
            gallery[outcomes[row]].append(
                CaptionedPicture(caption, _jpeg(crop), max(1, crop.shape[1] // 2))
            )
    return scans, dict(gallery)


def _chosen(classified: Classified) -> dict[int, list[int]]:
    """The objects to show, by picture. They come from the scans that are read anyway, if any do."""
    in_scans: dict[str, list[tuple[int, int]]] = defaultdict(list)
    anywhere: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, (picture, outcomes) in enumerate(classified.outcomes_by_picture()):
        for row in np.flatnonzero(np.isin(picture.statuses, ("kernel", "clump"))).tolist():
            (in_scans if picture.outlines else anywhere)[outcomes[row]].append((index, row))
    chosen = defaultdict(list)
    for places in {**anywhere, **in_scans}.values():
        count = min(PER_OUTCOME, len(places))
        for i in range(count):
            index, row = places[i * len(places) // count]
            chosen[index].append(row)
    return dict(chosen)


def _crop(rgb: Bytes, box: Ints, zoom: float) -> Bytes:
    left, top, columns, rows = box.tolist()
    margin = 1 + max(columns, rows) // 16
    crop = rgb[
        max(0, top - margin) : top + rows + margin, max(0, left - margin) : left + columns + margin
    ]
    zoom = min(zoom, 4 * THUMBNAIL_SIDE / max(crop.shape[:2]))  # a heap must not fill the page
    size = max(1, round(crop.shape[1] * zoom)), max(1, round(crop.shape[0] * zoom))
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(crop, size, interpolation=method), np.uint8)


def _jpeg(rgb: Bytes) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
