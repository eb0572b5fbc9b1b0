"""An ONNX file as a Source, with `onnx.reference` as the original."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.external_data_helper import ExternalDataInfo, uses_external_data
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnx.reference.ops.op_batch_normalization import BatchNormalization_14

from grainsort.arrays import Floats, Ints
from grainsort.data.table import listed
from grainsort.errors import InputError
from grainsort.training.importing.network import NetworkSource, Unsupported
from grainsort.training.importing.onnx_graph import TensorState, follow, refuse_other_operators

MAX_FILE_BYTES = 64 << 20
_MAX_BATCH, _USUAL_BATCH = 100_000, 256


class ZipMap(OpRun):
    """The reference lacks this operator, which only names the columns."""

    op_domain = "ai.onnx.ml"

    def _run(self, scores: np.ndarray, **_: Any) -> tuple[np.ndarray]:
        return (scores,)


class BatchNormalization(BatchNormalization_14):
    """Below opset 14, the reference would use the statistics of the batch."""


class OnnxFile:
    """A graph whose operators are all understood. `files` are those that it was read from."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.files = [self.path]
        with self._blamed("is not an ONNX model, or is damaged"):
            self._refuse_large()
            model = onnx.load(self.path, format="protobuf", load_external_data=False)
            self._graph, self._input = model.graph, _only_input(model.graph)
            refuse_other_operators(self._graph, self._input.name)
            self._load_weights(model)
            self._reference = ReferenceEvaluator(model, new_ops=[ZipMap, BatchNormalization])
        tensor = self._input.type.tensor_type
        sizes = [max(size.dim_value, 0) for size in tensor.shape.dim] or [0, 0]
        self._row_shape = sizes[1:] or sizes
        self._batch_shape = [sizes[0] or _USUAL_BATCH] if len(sizes) > 1 else []
        self._batch = math.prod(self._batch_shape)

    def source(self, names: tuple[str, ...]) -> NetworkSource:
        """The network, if it takes the features `names`."""
        if (width := math.prod(self._row_shape)) not in (0, len(names)):
            raise InputError(
                f"{self.path}: takes {width} features, and the data has {len(names)} "
                f"({listed(names)}); name the network's, in its order, with --columns"
            )
        with self._blamed(f"cannot be run on {len(names)} features"):
            if self._batch > _MAX_BATCH:
                raise Unsupported(f"takes {self._batch:,} rows at once; export it for one row")
            trial = self._run(np.ones((self._batch, len(names))))
            outputs = follow(self._graph, self._input.name, trial, self._batch)
            name, flow = max(outputs.items(), key=lambda output: output[1].is_label)
            network = flow.deciding.as_classifier()
            classes = flow.classes or next((f.classes for f in outputs.values() if f.classes), None)
        return NetworkSource(str(self.path), network, classes, partial(self._answers, name, flow))

    @contextmanager
    def _blamed(self, fault: str) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except Unsupported as error:
            raise InputError(f"{self.path}: {error}") from error
        except OSError as error:
            raise InputError(
                f"{error.filename}: cannot be read ({error.strerror}); check the path"
            ) from error
        except Exception as error:  # protobuf and each operator raise kinds of their own
            cause = str(error).partition("\n")[0][:200]
            raise InputError(f"{self.path}: {fault} ({cause}); export it again") from error

    def _refuse_large(self) -> None:
        if sum(file.stat().st_size for file in self.files) > MAX_FILE_BYTES:
            raise Unsupported(
                f"is over the limit of {MAX_FILE_BYTES >> 20} MB; train a smaller network"
            )

    def _load_weights(self, model: onnx.ModelProto) -> None:
        folder = self.path.parent.resolve()
        held = [attribute.t for node in self._graph.node for attribute in node.attribute]
        external = filter(uses_external_data, [*self._graph.initializer, *held])
        for location in sorted({ExternalDataInfo(tensor).location for tensor in external}):
            file = (folder / location).resolve()
            if not file.is_relative_to(folder) or not file.is_file():
                raise Unsupported(
                    f"keeps weights in {location!r}, which is not a file in its folder; "
                    "put the two side by side, or export it as one file"
                )
            self.files.append(file)
        self._refuse_large()
        onnx.load_external_data_for_model(model, str(folder))

    def _run(self, rows: Floats) -> Any:
        """Every tensor, for one whole batch."""
        kind = onnx.helper.tensor_dtype_to_np_dtype(self._input.type.tensor_type.elem_type)
        shape = [*self._batch_shape, *(size or -1 for size in self._row_shape)]
        feed = {self._input.name: rows.astype(kind).reshape(shape)}
        return self._reference.run(None, feed, intermediate=True)

    def _answers(self, output: str, flow: TensorState, rows: Floats) -> Ints:
        batches = -(-len(rows) // self._batch)
        padded = np.resize(rows, (batches, self._batch, rows.shape[1]))
        with self._blamed("cannot be run on the data"):
            values = np.concatenate([self._run(batch)[output].ravel() for batch in padded])
            values = values.reshape(batches * self._batch, -1)[: len(rows)]
        if flow.is_label:
            labels = values[:, 0].tolist()
            places = {name: place for place, name in enumerate(flow.classes or ())}
            return np.array([places.get(str(x), x) for x in labels], dtype=np.int64)
        if values.shape[1] == 1:
            values = np.column_stack([np.full(len(rows), _middle(flow)), values])
        tied = (values == values.max(axis=1, keepdims=True)).sum(axis=1) > 1
        return np.where(tied, -1, values.argmax(axis=1))


def _middle(flow: TensorState) -> float:
    """The value of a lone output at which the class changes: 0.5 after Sigmoid, else 0."""
    if flow.logits and flow.network:
        return float(flow.network.weights[-1].item() / 2 + flow.network.biases[-1].item())
    return 0.0


def _only_input(graph: onnx.GraphProto) -> onnx.ValueInfoProto:
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    if not graph.node or not inputs:
        raise Unsupported("is not an ONNX model, or is empty; export it again")
    if len(inputs) > 1:
        raise Unsupported(
            f"has {len(inputs)} inputs ({listed(repr(value.name) for value in inputs)}); "
            "export it with one array of all the features. If Keras left its Normalization's "
            "constants out as inputs, use Rescaling(1 / deviation, -mean / deviation) in its place"
        )
    return inputs[0]
