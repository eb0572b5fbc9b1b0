"""The start of a trial's chute: annotated, and in motion."""

import io

import cv2
import numpy as np
from PIL import Image

from grainsort.arrays import Bools, Bytes
from grainsort.sim.chute.trial import Trial
from grainsort.vision.annotate import legend, marked_png

_BLUE, _VIOLET, _GREEN, _RED = (86, 180, 233), (190, 90, 255), (0, 200, 130), (255, 40, 90)
_WHITE, _GREY, _BLACK = (255, 255, 255), (110, 110, 110), (0, 0, 0)
_STILL_LINES = 768
_FRAME_WIDTH, _FRAMES, _FRAME_MS, _COLOURS = 832, 48, 70, 16
_BEFORE_CAMERA, _AFTER_JETS, _STEP = 0.5, 0.9, 1 / 24  # of the flight from camera to jets
_BANNER = 22
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotated_strip(trial: Trial) -> bytes:
    """A PNG file. It outlines every defect, and every good kernel that a jet took."""
    machine, rgb = trial.machine, trial.strip.rgb[:_STILL_LINES].copy()
    bad, thrown = machine.bad, machine.thrown()
    ejected = machine.pairing.ejected(machine.records.eject, bad)
    fates = {
        "defect removed": (bad & thrown, _GREEN),
        "defect missed": (bad & ~thrown, _RED),
        "good, lost by its verdict": (~bad & thrown & ejected, _VIOLET),
        "good, lost as a neighbour": (~bad & thrown & ~ejected, _BLUE),
    }
    for chosen, colour in fates.values():
        rgb[_rim(_pixels_of(trial, chosen)[: len(rgb)], 3)] = colour
    jets = machine.jets
    for valve, (first, last) in enumerate(machine.settings.rules.spans):
        pulses = np.column_stack([jets.opens[valve], jets.shuts[valve]]) - machine.flight
        for start, end in np.rint(pulses[pulses[:, 0] < len(rgb)]).astype(int).tolist():
            cv2.rectangle(rgb, (first, start), (last, end), _GREY, 2)
    entries = [(name, colour) for name, (_, colour) in fates.items()]
    return marked_png(np.vstack([rgb, legend([*entries, ("simulated jet", _GREY)], rgb.shape[1])]))


def _pixels_of(trial: Trial, chosen: Bools) -> Bools:
    """Where these kernels lie in the trial's strip."""
    assert trial.strip.owners is not None
    numbers = np.array([kernel.number for kernel in trial.machine.kernels])
    return np.isin(trial.strip.owners, numbers[chosen])


def _grown(mask: Bools, pixels: int) -> Bools:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * pixels + 1,) * 2)
    return np.asarray(cv2.dilate(mask.view(np.uint8), disc)) > 0


def _rim(mask: Bools, pixels: int) -> Bools:
    return _grown(mask, pixels) & ~mask


def animation(trial: Trial) -> bytes:
    """A GIF file. Kernels fall past the camera's line and the valve bar."""
    frames = [Image.fromarray(frame) for frame in _Scene(trial).frames()]
    # One palette for all frames, in which the marks keep their colours.
    marks, middle = (_BLUE, _RED, _WHITE, _GREY, _BLACK), frames[len(frames) // 2]
    palette = middle.quantize(_COLOURS - len(marks))
    palette.putpalette([*np.ravel(marks).tolist(), *(palette.getpalette() or ())][: 3 * _COLOURS])
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=_FRAME_MS, loop=0)
    return file.getvalue()


class _Scene:
    """The strip in three states: as it arrives, once it is judged, and after the jets."""

    def __init__(self, trial: Trial) -> None:
        self._trial, machine = trial, trial.machine
        self._zoom = _FRAME_WIDTH / machine.settings.width
        backing = np.array(trial.feed.backing, np.uint8)
        kernels = _grown(_pixels_of(trial, np.ones(trial.kernels, bool)), 1)
        arriving = np.where(kernels[..., None], trial.strip.rgb, backing)  # a plain one packs well
        judged, accepted, thrown = arriving.copy(), arriving.copy(), machine.thrown()
        ejected = machine.pairing.ejected(machine.records.eject, np.zeros(trial.kernels, bool))
        judged[_rim(_pixels_of(trial, ejected), max(2, round(2 / self._zoom)))] = _RED
        accepted[_grown(_pixels_of(trial, thrown), 2) & ~_pixels_of(trial, ~thrown)] = backing
        self._flight = round(machine.flight * self._zoom)
        self._rows = round((_BEFORE_CAMERA + 1 + _AFTER_JETS) * self._flight)
        self._states = [self._scaled(rgb, backing) for rgb in (arriving, judged, accepted)]

    def _scaled(self, rgb: Bytes, backing: Bytes) -> Bytes:
        size = _FRAME_WIDTH, max(1, round(len(rgb) * self._zoom))
        scaled = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        bare = np.tile(backing, (max(0, self._rows - len(scaled)), _FRAME_WIDTH, 1))
        return np.vstack([scaled, bare]).astype(np.uint8)

    def frames(self) -> list[Bytes]:
        step = max(1, round(_STEP * self._flight))
        newest = range(self._rows, len(self._states[0]) + 1, step)[:_FRAMES]
        return [self._frame(row, step) for row in newest]

    def _frame(self, newest: int, step: int) -> Bytes:
        machine, camera = self._trial.machine, round(_BEFORE_CAMERA * self._flight)
        bar, spans = camera + self._flight, machine.settings.rules.spans
        arriving, judged, accepted = (s[newest - self._rows : newest][::-1] for s in self._states)
        banner = np.zeros((_BANNER, _FRAME_WIDTH, 3), np.uint8)
        canvas = np.vstack([arriving[:camera], judged[camera:bar], accepted[bar:], banner])
        cv2.line(canvas, (0, camera), (_FRAME_WIDTH, camera), _BLUE, 2)
        now = np.array([(newest - camera) / self._zoom])  # the line under the camera
        for valve, (first, last) in enumerate(spans):
            is_open = machine.jets.blows(valve, now - step / self._zoom, now)[0]
            left, right, reach = (
                round(first * self._zoom),
                round(last * self._zoom),
                3 + 6 * is_open,
            )
            corners = (left + 1, bar - int(reach)), (right - 2, bar + int(reach))
            cv2.rectangle(canvas, *corners, _WHITE if is_open else _GREY, cv2.FILLED)
        name = "Synthetic durum" if self._trial.feed.is_synthetic else "Pictured kernels"
        caption = f"{name} on a simulated chute. Red: to eject. Jets from {machine.jets.basis}."
        _write(canvas, caption, len(canvas) - 7)
        for text, row in ("camera", camera - 8), (f"{len(spans)} valves", bar - 14):
            _write(canvas, text, row)
        return canvas


def _write(canvas: Bytes, text: str, base: int) -> None:
    width, height = cv2.getTextSize(text, _FONT, 0.48, 1)[0]
    cv2.rectangle(canvas, (0, base - height - 3), (width + 10, base + 5), _BLACK, cv2.FILLED)
    cv2.putText(canvas, text, (5, base), _FONT, 0.48, _WHITE, 1, cv2.LINE_AA)
