"""What every camera offers, and a short look at one before a run."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bytes
from grainsort.errors import DeviceError, InputError

Controls = dict[str, float]  # exposure, gain and white balance, in the camera's own units
_SETTLING_FRAMES, _SURVEYED_FRAMES = 30, 8
_LEAST_MARGIN_SECONDS = 0.01


class CameraError(DeviceError):
    """It ends a run. `fault` is its name among the run's faults."""

    def __init__(self, fault: str, message: str) -> None:
        super().__init__(message)
        self.fault = fault


@dataclass(frozen=True, eq=False)
class Frame:
    """`time` is the capture's, on `time.monotonic`. What the camera does not tell is None."""

    rgb: Bytes
    time: float | None
    dropped: int | None  # frames that are missing before this one


class Camera(ABC):
    """It takes frames from the first `read` until `close`."""

    name: str

    @abstractmethod
    def read(self) -> Frame:
        """Wait for the next frame, or raise CameraError."""

    @abstractmethod
    def is_automatic(self) -> bool: ...

    @abstractmethod
    def controls(self) -> Controls:
        """Those that the camera has, with their present values."""

    @abstractmethod
    def lock(self, controls: Controls) -> None:
        """Turn the automatic modes off, and set these. A camera may ignore that."""

    @abstractmethod
    def close(self) -> None:
        """Stop, and give the camera its automatic modes back."""


Opener = Callable[[], Camera]


@contextmanager
def locked(opener: Opener, controls: Controls | None) -> Iterator[Camera]:
    """The camera with these `controls`, or else with those that it chooses for what it sees."""
    with closing(opener()) as camera:
        if controls is None:
            for _ in range(_SETTLING_FRAMES * camera.is_automatic()):
                camera.read()
        camera.lock(camera.controls() if controls is None else controls)
        now = camera.controls()
        for name, value in (controls or {}).items():
            if not abs(now.get(name, np.nan) - value) <= abs(value) / 100:
                raise InputError(
                    f"{camera.name}: does not take the {name} of {value:g} that the references "
                    "hold; take them again with this camera"
                )
        yield camera


@dataclass(frozen=True, eq=False)
class Survey:
    """`interval` is the time from frame to frame, and `age` that from capture to this program."""

    rgb: Bytes
    controls: Controls
    is_locked: bool
    interval: float
    age: float | None

    def lead(self, are_blocks: bool) -> float:
        """How long before a frame's time its first new row passed.

        A block of lines that arrives a whole interval after its time was stamped at its start.
        """
        return 0.0 if are_blocks and (self.age or 0) > 0.9 * self.interval else self.interval

    def latency(self, are_blocks: bool) -> float:
        """By this time after its capture a row can be in the fabric, with a frame to spare."""
        return self.lead(are_blocks) + (self.age or 0) + max(self.interval, _LEAST_MARGIN_SECONDS)


def survey(opener: Opener, controls: Controls | None) -> Survey:
    """The camera is closed again, so that no frame goes stale while the board is programmed."""
    with locked(opener, controls) as camera:
        frames, arrivals = [], []
        for _ in range(_SURVEYED_FRAMES):
            frames.append(camera.read())
            arrivals.append(time.monotonic())
        captures = [frame.time for frame in frames if frame.time is not None]
        is_timed = len(captures) == len(frames)
        periods = [1 + (frame.dropped or 0) for frame in frames[1:]]
        return Survey(
            frames[-1].rgb,
            camera.controls(),
            bool(camera.controls()) and not camera.is_automatic(),
            max(float(np.median(np.diff(captures if is_timed else arrivals) / periods)), 1e-6),
            float(np.median(np.subtract(arrivals, captures))) if is_timed else None,
        )
