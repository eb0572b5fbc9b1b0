"""An ONNX file as a Source, with `onnx.reference` as the original."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.external_data_helper import ExternalDataInfo, uses_external_data
from onnx.reference import ReferenceEvaluator

from grainsort.arrays import Floats, Ints
from grainsort.data.table import listed
from grainsort.errors import InputError
from grainsort.training.importing import normalization
from grainsort.training.importing.network import MAX_UNITS, NetworkSource, Unsupported
from grainsort.training.importing.onnx_graph import TensorState, follow, refuse_other_operators
from grainsort.training.importing.onnx_operators import OPERATORS, QONNX

MAX_FILE_BYTES = 64 << 20
_USUAL_BATCH = MAX_UNITS + 7  # no layer has this width, so a shape tells rows from units
_LONG_BATCH = 4 * MAX_UNITS  # a size above this can only be the batch's
_QONNX_DOMAINS = {"finn.custom_op.general", "onnx.brevitas", QONNX}
# ONNX Runtime has these in a domain of its own too.
_ALSO_MICROSOFT = {"DequantizeLinear", "Gelu", "QuantizeLinear"}


class OnnxFile:
    """A graph whose operators are all understood. `files` are those that it was read from."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.files = [self.path]
        self._statistics: dict[str, np.ndarray] = {}
        with self._blamed("is not an ONNX model, or is damaged"):
            self._refuse_large()
            model = self._model = onnx.load(self.path, format="protobuf", load_external_data=False)
            self._graph, (self._input, self._missing) = model.graph, _inputs(model.graph)
            _unify_domains(model)
            refuse_other_operators(self._graph, self._input.name)
            self._load_weights(model)
            sizes = [max(size.dim_value, 0) for size in self._input.type.tensor_type.shape.dim]
            sizes = sizes or [0, 0]
            if len(sizes) > 1 and sizes[0] > _LONG_BATCH:
                _replace_size(self._graph, sizes[0], _USUAL_BATCH)
                sizes[0] = _USUAL_BATCH
            self._reference = ReferenceEvaluator(model, new_ops=OPERATORS)
        self._row_shape = sizes[1:] or sizes
        self._batch_shape = [sizes[0] or _USUAL_BATCH] if len(sizes) > 1 else []

    @property
    def _batch(self) -> int:
        return math.prod(self._batch_shape)

    def source(
        self,
        names: tuple[str, ...],
        features: Floats,
        *,
        mean: Sequence[float] | None = None,
        variance: Sequence[float] | None = None,
    ) -> NetworkSource:
        """The network, if it takes the `features`. The last two are for a graph that lacks them."""
        if (width := math.prod(self._row_shape)) not in (0, len(names)):
            raise InputError(
                f"{self.path}: takes {width} features, and the data has {len(names)} "
                f"({listed(names)}); name the network's, in its order, with --columns"
            )
        with self._blamed(f"cannot be run on {len(names)} features"):
            given = {"mean": mean, "variance": variance}
            self._statistics = normalization.statistics(self._graph, self._missing, given, features)
            name, flow, classes = self._follow(features)
            network = flow.deciding.as_classifier()
        name, flow = self._in_wider_batches(name, flow, features)
        return NetworkSource(str(self.path), network, classes, partial(self._answers, name, flow))

    def _follow(self, features: Floats) -> tuple[str, TensorState, tuple[str, ...] | None]:
        """The output that tells the class, its state, and the names of the classes."""
        trial = self._run(np.resize(features, (self._batch, features.shape[1])))
        outputs = follow(self._model, self._input.name, trial, self._batch)
        name, flow = max(outputs.items(), key=lambda output: output[1].is_label)
        classes = flow.classes or next((f.classes for f in outputs.values() if f.classes), None)
        return name, flow, classes

    def _in_wider_batches(
        self, name: str, flow: TensorState, features: Floats
    ) -> tuple[str, TensorState]:
        """Most graphs for one row at a time also take many, which is far faster."""
        if not (declared := self._batch_shape) or self._batch >= _USUAL_BATCH:
            return name, flow
        rows = features[:: len(features) // 64 + 1]
        expected, self._batch_shape = self._answers(name, flow, rows), [_USUAL_BATCH]
        with suppress(InputError), self._blamed("takes only its own batch"):
            wide = self._follow(features)[:2]
            if (self._answers(*wide, rows) == expected).all():
                return wide
        self._batch_shape = declared
        return name, flow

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
        feed |= {name: values.astype(kind) for name, values in self._statistics.items()}
        return self._reference.run(None, feed, intermediate=True)

    def _answers(self, output: str, flow: TensorState, rows: Floats) -> Ints:
        batches = -(-len(rows) // self._batch)
        padded = np.resize(rows, (batches, self._batch, rows.shape[1]))
        with self._blamed("cannot be run on the data"):
            results = (flow.by_row(self._run(batch)[output], self._batch) for batch in padded)
            values = np.concatenate(list(results))[: len(rows)]
        if flow.is_label:
            labels = values[:, 0].tolist()
            places = {name: place for place, name in enumerate(flow.classes or ())}
            return np.array([places.get(str(x), x) for x in labels], dtype=np.int64)
        if values.shape[1] == 1:
            values = np.column_stack([np.full(len(rows), flow.middle), values])
        tied = (values == values.max(axis=1, keepdims=True)).sum(axis=1) > 1
        return np.where(tied, -1, values.argmax(axis=1))


def _inputs(graph: onnx.GraphProto) -> tuple[onnx.ValueInfoProto, dict[str, str]]:
    """The features' input; and by role, the names of those that should have been constants."""
    weights = {tensor.name for tensor in graph.initializer}
    used = {name for node in graph.node for name in node.input} - weights
    if not (inputs := [value for value in graph.input if value.name in used]):
        raise Unsupported("is not an ONNX model, or is empty; export it again")
    missing = {normalization.role_of(graph, value.name) or "": value.name for value in inputs[1:]}
    if "" in missing or len(missing) < len(inputs) - 1:
        raise Unsupported(
            f"has {len(inputs)} inputs ({listed(repr(value.name) for value in inputs)}); "
            "export it with one array of all the features"
        )
    return inputs[0], missing


def _unify_domains(model: onnx.ModelProto) -> None:
    """Exporters put the same operators in several domains, and do not always declare them."""
    for node in model.graph.node:
        if node.domain in _QONNX_DOMAINS:
            node.domain = QONNX
        elif node.domain == "com.microsoft" and node.op_type in _ALSO_MICROSOFT:
            node.domain = ""
        if node.op_type in ("Add", "Div", "Mul", "Sub"):  # their attributes went with opset 7
            del node.attribute[:]
    model.opset_import.append(onnx.helper.make_opsetid(QONNX, 1))


def _replace_size(graph: onnx.GraphProto, old: int, new: int) -> None:
    """In the constant shapes that an exporter has written the batch's size into."""
    held = [attribute.t for node in graph.node for attribute in node.attribute]
    for tensor in (*graph.initializer, *held):
        if tensor.data_type == onnx.TensorProto.INT64:
            sizes = onnx.numpy_helper.to_array(tensor)
            changed = np.where(sizes == old, new, sizes)
            tensor.CopyFrom(onnx.numpy_helper.from_array(changed, tensor.name))
