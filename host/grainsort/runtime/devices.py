"""Devices: the places where a model can run, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from grainsort.arrays import Floats, Texts
from grainsort.program import Results
from grainsort.runtime.model import Model

UNKNOWN = "unknown"
_Opened = TypeVar("_Opened", bound="Device")


class Device(ABC):
    """Runs one model. Close it, or use it in a `with` block."""

    description: str

    def __init__(self, model: Model) -> None:
        self.model = model

    def run(self, features: ArrayLike) -> Results:
        """The full record for each row of raw features."""
        return self._run(self.model.rows(features))

    def predict(self, features: ArrayLike) -> Texts:
        """The class name, or "unknown", for each row of raw features."""
        results = self.run(features)
        names = np.array(self.model.score_names, dtype=object)[results.best]
        names[results.unknown] = UNKNOWN
        return names

    @abstractmethod
    def _run(self, rows: Floats) -> Results: ...

    def close(self) -> None:  # noqa: B027 (only boards hold anything)
        """Release what the device holds."""

    def __enter__(self: _Opened) -> _Opened:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class FloatDevice(Device):
    """The model before quantisation, with the same saturation and gate as every other device."""

    description = "float: the model before quantisation"
    _ROWS_AT_ONCE = 4096

    def _run(self, rows: Floats) -> Results:
        model = self.model
        units = np.clip(model.scaling.units(rows), -1, 1)
        batches = np.array_split(units, len(units) // self._ROWS_AT_ONCE + 1)
        scores = np.concatenate([model.float_model.scores(batch) for batch in batches])
        return model.datapath.judge(model.scaling.codes(rows), scores)


class NumpyDevice(Device):
    """The integer Program's reference evaluation."""

    description = "cpu: the integer program in numpy"
    _VALUES_AT_ONCE = 1 << 16  # few enough for every step to stay in the processor's cache

    def _run(self, rows: Floats) -> Results:
        datapath, scaling = self.model.datapath, self.model.scaling
        return self._in_batches(lambda batch: datapath.run(scaling.codes(batch)), rows)

    def _in_batches(self, run: Callable[[Floats], Results], rows: Floats) -> Results:
        step = max(256, self._VALUES_AT_ONCE // rows.shape[1])
        if len(rows) <= step:
            return run(rows)
        best, margin, flags = np.empty((3, len(rows)), np.int64)
        scores = np.empty((len(rows), len(self.model.score_names)), np.int64, order="F")
        for batch in (slice(start, start + step) for start in range(0, len(rows), step)):
            part = run(rows[batch])
            best[batch], scores[batch] = part.best, part.scores
            margin[batch], flags[batch] = part.margin, part.flags
        return Results(best, scores, margin, flags)
