"""The parallel camera port: its formats, pins and registers."""

import enum
from typing import Literal

from grainsort.spec.line.pixels import COLUMN_BITS
from grainsort.spec.registers import RegisterMap

PixelFormat = Literal["rgb24", "rgb565", "grey8"]
FrameValid = Literal["gate", "first-row", "ignore"]
DATA_PINS: dict[PixelFormat, int] = {"rgb24": 24, "rgb565": 8, "grey8": 8}
FORMAT_CODES: dict[PixelFormat | None, int] = {None: 0, "rgb24": 1, "rgb565": 2, "grey8": 3}

# Vivado would take a name that ends in `_clk` or `_clock` for a clock of the AXI ports.
CLOCK_PIN = "camera_pclk"
CAPTURE_PORT = "m_axis_capture"

MAX_CLOCK_MHZ = 85
SETUP_NS, HOLD_NS = 3.5, 2.0  # the pins are steady for so long around the clock's rising edge
LOST_CLOCK_CYCLES = 1024
RATE_BITS = 32


class CameraMode(enum.IntFlag):
    ON = 1  # takes effect between two lines
    IN_FRAME = 2  # take only lines that start while frame valid is high
    FIRST_ROW = 4  # take only the first line after frame valid has changed
    ENCODER = 8


class CameraRegister(RegisterMap):
    """A line without the port reads 0 at all of them."""

    CAMERA_FORMAT = 0x300, "read", "0 no port, 1 rgb24, 2 rgb565, 3 grey8"
    CAMERA_MODE = 0x304, "both", "switches", CameraMode
    CAMERA_CLOCK = 0x308, "read", "1 while the pixel clock runs"
    CAMERA_WIDTH = 0x30C, "read", "pixels in the camera's latest line", COLUMN_BITS + 4
    CAMERA_PERIOD = 0x310, "read", "cycles between the starts of its latest two lines", 26
    PATIENCE = 0x314, "both", "most cycles without a line, or without an encoder count", 26
    TRIGGER_RATE = 0x318, "both", f"line triggers in 2^{RATE_BITS} cycles, or encoder counts"
    TICK_RATE = 0x31C, "both", f"steps of `TICK` in 2^{RATE_BITS} encoder counts"
    CAPTURE = 0x320, "write", "sends so many lines to the host; 0 ends a capture early", 16
    LOST_CLOCKS = 0x324, "read", "times that the pixel clock stopped"
    OVERRUNS = 0x328, "read", "times that pixels were lost: too fast, or beyond `WIDTH`"
    ENCODER_COUNTS = 0x32C, "read", "the belt's travel forwards"
