"""Seeded pictures of synthetic durum, with each kernel labelled. See docs/guides/synthetic.md."""

from grainsort.vision.synthetic.belt import BELT_DPI, BeltChunk, lay_belt, render_belt
from grainsort.vision.synthetic.durum import DEFAULT_SHARES, KINDS, draw_lot
from grainsort.vision.synthetic.sprite import Placed, Sprite
from grainsort.vision.synthetic.tray import TRAY_DPI, Scene, render_tray, write_training_folder

__all__ = [
    "BELT_DPI",
    "DEFAULT_SHARES",
    "KINDS",
    "TRAY_DPI",
    "BeltChunk",
    "Placed",
    "Scene",
    "Sprite",
    "draw_lot",
    "lay_belt",
    "render_belt",
    "render_tray",
    "write_training_folder",
]
