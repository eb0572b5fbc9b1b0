"""A GigE Vision or USB3 Vision camera, through Aravis."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.errors import InputError, ToolError
from grainsort.runtime.line.cameras.camera import Camera, CameraError, Controls, Frame

# The best first. OpenCV names a Bayer pattern from its second row and column.
_TO_RGB = {
    "RGB8": None,
    "RGB8Packed": None,
    "BGR8": cv2.COLOR_BGR2RGB,
    "BGR8Packed": cv2.COLOR_BGR2RGB,
    "BayerRG8": cv2.COLOR_BayerBG2RGB,
    "BayerGR8": cv2.COLOR_BayerGB2RGB,
    "BayerGB8": cv2.COLOR_BayerGR2RGB,
    "BayerBG8": cv2.COLOR_BayerRG2RGB,
    "Mono8": cv2.COLOR_GRAY2RGB,
}
_MODES = "ExposureAuto", "GainAuto", "BalanceWhiteAuto"
_BUFFERS = 16
_READ_SECONDS = 10
_LAST_SHORT_ID = 0xFFFF  # GigE Vision's 16-bit numbers go on from here to 1


def is_genicam(name: str) -> bool:
    return name.partition(":")[0].lower() == "genicam"


def load_aravis() -> Any:
    import gi

    try:
        gi.require_version("Aravis", "0.8")
    except ValueError as error:
        raise ToolError(
            "GenICam cameras need Aravis 0.8; on Debian or Ubuntu, install gir1.2-aravis-0.8"
        ) from error
    from gi.repository import Aravis

    return Aravis


class GenicamCamera(Camera):
    """`genicam:ID`, or `genicam` for the first that Aravis finds."""

    def __init__(self, name: str) -> None:
        self.name, self._aravis = name, load_aravis()
        self._stream: Any = None
        self._last_id: int | None = None
        with self._errors("cannot be opened"):
            self._camera = camera = self._aravis.Camera.new(name.partition(":")[2] or None)
            self._format = self._choose_format()
            camera.set_pixel_format_from_string(self._format)
            self._modes = {
                m: camera.get_string(m) for m in _MODES if camera.is_feature_available(m)
            }

    def read(self) -> Frame:
        with self._errors("does not start"):
            stream = self._stream = self._stream or self._start()
        deadline, damaged = time.monotonic() + _READ_SECONDS, 0
        while (left := deadline - time.monotonic()) > 0:
            if (buffer := stream.timeout_pop_buffer(round(left * 1e6))) is None:
                break
            try:
                if buffer.get_status() == self._aravis.BufferStatus.SUCCESS:
                    return self._frame(buffer, damaged)
                damaged += 1
            finally:
                stream.push_buffer(buffer)
        raise CameraError(
            "camera_stalled",
            f"{self.name}: gave no whole frame for {_READ_SECONDS} s; check its cable, its trigger "
            "and its packet size",
        )

    def is_automatic(self) -> bool:
        with self._errors("does not answer"):
            return any(self._camera.get_string(mode) != "Off" for mode in self._modes)

    def controls(self) -> Controls:
        camera, found = self._camera, {}
        with self._errors("does not answer"):
            if camera.is_exposure_time_available():
                found["exposure_us"] = camera.get_exposure_time()
            if camera.is_gain_available():
                found["gain"] = camera.get_gain()
            for name in self._each_balance():
                found[name] = camera.get_float("BalanceRatio")
        return found

    def lock(self, controls: Controls) -> None:
        camera = self._camera
        with self._errors("does not take its exposure, gain or white balance"):
            for mode in self._modes:
                camera.set_string(mode, "Off")
            if "exposure_us" in controls:
                camera.set_exposure_time(controls["exposure_us"])
            if "gain" in controls and camera.is_gain_available():
                camera.set_gain(controls["gain"])
            for name in self._each_balance():
                if name in controls:
                    camera.set_float("BalanceRatio", controls[name])

    def close(self) -> None:
        with suppress(CameraError), self._errors("is gone"):
            if self._stream:
                self._camera.stop_acquisition()
            for mode, value in self._modes.items():
                self._camera.set_string(mode, value)
        self._stream = self._camera = None  # Aravis frees a camera with its last reference

    def _choose_format(self) -> str:
        """The camera's own, if that is in colour."""
        offered = self._camera.dup_available_pixel_formats_as_strings()
        own = {self._camera.get_pixel_format_as_string()} - {"Mono8"}
        for name in (*own, *_TO_RGB):
            if name in _TO_RGB and name in offered:
                return name
        raise InputError(
            f"{self.name}: gives {', '.join(offered)}; use a camera with 8-bit RGB, Bayer or grey"
        )

    def _each_balance(self) -> Iterator[str]:
        """Selects each colour in turn."""
        if self._camera.is_feature_available("BalanceRatioSelector"):
            offered = self._camera.dup_available_enumerations_as_strings("BalanceRatioSelector")
            for colour in (name for name in ("Red", "Green", "Blue") if name in offered):
                self._camera.set_string("BalanceRatioSelector", colour)
                yield f"balance_{colour.lower()}"

    def _start(self) -> Any:
        stream, size = self._camera.create_stream(None, None), self._camera.get_payload()
        for _ in range(_BUFFERS):
            stream.push_buffer(self._aravis.Buffer.new_allocate(size))
        self._camera.set_acquisition_mode(self._aravis.AcquisitionMode.CONTINUOUS)
        self._camera.start_acquisition()
        return stream

    def _frame(self, buffer: Any, damaged: int) -> Frame:
        last, self._last_id = self._last_id, buffer.get_frame_id()
        dropped = damaged if last is None else frames_between(last, self._last_id)
        age = time.time() - buffer.get_system_timestamp() / 1e9
        captured = time.monotonic() - age if 0 <= age < _READ_SECONDS else None
        size = buffer.get_image_height(), buffer.get_image_width()
        return Frame(decoded(buffer.get_data(), *size, self._format), captured, dropped)

    @contextmanager
    def _errors(self, problem: str) -> Iterator[None]:
        from gi.repository import GLib

        try:
            yield
        except GLib.Error as error:
            raise CameraError(
                "camera_lost",
                f"{self.name}: {problem} ({error.message}); check its cable and its name, "
                "and that no other program uses it",
            ) from error


def frames_between(earlier: int, later: int) -> int:
    if later <= earlier <= _LAST_SHORT_ID:
        return (later - earlier - 1) % _LAST_SHORT_ID if later != earlier else 0
    return max(0, later - earlier - 1)


def decoded(data: bytes, rows: int, columns: int, pixel_format: str) -> Bytes:
    channels = 3 if pixel_format.startswith(("RGB", "BGR")) else 1
    pixels = np.frombuffer(data, np.uint8, rows * columns * channels).reshape(rows, columns, -1)
    conversion = _TO_RGB[pixel_format]
    return pixels if conversion is None else np.asarray(cv2.cvtColor(pixels, conversion), np.uint8)
