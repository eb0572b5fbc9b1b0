"""The camera port as a source of references and training pictures."""

from collections.abc import Generator
from contextlib import closing

from grainsort.arrays import Bytes
from grainsort.errors import InputError
from grainsort.runtime.line.port.driver import PortDriver
from grainsort.runtime.line.port.options import PORT, PortOptions
from grainsort.runtime.pynq_board import PynqBoard
from grainsort.vision.imaging import Imaging
from grainsort.vision.synthetic import BeltChunk

_FRAME_LINES = 32
_BLOCK_LINES = 2048  # several kernels long, since those at a block's ends are lost
_ZOOM_TOLERANCE = 0.02


def check_unscaled(imaging: Imaging, dpi: float | None) -> None:
    """Linux scales other sources for the model. The port's pixels never pass it."""
    if abs((zoom := imaging.zoom(dpi)) - 1) <= _ZOOM_TOLERANCE:
        return
    cause = f"shrinks its pictures {imaging.shrink} times"
    if imaging.shrink <= 1:
        cause = f"needs the camera's pictures scaled by {zoom:.2f}"
    raise InputError(
        f"the model {cause}, and the camera port cannot scale; take pictures with `grainsort line "
        f"capture --source {PORT}`, and train on them with --recipe line --shrink 1"
    )


def open_port(options: PortOptions) -> PortDriver:
    """On the real board."""
    options.check_port()
    return PortDriver(PynqBoard(options.bitstream), options)


def port_frames(options: PortOptions) -> Generator[Bytes, None, None]:
    """A few lines at a time, even while the belt stands."""
    with closing(open_port(options)) as port:
        for block in port.blocks(_FRAME_LINES, by_encoder=False):
            yield block.rgb


def first_lines(port: PortDriver) -> Bytes:
    rgb = next(port.blocks(_FRAME_LINES, by_encoder=False)).rgb
    port.switch(on=False)
    return rgb


def port_blocks(port: PortDriver) -> Generator[BeltChunk, None, None]:
    with closing(port):
        yield from port.blocks(_BLOCK_LINES, by_encoder=True)
