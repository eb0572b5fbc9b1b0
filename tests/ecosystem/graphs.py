"""ONNX graphs for tests, and ONNX Runtime as their independent source."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """A chain of nodes. Arrays become initialisers; `...` is the tensor so far."""

    def __init__(self, shape=("N", 7), opset=17):
        self.shape, self.opset, self.nodes, self.weights, self.last = shape, opset, [], [], "x"

    def add(self, kind, *inputs, **attributes):
        names = [self._name(value) for value in inputs or [...]]
        self.last = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [self.last], **attributes))
        return self

    def _name(self, value):
        if value is ... or isinstance(value, str):
            return self.last if value is ... else value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def save(self, path, *more_outputs, **saving):
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.shape)
        names = [self.last, *more_outputs]
        outputs = [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in names]
        graph = helper.make_graph(self.nodes, "net", [x], outputs, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path, **saving)
        return path


def run_by_onnxruntime(model, rows):
    """The first output, in one batch, with no operators fused."""
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "N"
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {model.graph.input[0].name: rows.astype(np.float32)})[0]


def without_qonnx(model):
    """Each Quant in standard operators, as the QONNX specification defines it."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for tensor in model.graph.initializer:  # a zero point may be an integer
        tensor.CopyFrom(numpy_helper.from_array(constants[tensor.name].astype("f"), tensor.name))
    nodes = []
    for node in model.graph.node:
        if node.op_type != "Quant":
            nodes.append(node)
            continue
        (value, scale, zero, bits), (result,) = node.input, node.output
        settings = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        count, signed, narrow = 2 ** constants[bits].item(), settings["signed"], settings["narrow"]
        ends = (narrow - count / 2, count / 2 - 1) if signed else (0, count - 1 - narrow)
        low, high = f"{result}_low", f"{result}_high"
        for name, end in zip((low, high), ends, strict=True):
            model.graph.initializer.append(numpy_helper.from_array(np.float32(end), name))
        rounding = {b"ROUND": "Round", b"FLOOR": "Floor", b"CEIL": "Ceil"}[
            settings["rounding_mode"]
        ]
        steps = ("Div", scale), ("Add", zero), ("Max", low), ("Min", high), (rounding,)
        for kind, *operands in (*steps, ("Sub", zero), ("Mul", scale)):
            made = result if kind == "Mul" else f"{result}_{kind}"
            nodes.append(helper.make_node(kind, [value, *operands], [made]))
            value = made
    graph = model.graph
    graph = helper.make_graph(nodes, "net", graph.input[:1], graph.output, graph.initializer)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def write_table(path, rows, labels):
    header = ",".join([*(f"f{k}" for k in range(rows.shape[1])), "class"])
    lines = (
        ",".join([*map(repr, row), str(y)]) for row, y in zip(rows.tolist(), labels, strict=True)
    )
    path.write_text("\n".join([header, *lines]))
    return path
