"""Follows an ONNX graph from its input to its outputs, and keeps the network on the way.

A trial run supplies every constant and every shape, so none is worked out here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx

from grainsort.arrays import Floats
from grainsort.training.importing.network import ImportedNetwork, Unsupported

_ACTIVATIONS: dict[str, Any] = {"Relu": "relu", "Sigmoid": "logistic", "Tanh": "tanh"}
_UNCHANGING = {"Cast", "Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_LINEAR = {"Add", "BatchNormalization", "Div", "Gemm", "MatMul", "Mul", "Scaler", "Sub"}
_RANKING = {"ArgMax", "LinearClassifier", "LogSoftmax", "Softmax"}
_NAMING = {"ArrayFeatureExtractor", "Concat", "Normalizer", "ZipMap"}
_ON_FEATURES = {*_ACTIVATIONS, *_UNCHANGING, *_LINEAR, *_RANKING, *_NAMING}
# Exporters leave these in, to work out a shape or a weight.
_ON_CONSTANTS = {"Constant", "Gather", "Max", "Neg", "Reciprocal", "Slice", "Sqrt", "Transpose"}
_OPERATORS_OF_ML = {"ArrayFeatureExtractor", "LinearClassifier", "Normalizer", "Scaler", "ZipMap"}
_DENSE_ONLY = "grainsort takes one chain of dense layers with Relu, Sigmoid or Tanh between them"


@dataclass(frozen=True, eq=False)
class TensorState:
    """What is known of a tensor that depends on the input."""

    network: ImportedNetwork | None  # gives its values; None once only their order is followed
    logits: ImportedNetwork | None = None  # gives the same class with less work
    flipped: bool = False  # it is 1 - p, for a single p
    is_label: bool = False
    classes: tuple[str, ...] | None = None

    @property
    def deciding(self) -> ImportedNetwork:
        deciding = self.logits or self.network
        assert deciding
        return deciding.scaled(-1) if self.flipped else deciding


def refuse_other_operators(graph: onnx.GraphProto, source: str) -> None:
    """Names every operator that is not understood. `source` is the graph's input."""
    varying, refused = {source}, {}
    for node in graph.node:
        on_features = node.op_type != "Shape" and not varying.isdisjoint(node.input)
        known = _ON_FEATURES if on_features else {*_ON_FEATURES, *_ON_CONSTANTS, "Shape"}
        if node.domain != "ai.onnx.ml" * (node.op_type in _OPERATORS_OF_ML):
            refused[f"{node.domain}.{node.op_type}".removeprefix("ai.onnx.ml.")] = True
        elif node.op_type not in known:
            refused[node.op_type] = True
        if on_features:
            varying.update(filter(None, node.output))
    if refused:
        names = ", ".join(name if name.isprintable() else ascii(name) for name in refused)
        raise Unsupported(f"uses {names}, which cannot be imported; {_DENSE_ONLY}")


def follow(
    graph: onnx.GraphProto, source: str, trial: Mapping[str, Any], batch: int
) -> dict[str, TensorState]:
    """Each output's Flow. `trial` has every tensor of a run on `batch` rows."""
    flows = {source: TensorState(ImportedNetwork.of_inputs(trial[source].size // batch))}
    for node in graph.node:
        if node.op_type != "Shape" and any(name in flows for name in node.input):
            made = _Step(node, flows, trial, batch).results()
            flows.update(zip(node.output, made, strict=False))
    outputs = {output.name: flows[output.name] for output in graph.output if output.name in flows}
    if not outputs:
        raise Unsupported("has no output that depends on its input; export it again")
    if len({id(flow.logits or flow.network) for flow in outputs.values()}) > 1:
        raise Unsupported(
            f"branches into the outputs {', '.join(map(repr, outputs))}; export only the classifier"
        )
    return outputs


class _Step:
    """One node, some of whose inputs depend on the graph's."""

    def __init__(
        self,
        node: onnx.NodeProto,
        flows: Mapping[str, TensorState],
        trial: Mapping[str, Any],
        batch: int,
    ) -> None:
        self.node, self.kind, self.trial, self.batch = node, node.op_type, trial, batch
        self.settings = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        self.flows = [flows[name] for name in node.input if name in flows]
        self.flow = self.flows[0]
        self.place = [name in flows for name in node.input].index(True)

    def refusal(self, why: str) -> Unsupported:
        where = self.node.name or self.node.output[0]
        return Unsupported(f"{self.kind} ({where!r}) {why}; {_DENSE_ONLY}")

    def results(self) -> list[TensorState]:
        flow = self.flow
        if self.kind == "Concat":
            return [self._both_classes()]
        if len(self.flows) > 1:
            raise self.refusal("joins two branches")
        if self.kind in _UNCHANGING:
            self._require_unchanged()
            return [flow]
        if self.kind == "ArrayFeatureExtractor" and flow.is_label:
            return [replace(flow, classes=_texts(self._constant(0).tolist()))]
        if self.kind == "ZipMap":
            return [replace(flow, classes=self._classes())]
        if self.kind == "Normalizer" and flow.logits:
            return [replace(flow, network=None)]
        if self.kind in _NAMING:
            raise self.refusal("is taken only after the last layer")
        if self.kind in ("ArgMax", "LogSoftmax", "Softmax") and not flow.is_label:
            return [
                replace(flow, network=None, logits=flow.deciding, is_label=self.kind == "ArgMax")
            ]
        if flow.network is None:
            raise self.refusal("follows the network's decision")
        if self.kind == "LinearClassifier":
            return self._linear_classifier(flow.network)
        if self.kind in _ACTIVATIONS:
            activated = flow.network.through(_ACTIVATIONS[self.kind])
            return [TensorState(activated, None if self.kind == "Relu" else flow.network)]
        result = self._linear(flow.network)
        if self.kind == "Sub" and self.place and result.width == 1 and self._each(0) == 1:
            return [TensorState(result, flow.logits, flipped=flow.logits is not None)]
        return [TensorState(result)]

    def _constant(self, place: int) -> np.ndarray:
        return np.asarray(self.trial[self.node.input[place]])

    def _each(self, place: int) -> Floats:
        """A constant, as a value for each element of a row."""
        shape = self.trial[self.node.output[0]].shape
        values = np.broadcast_to(self._constant(place), shape)
        return values.reshape(self.batch, -1)[0].astype(np.float64)

    def _classes(self) -> tuple[str, ...]:
        return _texts(next(v for k, v in self.settings.items() if k.startswith("classlabels")))

    def _require_unchanged(self) -> None:
        if self.kind == "Cast" and not self.flow.is_label:
            if self.settings["to"] not in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
                raise self.refusal("rounds its values")
        elif self.kind == "Dropout" and any(self.trial[n] for n in self.node.input[2:] if n):
            raise Unsupported("has Dropout in training mode; call eval() before you export")

    def _both_classes(self) -> TensorState:
        """scikit-learn's [1 - p, p]."""
        logits = self.flow.logits
        if [(f.logits, f.flipped) for f in self.flows] != [(logits, True), (logits, False)]:
            raise self.refusal("joins branches")
        return TensorState(None, logits)

    def _linear_classifier(self, network: ImportedNetwork) -> list[TensorState]:
        matrix = np.reshape(self.settings["coefficients"], (-1, network.width)).T
        logits = network.times(matrix).scaled(offset=self.settings.get("intercepts", 0))
        scores = TensorState(None, logits, classes=self._classes())
        return [replace(scores, is_label=True), scores]

    def _linear(self, network: ImportedNetwork) -> ImportedNetwork:
        setting, other = self.settings.get, 1 - self.place
        match self.kind, self.place:
            case "Add", _:
                return network.scaled(offset=self._each(other))
            case "Mul", _:
                return network.scaled(self._each(other))
            case "Sub", 0:
                return network.scaled(offset=-self._each(1))
            case "Sub", 1:
                return network.scaled(-1, self._each(0))
            case "Div", 0:
                return network.scaled(1 / self._each(1))
            case "Scaler", _:
                centred = network.scaled(offset=np.negative(setting("offset", 0)))
                return centred.scaled(setting("scale", 1))
            case "BatchNormalization", 0:
                return self._normalised(network)
            case "MatMul", 0 if len(self._constant(1)) == network.width:
                return network.times(self._constant(1).reshape(network.width, -1))
            case "Gemm", 0 if not setting("transA"):
                matrix = self._constant(1).T if setting("transB") else self._constant(1)
                bias = self._each(2) if any(self.node.input[2:]) else 0
                return network.times(matrix).scaled(setting("alpha", 1), setting("beta", 1) * bias)
        raise self.refusal("does not act on each row as a dense layer does")

    def _normalised(self, network: ImportedNetwork) -> ImportedNetwork:
        if self.settings.get("training_mode") or len(self.node.output) > 1:
            raise Unsupported(
                "has BatchNormalization in training mode; call eval() before you export"
            )
        scale, bias, mean, variance = (
            np.repeat(values, network.width // len(values)).astype(np.float64)
            for values in map(self._constant, range(1, 5))
        )
        factor = scale / np.sqrt(variance + self.settings.get("epsilon", 1e-5))
        return network.scaled(factor, bias - mean * factor)


def _texts(labels: list[Any]) -> tuple[str, ...]:
    return tuple(label.decode() if isinstance(label, bytes) else str(label) for label in labels)
