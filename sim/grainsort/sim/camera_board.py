"""The virtual board with a sensor and a belt encoder on the line's camera port."""

from ctypes import c_bool, c_double, c_uint32, c_void_p

from grainsort.arrays import Bytes
from grainsort.sim.line_board import LineBoard
from grainsort.sim.sensor import pin_words
from grainsort.spec.line.camera import MAX_CLOCK_MHZ
from grainsort.spec.registers import CLOCK_MHZ


class CameraBoard(LineBoard):
    """Nothing comes from the sensor until it has a strip and a pace. A trace shows its lines."""

    functions = LineBoard.functions | {
        "board_show": (None, [c_void_p, c_void_p, c_uint32, c_uint32]),
        "board_pace": (None, [c_void_p, c_double, c_uint32, c_bool, c_double]),
    }

    def show(self, rgb: Bytes) -> None:
        """From its next line on, the sensor sends this strip again and again."""
        assert self._build.camera
        words = pin_words(rgb, self._build.camera)
        self.call("show", words.ctypes.data, *words.shape)

    def pace(
        self,
        mhz: float = MAX_CLOCK_MHZ,
        blanking: int = 16,
        *,
        triggered: bool = False,
        counts_per_s: float = 0.0,
    ) -> None:
        """Set the sensor's clock, its idle clocks after a line, and the encoder's rate."""
        self.call("pace", mhz / CLOCK_MHZ, blanking, triggered, counts_per_s / (CLOCK_MHZ * 1e6))
