"""What an operator says about the camera port, and the registers that follow from it."""

import math
from dataclasses import dataclass
from pathlib import Path

from grainsort.errors import InputError
from grainsort.runtime.line.timing import CYCLES_PER_MS, MAX_PERIOD, Timing
from grainsort.spec.line.camera import RATE_BITS, CameraMode, CameraRegister, FrameValid

PORT = "port"
SECOND = 1000 * CYCLES_PER_MS
_FRAME_MODES = {"gate": CameraMode.IN_FRAME, "first-row": CameraMode.FIRST_ROW, "ignore": 0}
_LEAST_COUNTS_PER_MM = 5
_LEAST_COUNT_CYCLES = 8
_LEAST_PERIOD = 32
_PATIENCE_CYCLES, _PATIENCE_LINES = 50 * CYCLES_PER_MS, 4


def is_port(name: str) -> bool:
    return name.lower() == PORT


@dataclass(frozen=True, kw_only=True)
class PortOptions:
    """With a `line_rate` the port triggers the camera. `encoder` is in counts a millimetre.

    The line rate, the delay and the pulse then hold at the belt's usual `speed`, in m/s.
    """

    bitstream: Path | None = None
    frame_valid: FrameValid = "gate"
    line_rate: float | None = None
    encoder: float | None = None
    speed: float | None = None

    @property
    def count_cycles(self) -> float:
        """The time of one count at the usual speed; 0 without an encoder."""
        return CYCLES_PER_MS / (self.encoder * self.speed) if self.encoder and self.speed else 0.0

    def check_port(self) -> None:
        rate, slowest, fastest = self.line_rate, SECOND // MAX_PERIOD + 1, SECOND // _LEAST_PERIOD
        if rate is not None and not slowest <= rate <= fastest:
            raise InputError(f"--line-rate {rate:g}: give {slowest} to {fastest:,} a second")
        if self.encoder is None and self.speed is None:
            return
        if self.encoder is None or self.speed is None or not 0 < self.speed < math.inf:
            raise InputError("give --encoder together with --speed, the belt's usual speed above 0")
        if not self.encoder >= _LEAST_COUNTS_PER_MM:
            raise InputError(
                f"--encoder {self.encoder:g}: is too coarse to aim a pulse; use an encoder with "
                f"{_LEAST_COUNTS_PER_MM} counts a millimetre or more, counting each edge of A and B"
            )
        if not _LEAST_COUNT_CYCLES <= self.count_cycles <= _PATIENCE_CYCLES / _PATIENCE_LINES:
            raise InputError(
                f"--encoder and --speed make {1000 * self.encoder * self.speed:,.0f} counts a "
                f"second, and the port takes {SECOND * _PATIENCE_LINES // _PATIENCE_CYCLES} to "
                f"{SECOND // _LEAST_COUNT_CYCLES:,}; give counts a millimetre, and m/s"
            )
        if rate and (counts := SECOND / rate / self.count_cycles) < 2:
            raise InputError(
                f"the encoder gives {counts:.2g} counts for each line, and the line trigger needs "
                "2 or more; use a finer encoder, or a lower --line-rate"
            )

    def port_registers(self, period: int, *, by_encoder: bool) -> dict[CameraRegister, int]:
        """For lines of `period` cycles. The mode comes last, and leaves the port off."""
        count = self.count_cycles if by_encoder else 0
        patience = max(_PATIENCE_CYCLES, _PATIENCE_LINES * period)
        return {
            CameraRegister.PATIENCE: min(patience, (1 << CameraRegister.PATIENCE.bits) - 1),
            CameraRegister.TRIGGER_RATE: _rate((count or 1) * (self.line_rate or 0) / SECOND),
            CameraRegister.CAMERA_MODE: _FRAME_MODES[self.frame_valid]
            | CameraMode.ENCODER * bool(count),
        }


def tick_rate(timing: Timing) -> int:
    return _rate(timing.count / timing.tick)


def _rate(share: float) -> int:
    return min(round(share * 2**RATE_BITS), 2**RATE_BITS - 1)
