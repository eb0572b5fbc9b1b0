"""What a model remembers of its training."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from cattrs.gen import make_dict_unstructure_fn, override

from grainsort.arrays import Floats, Ints
from grainsort.program.serial import converter

_EXAMPLES = 64


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """Feature statistics are in raw units; class statistics are (classes, features)."""

    description: str  # such as "MLP 15-10-2, logistic"
    seed: int
    low: Floats  # the training range of each feature
    high: Floats
    class_means: Floats
    class_deviations: Floats
    confusion: Ints  # cross-validated in fixed point: true class by best class
    unknown: Ints  # the part of `confusion` that the gate called unknown
    float_accuracy: float
    warnings: tuple[str, ...] = ()
    cross_validated: bool = True  # false if imported: `confusion` may be of its training data
    examples: Floats = field(default_factory=lambda: np.empty(0))  # real inputs for `verify`
    table_methods: tuple[str, ...] = ()  # how the training table was measured, if by `measure`
    fingerprints: bytes = field(default=b"", repr=False)  # of a line model's training pictures

    @classmethod
    def of(cls, features: Floats, targets: Ints, confusion: Ints, **facts: Any) -> "TrainingRecord":
        """Statistics and examples come from the training rows; `facts` are the other fields."""
        by_class = [features[targets == index] for index in range(len(confusion))]
        described = [rows if len(rows) else features for rows in by_class]  # an import may lack one
        spaced = np.linspace(0, len(features) - 1, min(_EXAMPLES, len(features))).astype(np.intp)
        return cls(
            low=features.min(axis=0),
            high=features.max(axis=0),
            class_means=np.stack([rows.mean(axis=0) for rows in described]),
            class_deviations=np.stack([rows.std(axis=0) for rows in described]),
            confusion=confusion,
            examples=np.concatenate(by_class)[spaced],
            **facts,
        )

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    def check_shapes(self, n_classes: int, n_features: int) -> None:
        expected = [
            ((self.low, self.high), (n_features,)),
            ((self.class_means, self.class_deviations), (n_classes, n_features)),
            ((self.confusion, self.unknown), (n_classes, n_classes)),
        ]
        if any(array.shape != shape for arrays, shape in expected for array in arrays):
            raise ValueError("the training record does not match the classes and features")
        if self.examples.size and self.examples.shape[1:] != (n_features,):
            raise ValueError("the examples do not match the features")
        if (self.unknown < 0).any() or (self.unknown > self.confusion).any():
            raise ValueError("the confusion matrix holds impossible counts")
        if not self.confusion.any():
            raise ValueError("the confusion matrix is empty")


converter.register_unstructure_hook(
    TrainingRecord,
    make_dict_unstructure_fn(
        TrainingRecord,
        converter,
        table_methods=override(omit_if_default=True),
        fingerprints=override(omit_if_default=True),
    ),
)
