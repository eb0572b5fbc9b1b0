"""Brings the content of an older model file to the current format version."""

from typing import Any

from grainsort.program.serial import converter
from grainsort.vision.stream.colours import ColourTable


def migrated(content: dict[str, Any], version: int) -> dict[str, Any]:
    for step in (_threshold_to_colour_table,)[version - 1 :]:
        step(content)
    return content


def _threshold_to_colour_table(content: dict[str, Any]) -> None:
    """1 to 2. The table gives the same mask, and no seam table or light tracking changes it."""
    if detection := (content["imaging"] or {}).get("detection"):
        threshold = converter.structure(detection.pop("threshold"), int)
        dark_objects = converter.structure(detection.pop("dark_objects"), bool)
        table = ColourTable.of_threshold(threshold, dark_objects)
        detection["colours"] = converter.unstructure(table)
