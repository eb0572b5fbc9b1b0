"""Operators that `onnx.reference` lacks, or has only for some opsets. Each class has its name."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx.reference.op_run import OpRun
from onnx.reference.ops.op_batch_normalization import BatchNormalization_14
from scipy import special

from grainsort.arrays import Floats
from grainsort.program.activations import Steps
from grainsort.training.importing.network import Unsupported

ML, QONNX = "ai.onnx.ml", "qonnx.custom_op.general"
_INTEGER_BITS = {"int2": 2, "int4": 4, "int8": 8, "int16": 16}


@dataclass(frozen=True, eq=False)
class Quantiser:
    """`steps(x / scale + shift) * factor + offset`. The arrays can be broadcast against x."""

    steps: Steps
    scale: Any
    shift: Any = 0.0
    factor: Any = 1.0
    offset: Any = 0.0

    def __call__(self, x: Floats) -> Floats:
        return self.steps(x / self.scale + self.shift) * self.factor + self.offset


def along_axis(values: Any, shape: tuple[int, ...], settings: dict[str, Any]) -> Any:
    """A scale or a zero point of QuantizeLinear or DequantizeLinear, for a tensor of `shape`."""
    values, axis = np.asarray(values), settings.get("axis", 1)
    values = values if values.dtype == np.float32 else values.astype(np.float32)
    if values.size == 1:
        return values.reshape(())
    if block := settings.get("block_size"):
        return np.repeat(values, block, axis).take(range(shape[axis]), axis)
    return values.reshape(-1, *[1] * (len(shape) - 1 - axis % len(shape)))


def _integer_type(settings: dict[str, Any], zero: Any = None) -> np.dtype:
    kind = settings.get("output_dtype") or onnx.TensorProto.UINT8
    return onnx.helper.tensor_dtype_to_np_dtype(kind) if zero is None else zero.dtype


def quantiser_of(kind: str, settings: dict[str, Any], x: np.ndarray, *constants: Any) -> Quantiser:
    """For a node of QuantizeLinear, Quant or BipolarQuant."""
    if kind == "QuantizeLinear":
        return _linear_quantiser(settings, x.shape, *constants)
    if kind == "BipolarQuant":
        return Quantiser(Steps(-1, 0, "floor"), 1.0, 0.0, 2 * constants[0], constants[0])
    scale, zero, width = constants
    if np.ptp(width):
        raise Unsupported("gives the elements of one tensor different word lengths; use one")
    bits, is_signed = int(width.flat[0]), bool(settings.get("signed", 1))
    if bits == 1 and is_signed:
        return Quantiser(Steps(-1, 0, "floor"), scale, zero, 2 * scale, (1 - zero) * scale)
    low, high = (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) if is_signed else (0, (1 << bits) - 1)
    if settings.get("narrow"):
        low, high = low + is_signed, high - (not is_signed)
    mode = settings.get("rounding_mode", "ROUND")
    match (mode.decode() if isinstance(mode, bytes) else mode).upper():
        case "ROUND" | "HALF_EVEN":
            return Quantiser(Steps(low, high), scale, zero, scale, -zero * scale)
        case "FLOOR":
            return Quantiser(Steps(low, high, "floor"), scale, zero, scale, -zero * scale)
        case "CEIL":
            return Quantiser(Steps(-high, -low, "floor"), -scale, -zero, -scale, -zero * scale)
        case "HALF_UP" if not is_signed:
            return Quantiser(Steps(low, high, "floor"), scale, zero + 0.5, scale, -zero * scale)
        case other:
            raise Unsupported(f"rounds by {other!r}; quantise it with ROUND, FLOOR or CEIL")


def _linear_quantiser(
    settings: dict[str, Any], shape: tuple[int, ...], scale: Any, zero: Any = None
) -> Quantiser:
    name = _integer_type(settings, zero).name
    if not (bits := _INTEGER_BITS.get(name.removeprefix("u"))):
        raise Unsupported(f"is quantised to {name}; quantise it to integers of up to 16 bits")
    low = 0 if name.startswith("u") else -(1 << (bits - 1))
    scale, zero = (along_axis(x, shape, settings) for x in (scale, 0 if zero is None else zero))
    # The zero point is added after rounding, so an odd one changes the way that ties go.
    after = int(zero.flat[0])
    steps = Steps(low - after, low - after + (1 << bits) - 1)
    return Quantiser(steps, scale, zero - after, 1.0, after)


class QuantizeLinear(OpRun):
    def _run(self, x: np.ndarray, *constants: Any, **settings: Any) -> tuple[np.ndarray]:
        whole = quantiser_of("QuantizeLinear", settings, x, *constants)(x)
        return (np.asarray(whole).astype(_integer_type(settings, *constants[1:])),)


class DequantizeLinear(OpRun):
    def _run(self, x: np.ndarray, scale: Any, zero: Any = None, **settings: Any) -> tuple[Any]:
        scale, zero = (
            along_axis(v, x.shape, settings) for v in (scale, 0 if zero is None else zero)
        )
        return (np.asarray((x.astype(np.float32) - zero) * scale),)


class Quant(OpRun):
    op_domain = QONNX

    def _run(self, x: np.ndarray, *constants: Any, **settings: Any) -> tuple[np.ndarray]:
        quantiser = quantiser_of(self.onnx_node.op_type, settings, x, *constants)
        return (np.asarray(quantiser(x), x.dtype),)


class IntQuant(Quant):
    pass


class BipolarQuant(Quant):
    pass


class ZipMap(OpRun):
    """It only names the columns."""

    op_domain = ML

    def _run(self, scores: np.ndarray, **_: Any) -> tuple[np.ndarray]:
        return (scores,)


class BatchNormalization(BatchNormalization_14):
    """Below opset 14, the reference would use the statistics of the batch."""

    def _run(self, x: np.ndarray, *statistics: np.ndarray, **settings: Any) -> Any:
        settings = {key: settings[key] for key in ("epsilon", "training_mode") if key in settings}
        settings["momentum"] = 0.9
        if channel_axis(x.shape, len(statistics[0])) == 0:
            return (super()._run(x.T, *statistics, **settings)[0].T,)
        return super()._run(x, *statistics, **settings)


def channel_axis(shape: tuple[int, ...], channels: int) -> int:
    """Early Keras converters transposed a dense layer's result as if it were a picture."""
    return 0 if len(shape) == 2 and shape[1] != channels == shape[0] else 1


class Dropout(OpRun):
    """A graph in training mode is refused, so it does nothing."""

    def _run(self, x: np.ndarray, *_: Any, **__: Any) -> tuple[np.ndarray, ...]:
        return (x, np.ones(x.shape, bool))[: len(self.output)]


class Erf(OpRun):
    """The reference's loops in Python."""

    def _run(self, x: np.ndarray) -> tuple[np.ndarray]:
        return (special.erf(x),)


class Erfc(OpRun):
    """It is in no opset, yet Keras 3 exports its GELU with it."""

    def _run(self, x: np.ndarray) -> tuple[np.ndarray]:
        return (special.erfc(x),)


class Gelu(OpRun):
    def _run(self, x: np.ndarray, approximate: str = "none") -> tuple[np.ndarray]:
        if approximate == "tanh":
            return (x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,)
        return (x * special.ndtr(x),)


class Softplus(OpRun):
    """The reference's overflows."""

    def _run(self, x: np.ndarray) -> tuple[np.ndarray]:
        return (np.logaddexp(x, 0 * x),)


class Mish(OpRun):
    def _run(self, x: np.ndarray) -> tuple[np.ndarray]:
        return (x * np.tanh(np.logaddexp(x, 0 * x)),)


class HardSwish(OpRun):
    def _run(self, x: np.ndarray) -> tuple[np.ndarray]:
        return (x * np.clip(x / 6 + 0.5, 0, 1),)


class PRelu(OpRun):
    """The reference's cannot broadcast x."""

    def _run(self, x: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray]:
        return (np.where(x > 0, x, x * slope),)


OPERATORS: list[type[OpRun]] = [
    *(QuantizeLinear, DequantizeLinear, Quant, IntQuant, BipolarQuant, ZipMap, BatchNormalization),
    *(Dropout, Erf, Erfc, Gelu, Softplus, Mish, HardSwish, PRelu),
]
