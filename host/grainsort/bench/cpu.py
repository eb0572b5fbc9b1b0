"""The CPU's methods, each on one thread."""

import time
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from grainsort.arrays import Floats
from grainsort.bench.rows import CLASSIFIER, Timings
from grainsort.bench.timing import Method, Stopwatch
from grainsort.errors import ToolError
from grainsort.program.floats import Anfis, Clusters, Mlp, Network, Som
from grainsort.program.scaling import take_differences
from grainsort.progress import track
from grainsort.runtime import Model
from grainsort.runtime.cpu import CpuDevice
from grainsort.runtime.devices import NumpyDevice

_ROWS_AT_ONCE = 10_000  # bounds the memory of a float model's intermediate values
_QUIET_SHARE = 0.8
_METHOD = (
    "CPU rows are calls from Python on one thread, with synthetic kernels. scikit-learn, "
    "onnxruntime and numpy float run the float model and give only the class; numpy integer and "
    "native C give the FPGA's whole record, bit for bit."
)


def cpu_timings(model: Model, features: Floats, stopwatch: Stopwatch) -> Timings:
    found = Timings(notes=[_METHOD])
    entrants = {
        "scikit-learn": _scikit_learn,
        "numpy": _numpy,
        "onnxruntime": _onnxruntime,
        "native C": _native,
    }
    methods = []
    for name, enter in entrants.items():
        try:
            methods += enter(model, features)
        except ImportError as error:
            found.notes.append(f"No {name} rows: {error.name or name} is not installed.")
        except ToolError as error:
            found.notes.append(f"No {name} rows: {error}.")
    started, worked = time.perf_counter(), time.process_time()
    with _one_thread():
        for method in track(methods, "Timing the CPU", len(methods)):
            found.add(stopwatch.measure(method))
    if (share := (time.process_time() - worked) / (time.perf_counter() - started)) < _QUIET_SHARE:
        found.notes.append(
            f"This computer was busy: the timing had {share:.0%} of a core, so long batches and "
            "percentiles look worse than they are."
        )
    return found


def _one_thread() -> AbstractContextManager[Any]:
    try:
        from threadpoolctl import threadpool_limits
    except ImportError:  # as on the board
        return nullcontext()
    return threadpool_limits(1)


def _from_raw(model: Model, classify: Callable[[Any], Any], dtype: type, features: Floats) -> Any:
    """Scales and saturates as the float device does."""
    if len(features) > _ROWS_AT_ONCE:
        parts = np.array_split(features, -(-len(features) // _ROWS_AT_ONCE))
        return np.concatenate([_from_raw(model, classify, dtype, part) for part in parts])
    features = take_differences(features, model.scaling.differences)
    units: Any = (features - model.scaling.centre).astype(dtype, copy=False)
    units /= model.scaling.reach.astype(dtype)
    return classify(np.clip(units, -1, 1, out=units))


def _numpy(model: Model, features: Floats) -> list[Method]:
    def classify(units: Floats) -> Any:
        return model.float_model.scores(units).argmax(axis=1)

    return [
        Method("numpy float", partial(_from_raw, model, classify, np.float64), features),
        Method("numpy integer", NumpyDevice(model).run, features),
    ]


def _onnxruntime(model: Model, features: Floats) -> list[Method]:
    from grainsort.bench.onnx_graph import onnx_classifier

    if isinstance(model.float_model, Clusters):
        raise ToolError("it has no graph for a model of good product")
    if isinstance(model.float_model, Network):
        raise ToolError("it has no graph for an imported network with these activations")
    classify = onnx_classifier(model.float_model, len(model.features))
    return [Method("onnxruntime", partial(_from_raw, model, classify, np.float32), features)]


def _native(model: Model, features: Floats) -> list[Method]:
    device, codes = CpuDevice(model), model.scaling.codes(features).astype(np.int16)
    library = device.compile()
    return [
        Method("native C", device.run, features),
        Method("native C alone", library.best, codes, CLASSIFIER),
    ]


def _scikit_learn(model: Model, features: Floats) -> list[Method]:
    predict = scikit_learn_twin(model).predict
    return [Method("scikit-learn", partial(_from_raw, model, predict, np.float64), features)]


def scikit_learn_twin(model: Model) -> Any:
    """An estimator that holds the float model's parameters."""
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier

    match model.float_model:
        case Som(nodes, node_classes):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # that few nodes share a class
                return KNeighborsClassifier(1, algorithm="brute").fit(nodes, node_classes)
        case Mlp(weights, biases, activation):
            twin = MLPClassifier([len(bias) for bias in biases[:-1]], activation)
            classes = np.arange(len(model.classes))
            # One step of training sets up its layers.
            twin.partial_fit(np.zeros((1, len(model.features))), [0], classes=classes)
            twin.coefs_, twin.intercepts_ = list(weights), list(biases)
            if len(classes) == 2:  # it keeps one score for two classes
                twin.coefs_[-1], twin.intercepts_[-1] = np.diff(weights[-1]), np.diff(biases[-1])
            return twin
    raise ToolError(
        "it has no ANFIS" if isinstance(model.float_model, Anfis) else "it has no such model"
    )
