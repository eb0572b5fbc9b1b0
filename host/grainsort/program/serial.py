"""Dataclasses to and from plain JSON values. Nothing is coerced, and nothing is run."""

import base64
from collections.abc import Callable
from typing import Any

import numpy as np
from cattrs import Converter
from cattrs.gen import make_dict_unstructure_fn, override
from cattrs.strategies import configure_tagged_union

from grainsort.arrays import Floats, Ints
from grainsort.program.gate import Gate
from grainsort.program.operations import Operation
from grainsort.program.scaling import Scaling

converter = Converter(forbid_extra_keys=True, detailed_validation=False)


def tag_by_kind(union: Any) -> None:
    """Tell the members of `union` apart by a `kind` key: the class name in lower case."""
    configure_tagged_union(
        union, converter, tag_name="kind", tag_generator=lambda kind: kind.__name__.lower()
    )


def _array(dtype: type, kinds: str, what: str) -> Callable[[Any, Any], Any]:
    def structure(value: Any, _: Any) -> Any:
        array = np.array(value)
        if (array.size and array.dtype.kind not in kinds) or not np.isfinite(array).all():
            raise ValueError(f"expected an array of {what}")
        return array.astype(dtype)

    return structure


def _scalar(value: Any, kind: type) -> Any:
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise ValueError(f"expected {kind.__name__}, found {value!r:.40}")
    if kind is float and not np.isfinite(value):
        raise ValueError(f"expected a finite number, found {value}")
    return kind(value)


converter.register_structure_hook_func(lambda t: t == Ints, _array(np.int64, "i", "integers"))
converter.register_structure_hook_func(lambda t: t == Floats, _array(float, "if", "finite numbers"))
converter.register_unstructure_hook_func(lambda t: t in (Ints, Floats), np.ndarray.tolist)
for _kind in (int, float, str, bool):
    converter.register_structure_hook(_kind, _scalar)
    converter.register_unstructure_hook(_kind, _kind)  # numpy scalars become plain ones
converter.register_structure_hook(bytes, lambda text, _: base64.b64decode(text, validate=True))
converter.register_unstructure_hook(bytes, lambda content: base64.b64encode(content).decode())
tag_by_kind(Operation)
# A gate of boxes alone has no such key, so a version 1 model keeps its hash.
converter.register_unstructure_hook(
    Gate, make_dict_unstructure_fn(Gate, converter, ellipsoids=override(omit_if_default=True))
)
converter.register_unstructure_hook(
    Scaling,
    make_dict_unstructure_fn(Scaling, converter, differences=override(omit_if_default=True)),
)
