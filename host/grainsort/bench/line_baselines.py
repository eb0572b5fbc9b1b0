"""The line's features on the CPU, as fast as we can make them. Both find bright objects."""

import ctypes
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.backends.c.instruction_sets import best_instruction_set
from grainsort.errors import ToolError
from grainsort.spec.line.features import BINS
from grainsort.tools import cache_folder, find_compiler, run_tool
from grainsort.vision.stream.detection import THRESHOLD, Detection
from grainsort.vision.stream.features import NAMES, SPOT_NAMES

Measure = Callable[[Bytes, Detection], Floats]
MEASURED = tuple(name for name in NAMES if name not in SPOT_NAMES)
_LABELS = 1 << 14


def in_opencv(rgb: Bytes, detection: Detection) -> Floats:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    mask = cv2.threshold(grey, THRESHOLD, 1, cv2.THRESH_BINARY)[1]
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
    rows = []
    for label, (left, top, columns, lines, area) in enumerate(boxes.tolist()):
        if label and area >= detection.smallest:
            window = np.s_[top : top + lines, left : left + columns]
            own = (labels[window] == label).view(np.uint8)
            moments = cv2.moments(own, binaryImage=True)
            across, along, mixed = (moments[name] / area for name in ("mu20", "mu02", "mu11"))
            stretch = abs(complex(across - along, 2 * mixed))
            axes = (abs(8 * (across + along + sign * stretch)) ** 0.5 for sign in (1, -1))
            variance = cv2.meanStdDev(grey[window], mask=own)[1][0, 0] ** 2
            shares = cv2.calcHist([grey[window]], [0], own, [BINS], [0, 256]).ravel() / area
            rows.append([area, *axes, variance, *cv2.mean(rgb[window], own)[:3], *shares.tolist()])
    return np.reshape(rows, (-1, len(MEASURED)))


def in_c() -> Measure:
    """Compiles line.c."""
    source = Path(__file__).with_name("line.c")
    flags = "-std=c99", "-O3", *best_instruction_set().flags, "-shared", "-fPIC"
    with tempfile.TemporaryDirectory(dir=cache_folder("native")) as folder:
        compiler = find_compiler("CC", "gcc", "clang", "cc")
        run_tool([*compiler, *flags, str(source), "-o", "line.so", "-lm"], Path(folder))
        function = ctypes.CDLL(str(Path(folder) / "line.so")).measure
    features = np.empty((_LABELS, len(MEASURED)))

    def measure(rgb: Bytes, detection: Detection) -> Floats:
        rgb, limits = np.ascontiguousarray(rgb), (THRESHOLD, detection.smallest)
        if (found := function(rgb.ctypes, *rgb.shape[:2], *limits, features.ctypes, _LABELS)) < 0:
            raise ToolError("the strip has too many objects")
        return features[:found]

    return measure
