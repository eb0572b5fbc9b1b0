"""Measures how far the belt has moved between two frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Floats

_LANES, _SAMPLES = 48, 5  # a frame is read as lanes along the belt, each the mean of a few columns
_EDGE = np.array([[-1, -2, -1, 0, 1, 2, 1]], np.float32) / 4
_NOISE_LEVELS = 4, 16  # the least and the most that count as noise
_NOISE_QUARTILES = 12  # nearly four standard deviations
_NO_EDGES = 200.0  # squared grey levels; less is noise
_LEAST_OVERLAP = 1 / 8
_SURE = 0.85
_LIGHT_LEVELS, _LIGHT_SHARE = 40, 0.1


@dataclass(frozen=True, eq=False)
class FrameProfile:
    """A frame as (lanes, rows): its grey, and its edges across the belt.

    Edges ignore an uneven lamp and anything that runs along the belt, such as a guide rail.
    """

    grey: Bytes
    edges: np.ndarray

    @classmethod
    def of(cls, rgb: Bytes, sideways: bool = False) -> "FrameProfile":
        rows, columns = rgb.shape[1::-1] if sideways else rgb.shape[:2]
        lanes, order = min(_LANES, columns), -1 if sideways else 1
        size = (lanes * _SAMPLES, rows)[::order]
        grey = cv2.cvtColor(
            cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST), cv2.COLOR_RGB2GRAY
        )
        grey = cv2.resize(grey, (lanes, rows)[::order], interpolation=cv2.INTER_AREA)
        grey = grey if sideways else cv2.transpose(grey)
        edges = cv2.filter2D(grey, cv2.CV_32F, _EDGE, borderType=cv2.BORDER_REPLICATE)
        some = np.abs(edges[::4, ::5]).ravel()
        quartile = float(np.partition(some, len(some) // 4)[len(some) // 4])
        noise = min(max(_NOISE_QUARTILES * quartile, _NOISE_LEVELS[0]), _NOISE_LEVELS[1])
        return cls(np.asarray(grey, np.uint8), edges - edges.clip(-noise, noise))

    def unchanged_in(self, other: "FrameProfile") -> Bools:
        """Where both have the same edge."""
        return 4 * np.abs(self.edges - other.edges) < np.abs(self.edges)

    def is_lit_like(self, later: "FrameProfile", shift: int) -> bool:
        """False if much of the picture has neither moved by `shift` nor stayed as it was."""
        rows = self.grey.shape[1] - abs(shift)
        before, after = (slice(max(0, s), max(0, s) + rows) for s in (-shift, shift))
        moved = cv2.absdiff(self.grey[:, before], later.grey[:, after])
        stayed = cv2.absdiff(self.grey[:, after], later.grey[:, after])
        return bool(np.mean(np.minimum(moved, stayed) > _LIGHT_LEVELS) < _LIGHT_SHARE)


class Shifts:
    """How well each shift down the picture lays the edges of `before` on those of `after`.

    An overlap with no edges is no evidence: on a plain belt, most shifts have one.
    """

    def __init__(self, before: FrameProfile, after: FrameProfile, ignored: Bools) -> None:
        first, second = (np.where(ignored, np.float32(0), lanes.edges) for lanes in (before, after))
        rows = first.shape[1]
        reach = int(rows * (1 - _LEAST_OVERLAP))
        self._shifts = shifts = np.arange(-reach, reach + 1)
        self._energy = _energies(first, -shifts) + _energies(second, shifts)
        self.energy = float(self._energy[reach])
        self._common = 2 * _correlations(first, second, rows + reach)[shifts]
        self._score = self._common - self._energy / 2
        self._is_bare = self._energy <= max(_NO_EDGES, self.energy / 100)

    @property
    def is_empty(self) -> bool:
        return self.energy <= _NO_EDGES

    def best(self, least: float = -np.inf) -> int | None:
        """The shift from `least` on that explains most edges, if any explains half of its own."""
        score = np.where(self._is_bare | (self._shifts < least), 0, self._score)
        return int(self._shifts[score.argmax()]) if score.max() > _NO_EDGES else None

    def share(self, shift: int) -> float:
        """Of all edges, the share that `shift` explains."""
        return float(self._common[shift - self._shifts[0]] / self.energy)

    def near(self, expected: int, play: int) -> int | None:
        """A sure shift near `expected`. It comes before `best`, since kernels look alike."""
        within = np.flatnonzero(np.abs(self._shifts - expected) <= play + 1)
        if len(within) < 3 or self._is_bare[within[len(within) // 2]]:
            return expected if len(within) >= 3 and self.bare(expected) == expected else None
        peak = within[self._score[within].argmax()]
        is_sure = within[0] < peak < within[-1] and self._common[peak] > _SURE * self._energy[peak]
        return int(self._shifts[peak]) if is_sure else None

    def bare(self, expected: int) -> int | None:
        """The forward shift nearest to `expected` whose overlap is bare belt."""
        shifts = self._shifts[self._is_bare & (self._shifts >= 0)]
        return int(shifts[np.abs(shifts - expected).argmin()]) if len(shifts) else None


def _energies(edges: np.ndarray, shifts: np.ndarray) -> Floats:
    """The squared edges in the rows of a later frame that each shift overlaps."""
    sums = np.concatenate([[0], np.cumsum((edges * edges).sum(axis=0), dtype=np.float64)])
    return sums[edges.shape[1] + np.minimum(shifts, 0)] - sums[np.maximum(shifts, 0)]


def _correlations(first: np.ndarray, second: np.ndarray, length: int) -> np.ndarray:
    """For each shift, with negative ones at the end. Fourier transforms need no BLAS threads."""
    length, shared = cv2.getOptimalDFTSize(length), first.any(axis=1) & second.any(axis=1)
    if not shared.any():
        return np.zeros(length)
    spare = length - first.shape[1]
    after, before = (
        cv2.dft(
            cv2.copyMakeBorder(edges[shared], 0, 0, 0, spare, cv2.BORDER_CONSTANT),
            flags=cv2.DFT_ROWS,
        )
        for edges in (second, first)
    )
    spectrum = cv2.mulSpectrums(after, before, cv2.DFT_ROWS, conjB=True).sum(axis=0, keepdims=True)
    return cv2.idft(spectrum, flags=cv2.DFT_ROWS | cv2.DFT_SCALE)[0]
