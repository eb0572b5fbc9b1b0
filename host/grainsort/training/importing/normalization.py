"""Keras 3 exports the mean and the variance of a Normalization layer as inputs, without values."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from grainsort.arrays import Floats
from grainsort.models.base import varies
from grainsort.training.importing.network import Unsupported

# Rows whose every deviation is the graph's to this share are those that the layer was adapted to.
_SAME_ROWS = 2e-4
_ROLES = {("Sub", 1): "mean", ("Sqrt", 0): "variance"}


def role_of(graph: onnx.GraphProto, name: str) -> str | None:
    """Whether the input `name` is a "mean" or a "variance"."""
    uses = {(n.op_type, list(n.input).index(name)) for n in graph.node if name in n.input}
    return _ROLES.get(uses.pop()) if len(uses) == 1 else None


def statistics(
    graph: onnx.GraphProto,
    missing: Mapping[str, str],
    given: Mapping[str, Sequence[float] | None],
    features: Floats,
) -> dict[str, Floats]:
    """A value for each of the `missing` inputs, which are listed by role."""
    found = {role: np.array(values) for role, values in given.items() if values is not None}
    for role, values in found.items():
        if role not in missing:
            raise Unsupported(f"does not lack a {role}; leave out --{role}")
        if values.shape != features.shape[1:] or not np.isfinite(values).all():
            raise Unsupported(
                f"takes {features.shape[1]} features; give --{role} a number for each"
            )
    if {*missing} == {"mean"} and _was_adapted_to(graph, missing["mean"], features):
        found.setdefault("mean", features.mean(axis=0))
    if lacking := [role for role in missing if role not in found]:
        cures = (f"--{r}=, as `print(*layer.{r}.numpy().flat, sep=',')` shows it" for r in lacking)
        rows = ", or give as DATA just the rows that it was adapted to" * (
            "variance" not in missing
        )
        raise Unsupported(
            f"Keras left the {' and '.join(lacking)} of its Normalization layer out of this file; "
            f"give {' and '.join(cures)}{rows}"
        )
    return {name: found[role] for role, name in missing.items()}


def _was_adapted_to(graph: onnx.GraphProto, mean: str, features: Floats) -> bool:
    """The graph does hold the deviation, in the step after the one that takes the mean."""
    centred = next(node.output[0] for node in graph.node if mean in node.input)
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Mul", "Div") and node.input[0] == centred:
            if node.input[1] not in constants:
                return False
            scale = onnx.numpy_helper.to_array(constants[node.input[1]]).ravel()
            ratios = features.std(axis=0) * (scale if node.op_type == "Mul" else 1 / scale)
            return bool((np.abs(ratios - 1)[varies(features)] < _SAME_ROWS).all())
    return False
