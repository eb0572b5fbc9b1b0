"""Follows an ONNX graph from its input to its outputs, and keeps the network on the way.

A trial run supplies every constant and every shape, so none is worked out here.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from grainsort.arrays import Floats, Ints
from grainsort.program.activations import Logistic, Relu
from grainsort.training.importing import onnx_operators as operators
from grainsort.training.importing.network import Formula, ImportedNetwork, Unsupported, alike

_QONNX = {"BipolarQuant", "IntQuant", "Quant"}
_QUANTISING = {"QuantizeLinear", *_QONNX}
_FUNCTIONS = {
    *("Abs", "And", "Atan", "Celu", "Clip", "Cos", "Elu", "Equal", "Erf", "Erfc", "Exp", "Gelu"),
    *("Greater", "GreaterOrEqual", "HardSigmoid", "HardSwish", "LeakyRelu", "Less", "LessOrEqual"),
    *("Log", "Max", "Min", "Mish", "Not", "Or", "Pow", "PRelu", "Reciprocal", "Relu", "Selu"),
    *("Shrink", "Sigmoid", "Sign", "Sin", "Softplus", "Softsign", "Sqrt", "Sum", "Swish", "Tanh"),
    *("ThresholdedRelu", "Where"),
}
_ARITHMETIC = {"Add", "Div", "Mul", "Neg", "Sub"}
_RESHAPING = {"Cast", "Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_RESCALING = {"BatchNormalization", "DequantizeLinear", "Scaler"}
_RANKING = {"ArgMax", "LogSoftmax", "Softmax"}
_NAMING = {"ArrayFeatureExtractor", "Concat", "Normalizer", "ZipMap"}
_ON_FEATURES = {
    *(*_QUANTISING, *_FUNCTIONS, *_ARITHMETIC, *_RESHAPING, *_RESCALING, *_RANKING, *_NAMING),
    *("Gemm", "LinearClassifier", "MatMul", "Transpose"),
}
# Exporters leave these in, to work out a shape or a weight.
_ON_CONSTANTS = {"CastLike", "Constant", "Gather", "Round", "Shape", "Slice"}
_OF_ML = {"ArrayFeatureExtractor", "LinearClassifier", "Normalizer", "Scaler", "ZipMap"}
_DOMAINS = dict.fromkeys(_OF_ML, operators.ML) | dict.fromkeys(_QONNX, operators.QONNX)
_DENSE_ONLY = "grainsort takes one chain of dense layers with elementwise activations between them"
_INTEGER_OPERATORS = ("QLinear", "QGemm", "DynamicQuantize", "MatMulInteger")
_MOST_STEPS = 1 << 17  # a finer quantiser is taken to change nothing


@dataclass(frozen=True, eq=False)
class TensorState:
    """What is known of a tensor that depends on the input. A row's units are in their order."""

    network: ImportedNetwork | None  # gives its values; None once only their order is followed
    rows: Ints | None = None  # the row of the batch that each element belongs to
    logits: ImportedNetwork | None = None  # gives the same class with less work
    middle: float = 0.0  # the value of a lone output at which the class changes
    flipped: bool = False  # it is 1 - p, for a single p
    is_label: bool = False
    classes: tuple[str, ...] | None = None
    ancestors: tuple[str, ...] = ()  # of which it is an elementwise function, itself the last

    @property
    def deciding(self) -> ImportedNetwork:
        deciding = self.logits or self.network
        assert deciding
        return deciding.scaled(-1) if self.flipped else deciding

    def by_row(self, tensor: np.ndarray, batch: int) -> np.ndarray:
        """(rows, units)."""
        order = slice(None) if self.rows is None else self.rows.ravel().argsort(kind="stable")
        return tensor.ravel()[order].reshape(batch, -1)


def _reads_values(node: onnx.NodeProto) -> list[str]:
    """The inputs of which more than the shape or the type is used."""
    return list(node.input)[: {"Shape": 0, "CastLike": 1}.get(node.op_type)]


def refuse_other_operators(graph: onnx.GraphProto, source: str) -> None:
    """Names every operator that is not understood. `source` is the graph's input."""
    varying, refused = {source}, {}
    for node in graph.node:
        on_features = not varying.isdisjoint(_reads_values(node))
        known = _ON_FEATURES if on_features else {*_ON_FEATURES, *_ON_CONSTANTS}
        if node.domain != _DOMAINS.get(node.op_type, ""):
            refused[f"{node.domain}.{node.op_type}".removeprefix(f"{operators.ML}.")] = True
        elif node.op_type not in known:
            refused[node.op_type] = True
        if on_features:
            varying.update(filter(None, node.output))
    if refused:
        names = ", ".join(name if name.isprintable() else ascii(name) for name in refused)
        is_integer = any(word in names for word in _INTEGER_OPERATORS)
        cure = "quantise it statically, in the QDQ format" if is_integer else _DENSE_ONLY
        raise Unsupported(f"uses {names}, which cannot be imported; {cure}")


def follow(
    model: onnx.ModelProto, source: str, trial: Mapping[str, Any], batch: int
) -> dict[str, TensorState]:
    """Each output's state. `trial` has every tensor of a run on `batch` rows."""
    width, graph = trial[source].size // batch, model.graph
    rows = np.arange(batch, dtype=np.int64).repeat(width).reshape(trial[source].shape)
    trace = _Trace(trial, batch, {opset.domain: opset.version for opset in model.opset_import})
    flows = trace.flows
    flows[source] = TensorState(ImportedNetwork.of_inputs(width), rows, ancestors=(source,))
    for node in graph.node:
        if any(name in flows for name in _reads_values(node)):
            for name, flow in zip(node.output, _Step(node, trace).results(), strict=False):
                flows[name] = replace(flow, ancestors=(*flow.ancestors, name))
    outputs = {output.name: flows[output.name] for output in graph.output if output.name in flows}
    if not outputs:
        raise Unsupported("has no output that depends on its input; export it again")
    if len({id(flow.logits or flow.network) for flow in outputs.values()}) > 1:
        raise Unsupported(
            f"branches into the outputs {', '.join(map(repr, outputs))}; export only the classifier"
        )
    return outputs


class _Trace:
    """The tensors so far, and how the elementwise ones follow from their operands."""

    def __init__(self, trial: Mapping[str, Any], batch: int, opsets: dict[str, int]) -> None:
        self.trial, self.batch, self.opsets = trial, batch, opsets
        self.flows: dict[str, TensorState] = {}
        self.makers: dict[str, tuple[list[str], Callable[..., Any]]] = {}

    def formula(self, start: str, end: str) -> Formula:
        """The tensor `end` as a function of its ancestor `start`."""
        needed, steps = {end}, []
        for name, (operands, maker) in reversed(self.makers.items()):
            if name in needed and name != start:
                needed.update(operands)
                steps.append((name, operands, maker))

        def function(sums: Floats) -> Floats:
            values = {start: sums}
            for name, operands, maker in reversed(steps):
                values[name] = maker(*(values[operand] for operand in operands))
            return np.asarray(values[end], np.float64)

        return Formula(function)


class _Step:
    """One node, some of whose inputs depend on the graph's."""

    def __init__(self, node: onnx.NodeProto, trace: _Trace) -> None:
        self.node, self.kind, self.trace, self.trial = node, node.op_type, trace, trace.trial
        self.settings = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        self.operands = [name for name in node.input if name in trace.flows]
        self.flows = [trace.flows[name] for name in self.operands]
        self.flow, self.place = self.flows[0], list(node.input).index(self.operands[0])
        self.name = node.output[0]

    def refusal(self, why: str) -> Unsupported:
        return Unsupported(f"{self.kind} ({self.node.name or self.name!r}) {why}; {_DENSE_ONLY}")

    def results(self) -> list[TensorState]:
        flow, kind = self.flow, self.kind
        if kind == "Concat":
            return [self._both_classes()]
        if len(self.flows) > 1:
            return [self._joined()]
        if kind in _RESHAPING or kind == "Transpose":
            return [self._rearranged()]
        if kind == "ArrayFeatureExtractor" and flow.is_label:
            return [replace(flow, classes=_texts(self._constant(0).tolist()))]
        if kind == "ZipMap":
            return [replace(flow, classes=self._classes())]
        if kind == "Normalizer" and flow.logits:
            return [replace(flow, network=None)]
        if kind in _NAMING:
            raise self.refusal("is taken only after the last layer")
        if kind in _RANKING and not flow.is_label:
            ranked = replace(flow, network=None, logits=flow.deciding, flipped=False)
            return [replace(ranked, rows=None, is_label=True) if kind == "ArgMax" else ranked]
        if flow.network is None:
            if kind in (*_QUANTISING, "DequantizeLinear") and not flow.is_label:
                return [flow]
            raise self.refusal("follows the network's decision")
        if kind == "LinearClassifier":
            return self._linear_classifier(flow.network)
        if kind in ("Gemm", "MatMul"):
            return [self._dense(flow.network)]
        return [self._elementwise(flow.network)]

    def _constant(self, place: int) -> np.ndarray:
        return np.asarray(self.trial[self.node.input[place]])

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.trial[self.name].shape

    def _same_rows(self) -> Ints:
        rows = self.flow.rows
        if rows is None or rows.size != self.trial[self.name].size:
            raise self.refusal("does not act on each row as a dense layer does")
        return rows.reshape(self._shape)

    def _each(self, constant: Any, rows: Ints | None = None) -> np.ndarray:
        """A constant, as a value for each unit of the result, or as one for all."""
        state = TensorState(None, self._same_rows() if rows is None else rows)
        values = state.by_row(np.broadcast_to(constant, self._shape), self.trace.batch)
        if not np.array_equal(values, np.broadcast_to(values[0], values.shape), equal_nan=True):
            raise self.refusal("treats the rows of a batch differently")
        return np.asarray(alike(values[0]))

    def _classes(self) -> tuple[str, ...]:
        return _texts(next(v for k, v in self.settings.items() if k.startswith("classlabels")))

    def _rearranged(self) -> TensorState:
        flow = self.flow
        if self.kind == "Cast" and not flow.is_label:
            if self.settings["to"] not in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
                raise self.refusal("rounds its values")
        elif self.kind == "Dropout" and any(self.trial[n] for n in self.node.input[2:] if n):
            raise Unsupported("has Dropout in training mode; call eval() before you export")
        self.trace.makers[self.name] = self.operands, lambda values: values
        if flow.rows is None:
            return flow
        if self.kind != "Transpose":
            return replace(flow, rows=flow.rows.reshape(self._shape))
        units, axes = np.zeros(flow.rows.shape, np.intp), self.settings.get("perm")
        first = flow.rows == 0
        units[first] = np.arange(first.sum())
        order = units.transpose(axes)[first.transpose(axes)]
        if (np.diff(order) > 0).all():
            return replace(flow, rows=flow.rows.transpose(axes))
        if flow.network is None:
            raise self.refusal("follows the network's decision")
        network = flow.network.times(np.eye(len(order))[:, order])
        return TensorState(network, flow.rows.transpose(axes))

    def _both_classes(self) -> TensorState:
        """scikit-learn's [1 - p, p]."""
        logits = self.flow.logits
        if [(f.logits, f.flipped) for f in self.flows] != [(logits, True), (logits, False)]:
            raise self.refusal("joins branches")
        return TensorState(None, logits=logits)

    def _linear_classifier(self, network: ImportedNetwork) -> list[TensorState]:
        matrix = np.reshape(self.settings["coefficients"], (-1, network.width)).T
        logits = network.times(matrix).scaled(offset=self.settings.get("intercepts", 0))
        scores = TensorState(None, logits=logits, classes=self._classes())
        return [replace(scores, is_label=True), scores]

    def _dense(self, network: ImportedNetwork) -> TensorState:
        """The features may be either factor, as rows or as columns."""
        setting, rows = self.settings.get, self.flow.rows
        if rows is None or self.place > 1:
            raise self.refusal("does not act on each row as a dense layer does")
        matrix, flips = self._constant(1 - self.place), [setting("transA"), setting("transB")]
        rows = rows.T if flips[self.place] else rows
        matrix = matrix.T if bool(flips[1 - self.place]) != bool(self.place) else matrix
        axis = -1 if self.place == 0 or rows.ndim == 1 else -2
        owners = rows.take([0], axis)
        if matrix.ndim > 2 or len(matrix) != network.width or (rows != owners).any():
            raise self.refusal("does not act on each row as a dense layer does")
        matrix = matrix.reshape(network.width, -1)
        rows = owners.repeat(matrix.shape[1], axis).reshape(self._shape)
        bias = self._each(self._constant(2), rows) if any(self.node.input[2:]) else 0
        summed = network.times(matrix).scaled(setting("alpha", 1), setting("beta", 1) * bias)
        return TensorState(summed, rows)

    def _joined(self) -> TensorState:
        """Branches of one activation, as in x * sigmoid(x), become one function."""
        shared = [a for a in self.flow.ancestors if all(a in f.ancestors for f in self.flows)]
        is_aligned = all(np.array_equal(f.rows, self.flow.rows) for f in self.flows)  # type: ignore[arg-type]
        is_elementwise = self.kind in _FUNCTIONS | _ARITHMETIC and all(
            f.network for f in self.flows
        )
        if not (shared and is_aligned and is_elementwise):
            raise self.refusal("joins two branches")
        self.trace.makers[self.name] = self.operands, self._run_by_reference()
        start = self.trace.flows[shared[-1]].network
        assert start
        network = start.through(self.trace.formula(shared[-1], self.name))
        return TensorState(network, self._same_rows(), ancestors=tuple(shared))

    def _elementwise(self, network: ImportedNetwork) -> TensorState:
        flow, kind, makers = self.flow, self.kind, self.trace.makers
        state = TensorState(None, self._same_rows(), ancestors=flow.ancestors)
        if kind in _QUANTISING:
            makers[self.name] = self.operands, (quantiser := self._quantiser())
            if quantiser.steps.high - quantiser.steps.low > _MOST_STEPS:
                return flow
            whole = network.scaled(1 / quantiser.scale, quantiser.shift).through(quantiser.steps)
            return replace(flow, network=whole.scaled(quantiser.factor, quantiser.offset))
        if line := self._line():
            factor, offset = line
            makers[self.name] = self.operands, lambda values: values * factor + offset
            state = replace(state, network=network.scaled(factor, offset))
            if kind == "DequantizeLinear":
                return replace(state, logits=flow.logits, middle=flow.middle)
            if flow.logits and network.width == 1 and (factor, offset) == (-1, 1):
                return replace(state, logits=flow.logits, middle=1 - flow.middle, flipped=True)
            return state
        makers[self.name] = self.operands, self._run_by_reference()
        if kind == "Sigmoid":
            return replace(state, network=network.through(Logistic()), logits=network, middle=0.5)
        if kind == "Tanh":
            return replace(state, network=network.through_tanh(), logits=network)
        function = Relu() if kind == "Relu" else self.trace.formula(self.operands[0], self.name)
        return replace(state, network=network.through(function))

    def _quantiser(self) -> operators.Quantiser:
        tensors = (self.trial[name] for name in self.node.input if name)
        found = operators.quantiser_of(self.kind, self.settings, *tensors)
        arrays = found.scale, found.shift, found.factor, found.offset
        return operators.Quantiser(found.steps, *(self._each(x).astype(float) for x in arrays))

    def _line(self) -> tuple[Any, Any] | None:
        """The factor and the offset, if the node does no more."""

        def each(values: Any) -> Floats:
            return self._each(values).astype(np.float64)

        setting, constant = self.settings.get, self._constant
        match self.kind, self.place:
            case "Add", place:
                return 1, each(constant(1 - place))
            case "Mul", place:
                return each(constant(1 - place)), 0
            case "Neg", _:
                return -1, 0
            case "Sub", 0:
                return 1, -each(constant(1))
            case "Sub", 1:
                return -1, each(constant(0))
            case "Div", 0:
                return 1 / each(constant(1)), 0
            case "Scaler", _:
                return (scale := each(setting("scale", 1))), -each(setting("offset", 0)) * scale
            case "DequantizeLinear", 0:
                given = constant(1), constant(2) if any(self.node.input[2:]) else 0
                scale, zero = (
                    each(operators.along_axis(x, self._shape, self.settings)) for x in given
                )
                return scale, -zero * scale
            case "BatchNormalization", 0:
                return self._normalisation()
        if self.kind in _RESCALING:
            raise self.refusal("does not act on each row as a dense layer does")
        return None

    def _normalisation(self) -> tuple[Floats, Floats]:
        if self.settings.get("training_mode") or len(self.node.output) > 1:
            raise Unsupported(
                "has BatchNormalization in training mode; call eval() before you export"
            )
        axis = {"axis": operators.channel_axis(self._shape, len(self._constant(1)))}
        scale, bias, mean, variance = (
            self._each(operators.along_axis(values, self._shape, axis)).astype(np.float64)
            for values in map(self._constant, range(1, 5))
        )
        factor = scale / np.sqrt(variance + self.settings.get("epsilon", 1e-5))
        return factor, bias - mean * factor

    def _run_by_reference(self) -> Callable[..., Any]:
        """The node, on operands of (rows, units) or of one column."""
        result = onnx.helper.make_empty_tensor_value_info(self.name)
        alone = onnx.helper.make_graph([self.node], "node", [], [result])
        evaluator = ReferenceEvaluator(alone, self.trace.opsets, new_ops=operators.OPERATORS)
        constants = {
            name: self._each(self.trial[name])
            for name in self.node.input
            if name and name not in self.operands
        }
        kinds = [self.trial[name].dtype for name in self.operands]

        def run(*operands: np.ndarray) -> Any:
            given = zip(self.operands, operands, kinds, strict=True)
            feed = {n: (x if t.kind == "f" else np.rint(x + 0.0)).astype(t) for n, x, t in given}
            (values,) = evaluator.run(None, constants | feed)
            return values

        return run


def _texts(labels: list[Any]) -> tuple[str, ...]:
    return tuple(label.decode() if isinstance(label, bytes) else str(label) for label in labels)
