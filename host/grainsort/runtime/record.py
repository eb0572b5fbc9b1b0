"""What a model remembers of its training."""

from dataclasses import dataclass

from grainsort.arrays import Floats, Ints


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
        if (self.unknown < 0).any() or (self.unknown > self.confusion).any():
            raise ValueError("the confusion matrix holds impossible counts")
        if not self.confusion.any():
            raise ValueError("the confusion matrix is empty")
