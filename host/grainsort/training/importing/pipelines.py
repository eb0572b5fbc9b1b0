"""A fitted scikit-learn pipeline as a model."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from grainsort.arrays import Floats, Ints
from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.program.activations import Logistic, Relu
from grainsort.runtime import Model
from grainsort.training.importing.importer import import_source
from grainsort.training.importing.network import ImportedNetwork, NetworkSource, Unsupported

_NAME = "the pipeline"
_TAKEN = (
    "use StandardScaler, MinMaxScaler, RobustScaler or MaxAbsScaler without clip, "
    "then MLPClassifier or LogisticRegression"
)


def from_sklearn(
    pipeline: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    bits: int | None = None,
    seed: int = 0,
) -> Model:
    """Quantise a fitted classifier, with any scalers before it.

    The raw rows `X` and their labels `y` set the ranges, the word length and the gate. Features
    are called `names`, else as in the pipeline's data frame, else matched by position.
    """
    try:
        network = _network(pipeline).as_classifier()
    except Unsupported as error:
        raise InputError(f"{_NAME}: {error}") from error
    classes = tuple(map(_text, pipeline.classes_.tolist()))
    source = NetworkSource(_NAME, network, classes, partial(_answers, pipeline))
    fitted_names = list(getattr(pipeline, "feature_names_in_", ()))
    if fitted_names and list(getattr(X, "columns", fitted_names)) != fitted_names:
        raise InputError(f"X needs the pipeline's columns, in its order: {', '.join(fitted_names)}")
    width = len(network.weights[0])
    if names is None:
        names = fitted_names or [f"feature_{k + 1}" for k in range(width)]
    return import_source(source, _samples(X, y, tuple(names), width), bits=bits, seed=seed).model


def _text(label: Any) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _samples(X: ArrayLike, y: ArrayLike, names: tuple[str, ...], width: int) -> Samples:
    features, labels = np.asarray(X, dtype=np.float64), np.ravel(y).tolist()
    if features.shape != (len(labels), width) or not len(names) == len(set(names)) == width:
        raise InputError(
            f"{_NAME} takes {width} features, and X has shape {features.shape}, with "
            f"{len(labels)} labels and {len(set(names))} different names; make them match"
        )
    return Samples(
        features,
        names,
        sources=np.full(len(labels), "X", dtype=object),
        items=np.arange(1, len(labels) + 1),
        statuses=np.full(len(labels), "kernel", dtype=object),
        labels=np.array([_text(label) for label in labels], dtype=object),
    )


def _answers(pipeline: Any, rows: Floats) -> Ints:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return np.searchsorted(pipeline.classes_, pipeline.predict(rows))


def _steps(estimator: Any) -> Iterator[Any]:
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _steps(step)
    elif estimator not in (None, "passthrough"):
        yield estimator


def _network(pipeline: Any) -> ImportedNetwork:
    *scalers, classifier = steps = list(_steps(pipeline))
    if not isinstance(classifier, MLPClassifier | LogisticRegression):
        raise Unsupported(f"{type(classifier).__name__} cannot be imported; {_TAKEN}")
    try:
        check_is_fitted(classifier)
    except NotFittedError as error:
        raise Unsupported("is not fitted; call its fit first") from error
    network = ImportedNetwork.of_inputs(getattr(steps[0], "n_features_in_", 1))
    for scaler in scalers:
        network = _scaled(network, scaler)
    if isinstance(classifier, LogisticRegression):
        return network.times(classifier.coef_.T).scaled(offset=classifier.intercept_)
    if classifier.out_activation_ != "softmax" and classifier.n_outputs_ > 1:
        raise Unsupported("gives several labels to a row; fit it with one label for each")
    layers = zip(classifier.coefs_, classifier.intercepts_, strict=True)
    for depth, (weights, bias) in enumerate(layers):
        if depth and classifier.activation == "tanh":
            network = network.through_tanh()
        elif depth and classifier.activation != "identity":
            network = network.through(Relu() if classifier.activation == "relu" else Logistic())
        network = network.times(weights).scaled(offset=bias)
    return network


def _scaled(network: ImportedNetwork, scaler: Any) -> ImportedNetwork:
    match scaler:
        case MinMaxScaler(clip=False):
            return network.scaled(scaler.scale_, scaler.min_)
        case MaxAbsScaler() if not getattr(scaler, "clip", False):
            centre = 0
        case StandardScaler():
            centre = scaler.mean_ if scaler.with_mean else 0
        case RobustScaler():
            centre = scaler.center_ if scaler.with_centering else 0
        case _:
            raise Unsupported(f"{type(scaler).__name__} cannot be imported; {_TAKEN}")
    spread = 1 if scaler.scale_ is None else scaler.scale_
    return network.scaled(offset=-centre).scaled(1 / spread)
