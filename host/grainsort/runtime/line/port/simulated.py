"""The camera port on the virtual board, whose sensor repeats a piece of the synthetic belt."""

from itertools import islice
from typing import Any

import numpy as np

from grainsort.runtime.line.port.driver import PortDriver
from grainsort.runtime.line.port.options import SECOND, PortOptions
from grainsort.runtime.line.sources import Source

NAME = "the camera port, with a simulated sensor on the synthetic belt"
_CHUNKS = 16


def simulated_port(board: Any, belt: Source, options: PortOptions) -> PortDriver:
    """`board` is a `sim.camera_board.CameraBoard`."""
    board.show(np.concatenate([chunk.rgb for chunk in islice(belt.chunks, _CHUNKS)]))
    counts = options.count_cycles and SECOND / options.count_cycles
    board.pace(triggered=bool(options.line_rate), counts_per_s=counts)
    return PortDriver(board, options)
