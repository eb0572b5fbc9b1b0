"""The model file: everything needed to go from a raw picture or row to a class name."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cattrs.errors import CattrsError
from numpy.typing import ArrayLike

from grainsort.arrays import Bools, Floats, Ints, Texts
from grainsort.errors import InputError
from grainsort.files import write_whole
from grainsort.program import Datapath, Scaling
from grainsort.program.floats import Clusters, FloatModel
from grainsort.program.serial import converter
from grainsort.runtime.good_product import LossCurve, reasons_for
from grainsort.runtime.migration import migrated
from grainsort.runtime.record import TrainingRecord
from grainsort.spec.line.filters import Filters
from grainsort.spec.line.good import FLAW_FEATURES, GOOD_FEATURES
from grainsort.spec.line.spots import MAX_SPOTS
from grainsort.vision.imaging import Imaging

FORMAT = "grainsort-model"
VERSION = 2
MAX_FILE_BYTES = 64 << 20
_RETRAIN = "restore it from a copy, or train it again"


@dataclass(frozen=True, eq=False)
class Model:
    """A trained and quantised model. It takes features in raw units."""

    classes: tuple[str, ...]
    features: tuple[str, ...]
    imaging: Imaging | None  # None when trained on a table
    scaling: Scaling
    float_model: FloatModel | Clusters
    datapath: Datapath
    score_step: float  # what one step of an integer score is worth in the float model
    training: TrainingRecord
    good: LossCurve | None = None  # only if it learnt good product alone

    def __post_init__(self) -> None:
        program, shape = self.datapath.program, (len(self.score_names), len(self.features))
        if shape != (program.n_classes, program.n_inputs) or len(self.scaling.centre) != shape[1]:
            raise ValueError("the names, the scaling and the program differ in size")
        if shape != (len(set(self.score_names)), len(set(self.features))):
            raise ValueError("a class or feature name appears twice")
        if self.float_model.scores(np.zeros((1, shape[1]))).shape != (1, shape[0]):
            raise ValueError("the float model does not give one score for each class")
        is_good_only = isinstance(self.float_model, Clusters)
        good_features = GOOD_FEATURES + FLAW_FEATURES * bool(self.filters)
        if is_good_only != bool(self.good) or (self.good and self.features != good_features):
            raise ValueError("a model of good product needs its own features and a loss curve")
        self.training.check_shapes(len(self.classes), shape[1])

    @property
    def score_names(self) -> tuple[str, ...]:
        """The classes. A model of good product has a second score, for all else."""
        return (*self.classes, "unknown") if self.good else self.classes

    @property
    def most_spots(self) -> int:
        """An object with more spot pixels is spotted."""
        tables = self.imaging and self.imaging.detection and self.imaging.detection.spots
        return tables.most if tables else MAX_SPOTS

    def nearest_classes(self, best: Ints) -> np.ndarray:
        """The class of each best score, as an index."""
        return np.minimum(best, len(self.classes) - 1).astype(np.intp)

    def reasons(self, features: Floats, unknown: Bools) -> Texts:
        """For a model of good product: why each unknown kernel is not good; "" for the others."""
        assert isinstance(self.float_model, Clusters)
        reasons = np.full(len(features), "", object)
        units = self.scaling.units(features[unknown]).clip(-1, 1)
        reasons[unknown] = reasons_for(self.float_model, units)
        return reasons

    @property
    def identity(self) -> str:
        """The model hash, as hardware and reports show it."""
        return f"{self.datapath.digest:016x}"

    @property
    def filters(self) -> Filters | None:
        return self.imaging.filters if self.imaging else None

    def table(self, features: ArrayLike) -> Floats:
        """`features` as a row of numbers for each kernel, in the model's column order."""
        try:
            rows = np.asarray(features, np.float64)
        except (TypeError, ValueError) as error:
            raise self._wrong_table("are not a table of numbers") from error
        if rows.ndim < 2:
            rows = rows.reshape(1, -1)
        if rows.shape[1:] != (len(self.features),):
            raise self._wrong_table(f"have shape {rows.shape}")
        return rows

    def _wrong_table(self, cause: str) -> InputError:
        wanted = f"give rows of {len(self.features)} numbers: {', '.join(self.features)}"
        return InputError(f"the features {cause}; {wanted}")

    def rows(self, features: ArrayLike) -> Floats:
        """The `table`, if all its numbers are finite."""
        rows = self.table(features)
        if not np.isfinite(rows).all():
            row, column = np.argwhere(~np.isfinite(rows))[0]
            raise InputError(
                f"row {row + 1} has {rows[row, column]} for {self.features[column]}; "
                "measure it again or leave the row out"
            )
        return rows

    def save(self, path: Path | str) -> None:
        content = {"format": FORMAT, "version": VERSION, **converter.unstructure(self)}
        lines = (
            f" {json.dumps(key)}: {json.dumps(content[key], allow_nan=False)}" for key in content
        )
        write_whole(path, "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def load(cls, path: Path | str) -> "Model":
        content, version = _read(Path(path))
        try:
            return converter.structure(migrated(content, version), cls)
        except KeyError as error:
            raise InputError(f"{path}: the model lacks or misnames {error}; {_RETRAIN}") from error
        except (
            ArithmeticError,
            AttributeError,
            CattrsError,
            IndexError,
            TypeError,
            ValueError,
        ) as error:
            raise InputError(f"{path}: the model is damaged ({error}); {_RETRAIN}") from error


def _read(path: Path) -> tuple[dict[str, Any], int]:
    not_a_model = f"{path}: is not a grainsort model; give the file that `grainsort train -o` wrote"
    try:
        with path.open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{not_a_model} (at most {MAX_FILE_BYTES >> 20} MB)")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.strip() and not text.lstrip().startswith(b"{"):
            raise InputError(not_a_model) from error
        raise InputError(f"{path}: the model is cut off or damaged; {_RETRAIN}") from error
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise InputError(not_a_model)
    version = content.pop("version", None)
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: the model has no valid format version; {_RETRAIN}")
    if version > VERSION:
        raise InputError(
            f"{path}: has format version {version}, newer than the {VERSION} that this grainsort "
            "reads; upgrade grainsort"
        )
    return content, version
