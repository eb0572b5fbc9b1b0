"""Stands in for OpenCV's V4L2 capture, with a belt under it."""

import threading
import time
from dataclasses import dataclass, field

import cv2
import numpy as np

EXPOSURE, AUTO_EXPOSURE, AUTO_WB = (
    cv2.CAP_PROP_EXPOSURE,
    cv2.CAP_PROP_AUTO_EXPOSURE,
    cv2.CAP_PROP_AUTO_WB,
)


@dataclass
class StandIn:
    """Each opening shows `belt` from its top. `end` comes after its last row."""

    belt: np.ndarray
    rows: int = 160
    advance: int = 40
    interval: float = 0.005
    dropped: range = range(0)
    end: str = "vanish"  # or "stall", or "stand"
    obeys: bool = True
    events: list = field(default_factory=list)
    released: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self):
        self.values = {EXPOSURE: 100, AUTO_EXPOSURE: 3, AUTO_WB: 1, cv2.CAP_PROP_GAIN: 8}

    def __call__(self, index, backend):
        assert backend == cv2.CAP_V4L2
        self.events.append("open")
        self.number, self.start = -1, time.monotonic()
        return self

    def isOpened(self):
        return True

    def get(self, key):
        if key == cv2.CAP_PROP_POS_MSEC:  # as a 32-bit board gives it after 25 days
            return 1000 * (self.start + self.number * self.interval) - 2**32
        return self.values.get(key, -1)

    def set(self, key, value):
        if self.obeys:
            self.values[key] = value

    def read(self):
        self.number += 1
        while self.number in self.dropped and self.events.count("open") > 1:
            self.number += 1
        time.sleep(max(0, self.start + self.number * self.interval - time.monotonic()))
        top, last = self.number * self.advance, len(self.belt) - self.rows
        if top > last and self.end != "stand" and self.events.count("open") > 1:
            self.released.wait(30 if self.end == "stall" else 0)
            return False, None
        rgb = self.belt[min(top, last) :][: self.rows]
        if self.values[AUTO_EXPOSURE] != 1:
            self.values[EXPOSURE] = 100 if rgb.mean() < 128 else 50
        return True, (rgb[..., ::-1] * (self.values[EXPOSURE] / 100)).astype(np.uint8)

    def release(self):
        self.events.append("close")
