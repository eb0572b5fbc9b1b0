"""The fabric's integer form of a model's scaling."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.errors import InputError
from grainsort.program.scaling import CODE_MAX, CODE_MIN, ONE
from grainsort.runtime.model import Model
from grainsort.spec.line.registers import LineRegister
from grainsort.vision.stream.features import ALL_NAMES, NAMES, steps_of

_MAX_GAIN, _MAX_SHIFT = ((1 << LineRegister.INPUT.fields[name]) - 1 for name in ("gain", "shift"))
_BRIGHTNESS = "stream_green", "stream_red", "stream_blue"
RETRAIN = "train one on pictures with --features stream (or stream,histogram)"


@dataclass(frozen=True, eq=False)
class Scales:
    """Input k is `(feature * gain - offset) >> shift`, saturated, of the feature `features[k]`.

    Within the model's range, that is at most one code from what its float scaling gives.
    """

    features: Ints
    gain: Ints
    offset: Ints
    shift: Ints

    @classmethod
    def of(cls, model: Model, aspect: float = 1.0) -> "Scales":
        if model.imaging is None:
            raise InputError(
                f"the model was trained on a table, and the line sees pixels; {RETRAIN}"
            )
        known = ALL_NAMES[: len(NAMES) + (model.filters.channels if model.filters else 0)]
        if foreign := [name for name in model.features if name not in known]:
            more = f" and {len(foreign) - 1} more of its features" if len(foreign) > 1 else ""
            raise InputError(
                f"the fabric cannot compute the model's {foreign[0]!r}{more}; {RETRAIN}"
            )
        if model.scaling.differences:
            raise InputError(
                "the model takes differences of its features before it scales them, which the "
                "fabric cannot do; train the network on scaled features, and import it again"
            )
        features = np.array([known.index(name) for name in model.features], np.int64)
        steps = steps_of(aspect)[features.astype(np.intp)]
        slope = ONE / (model.scaling.reach * steps)
        shift = np.clip(np.floor(np.log2(_MAX_GAIN / slope)), 0, _MAX_SHIFT)
        gain = np.clip(np.rint(slope * 2**shift), 1, _MAX_GAIN)
        offset = np.clip(np.ceil(model.scaling.centre * steps * gain), 0, 2**32 - 1)
        return cls(features, *(part.astype(np.int64) for part in (gain, offset, shift)))

    def codes(self, raw: Ints) -> Ints:
        chosen = raw[:, self.features.astype(np.intp)]
        return np.clip((chosen * self.gain - self.offset) >> self.shift, CODE_MIN, CODE_MAX)


def features_of(model: Model, codes: Ints) -> Floats:
    """The features that these codes stand for, in raw units."""
    return model.scaling.centre + (codes + 0.5) / ONE * model.scaling.reach


@dataclass(frozen=True, eq=False)
class LightTarget:
    """The input that shows how bright a kernel is, and its usual code in each class."""

    input: int
    codes: Ints

    @classmethod
    def of(cls, model: Model) -> "LightTarget | None":
        known = [model.features.index(name) for name in _BRIGHTNESS if name in model.features]
        if not known:
            return None
        classes = model.nearest_classes(np.arange(len(model.score_names), dtype=np.int64))
        return cls(known[0], model.scaling.codes(model.training.class_means)[classes, known[0]])
