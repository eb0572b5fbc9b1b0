"""A float model as an ONNX graph, and the onnxruntime session that runs it on one thread."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

from grainsort.program.floats import Anfis, Mlp, Som

_OPSET, _IR_VERSION = 13, 8


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *operands: str, **attributes: Any) -> str:
        result = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, operands, [result], **attributes))
        return result

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype=dtype), name))
        return name

    def dense(self, x: str, weights: ArrayLike, bias: ArrayLike) -> str:
        return self.add("Gemm", x, self.constant(weights), self.constant(bias))

    def reshaped(self, x: str, *shape: int) -> str:
        """The batch stays the first axis."""
        return self.add("Reshape", x, self.constant([0, *shape], np.int64))

    def row_products(self, left: str, right: str) -> str:
        products = self.add("Mul", self.reshaped(left, -1, 1), self.reshaped(right, 1, -1))
        return self.reshaped(products, -1)


def onnx_classifier(
    model: Mlp | Som | Anfis, n_features: int, *, with_class: bool = True
) -> Callable[[NDArray[np.float32]], NDArray[Any]]:
    """From scaled float32 features to each row's class; or, without it, to its scores."""
    graph = Graph()
    result, kind = _scores(graph, model, "units"), TensorProto.FLOAT
    if with_class:
        result, kind = _best(graph, model, result), TensorProto.INT64
    return session_of(graph, ("units", TensorProto.FLOAT, [None, n_features]), result, kind)


def session_of(
    graph: Graph, operand: tuple[str, int, list[Any]], result: str, kind: int
) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """`operand` is the input's name, type and shape."""
    inputs = [helper.make_tensor_value_info(*operand)]
    outputs = [helper.make_tensor_value_info(result, kind, None)]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "grainsort", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        proto.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return lambda values: session.run([result], {operand[0]: values})[0]


def _scores(graph: Graph, model: Mlp | Som | Anfis, x: str) -> str:
    """A map's scores are those of its nodes."""
    match model:
        case Mlp(weights, biases, activation):
            for layer, bias in zip(weights[:-1], biases[:-1], strict=True):
                sums = graph.dense(x, layer, bias)
                x = graph.add("Sigmoid" if activation == "logistic" else "Relu", sums)
            return graph.dense(x, weights[-1], biases[-1])
        case Som(nodes):
            return graph.dense(x, 2 * nodes.T, -(nodes**2).sum(axis=1))
    return _anfis_scores(graph, model, x)


def _anfis_scores(graph: Graph, model: Anfis, x: str) -> str:
    n_inputs = len(model.low)
    held = graph.add(
        "Min", graph.add("Max", x, graph.constant(model.low)), graph.constant(model.high)
    )
    offsets = graph.add("Sub", graph.reshaped(held, -1, 1), graph.constant(model.centres))
    squares = graph.add("Mul", offsets, offsets)
    logs = graph.add("Mul", squares, graph.constant(-0.5 / model.widths**2))
    grades = graph.add("Softmax", logs, axis=2)
    strengths, *others = (
        graph.add("Gather", grades, graph.constant(k, np.int64), axis=1) for k in range(n_inputs)
    )
    for other in others:
        strengths = graph.row_products(strengths, other)
    with_one = graph.dense(held, np.eye(n_inputs, n_inputs + 1), np.eye(n_inputs + 1)[-1])
    consequents = graph.constant(np.concatenate(list(model.consequents)))
    return graph.add("MatMul", graph.row_products(strengths, with_one), consequents)


def _best(graph: Graph, model: Mlp | Som | Anfis, scores: str) -> str:
    if isinstance(model, Mlp) and len(model.biases[-1]) == 1:  # one score: its sign is the class
        positive = graph.add("Greater", graph.reshaped(scores), graph.constant(0))
        return graph.add("Cast", positive, to=TensorProto.INT64)
    best = graph.add("ArgMax", scores, axis=1, keepdims=0)
    if isinstance(model, Som):
        return graph.add("Gather", graph.constant(model.node_classes, np.int64), best)
    return best
