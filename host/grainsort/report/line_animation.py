"""An animation of the synthetic machine: belt, camera line, verdicts and air jets."""

import io

import cv2
import numpy as np
from PIL import Image

from grainsort.arrays import Bytes
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.snapshot import Snapshot
from grainsort.sim.chute.machine import Machine
from grainsort.vision.synthetic import BeltChunk

_FRAMES, _FRAME_MS, _COLOURS = 70, 60, 64
_SIZE = 720, 256
_BANNER = 26
_PASS, _EJECT, _JET, _TEXT = (86, 180, 233), (230, 120, 0), (255, 255, 255), (225, 225, 225)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class LineAnimation:
    """A `Watcher` that keeps the start of a strip. Once the run has ended, ask it for a `gif`."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._width = machine, machine.settings.width
        self._window = self._width * _SIZE[0] // _SIZE[1]  # lines in view
        self._step = max(1, self._width // 32)
        self._parts: list[Bytes] = []

    def __call__(self, chunk: BeltChunk | None, records: Records, snapshot: Snapshot) -> None:
        if chunk and chunk.first_line < self._window + _FRAMES * self._step:
            self._parts.append(chunk.rgb)

    def gif(self) -> bytes:
        """The belt runs from left to right, so the nozzles must be within a view of the camera."""
        machine, strip = self._machine, np.vstack(self._parts)
        backing = np.median(strip[::7], axis=(0, 1)).astype(np.uint8)
        strip[machine.settings.detection.colours.levels(strip) == 0] = backing  # packs well
        cleared = strip.copy()
        thrown = [k for k, out in zip(machine.kernels, machine.thrown(), strict=True) if out]
        first = min(self._window, len(strip))
        frames = []
        for newest in range(first, len(strip) + 1, self._step)[:_FRAMES]:
            camera = newest - self._window // 7
            for k in thrown:
                if k.y + machine.flight + self._step < camera:
                    cleared[k.top - 1 : k.bottom + 1, k.left - 1 : k.right + 1] = backing
            frames.append(Image.fromarray(self._frame(cleared, newest, camera)))
        palette = _palette(frames)
        paletted = [frame.quantize(palette=palette, dither=0) for frame in frames]  # type: ignore[arg-type]
        file = io.BytesIO()
        paletted[0].save(
            file, "GIF", save_all=True, append_images=paletted[1:], duration=_FRAME_MS, loop=0
        )
        return file.getvalue()

    def _frame(self, strip: Bytes, newest: int, camera: int) -> Bytes:
        machine, zoom = self._machine, _SIZE[1] / self._width
        view = strip[max(0, newest - self._window) : newest][::-1].transpose(1, 0, 2)
        size = round(view.shape[1] * zoom), _SIZE[1]
        canvas = np.zeros((_BANNER * 2 + _SIZE[1], _SIZE[0], 3), np.uint8)
        belt = canvas[_BANNER:-_BANNER]
        belt[:, : size[0]] = cv2.resize(view, size, interpolation=cv2.INTER_AREA)

        def at(line: float, column: float) -> tuple[int, int]:
            return round((newest - line) * zoom), round(column * zoom)

        records, nozzles = machine.records, camera - machine.flight
        for k in np.flatnonzero((records.last_line < camera) & (records.middle_line > nozzles)):
            last = records.last_line[k]
            corners = (
                at(last + 3, records.left[k] - 2),
                at(last - records.height[k] - 1, records.right[k] + 3),
            )
            cv2.rectangle(
                belt, *corners, _EJECT if records.eject[k] else _PASS, 1 + int(records.eject[k])
            )
        cv2.line(belt, at(camera, 0), at(camera, self._width), _PASS)
        since = np.array([camera - 2.0 * self._step]), np.array([float(camera)])
        for valve, (first, last) in enumerate(machine.settings.rules.spans):
            fill = cv2.FILLED if machine.jets.blows(valve, *since)[0] else 1
            cv2.rectangle(belt, at(nozzles + 3, first + 2), at(nozzles - 3, last - 2), _JET, fill)
        top, bottom = _BANNER - 8, len(canvas) - 8
        for text, place in (
            ("camera", (at(camera, 0)[0] - 26, top)),
            ("air jets", (at(nozzles, 0)[0] - 26, top)),
            ("accepted", (_SIZE[0] - 76, top)),
            (f"Synthetic durum. Jets from {machine.jets.basis}.", (6, bottom)),
        ):
            cv2.putText(canvas, text, place, _FONT, 0.48, _TEXT, 1, cv2.LINE_AA)
        return canvas


def _palette(frames: list[Image.Image]) -> Image.Image:
    """One for all frames, in which the marks keep their colours."""
    marks = np.repeat(np.array([_PASS, _EJECT, _JET], np.uint8), 3000, axis=0)
    seen = np.asarray(frames[len(frames) // 2]).reshape(-1, 3)
    return Image.fromarray(np.vstack([seen, marks])[None]).quantize(_COLOURS)
