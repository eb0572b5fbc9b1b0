"""A camera that OpenCV reads. On Linux that is V4L2, the only one here with controls and times."""

import re
import sys
import time
from collections.abc import Iterable

import cv2
import numpy as np

from grainsort.errors import InputError
from grainsort.runtime.line.cameras.camera import Camera, CameraError, Controls, Frame

_CONTROLS = {
    "exposure": cv2.CAP_PROP_EXPOSURE,
    "gain": cv2.CAP_PROP_GAIN,
    "white_balance": cv2.CAP_PROP_WB_TEMPERATURE,
}
_MANUAL = {cv2.CAP_PROP_AUTO_EXPOSURE: 1, cv2.CAP_PROP_AUTO_WB: 0}  # 1 is V4L2_EXPOSURE_MANUAL
_ABSENT = -1
_OLDEST_MS = 10_000


class OpenCvCamera(Camera):
    def __init__(self, name: str) -> None:
        self.name, self._is_v4l2, self._has_begun = name, sys.platform == "linux", False
        # Left to choose, a distribution's OpenCV takes GStreamer, whose controls mean other things.
        backend = cv2.CAP_V4L2 if self._is_v4l2 else cv2.CAP_ANY
        self._capture = cv2.VideoCapture(int(re.sub(r"\D", "", name) or 0), backend)
        if not self._capture.isOpened():
            raise InputError(f"{name}: is no camera that gives frames; check it, or give another")
        self._modes = self._values(_MANUAL)

    def read(self) -> Frame:
        has_frame, bgr = self._capture.read()
        if not has_frame:
            raise CameraError("camera_lost", f"{self.name}: gives no more frames; check its cable")
        # OpenCV throws V4L2's first frame away, and hides the frames' numbers.
        dropped, self._has_begun = None if self._has_begun else int(self._is_v4l2), True
        rgb = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
        return Frame(rgb, self._capture_time(), dropped)

    def is_automatic(self) -> bool:
        return any(mode != _MANUAL[key] for key, mode in self._values(_MANUAL).items())

    def controls(self) -> Controls:
        values = self._values(_CONTROLS.values())
        return {name: values[key] for name, key in _CONTROLS.items() if key in values}

    def lock(self, controls: Controls) -> None:
        for key in self._modes:
            self._capture.set(key, _MANUAL[key])
        for name in controls.keys() & self.controls().keys():
            self._capture.set(_CONTROLS[name], controls[name])

    def close(self) -> None:
        for key, mode in self._modes.items():
            self._capture.set(key, mode)
        self._capture.release()

    def _values(self, keys: Iterable[int]) -> dict[int, float]:
        values = {key: self._capture.get(key) for key in keys if self._is_v4l2}
        return {key: value for key, value in values.items() if value != _ABSENT}

    def _capture_time(self) -> float | None:
        """On a 32-bit board, OpenCV's milliseconds wrap after 25 days."""
        stamp, now = self._capture.get(cv2.CAP_PROP_POS_MSEC), time.monotonic()
        age = (1000 * now - stamp) % 2**32
        return now - age / 1000 if self._is_v4l2 and stamp and age < _OLDEST_MS else None
