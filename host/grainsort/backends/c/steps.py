"""Each operation of a Program as a C function from rows `x` to rows `y`."""

from dataclasses import dataclass
from textwrap import dedent, indent

import numpy as np
from typing_extensions import assert_never

from grainsort.arrays import Ints
from grainsort.backends.c.instruction_sets import InstructionSet
from grainsort.backends.c.literals import bits_of, integers, lane_bits
from grainsort.program import Dense, Intervals, Lookup, Maximum, Narrow, Operation, Product

_MOST_PAIRED = 4096  # `dense` keeps 32 bytes of each operand on the stack
_FEWEST_FOR_BYTES = 3  # outputs, which must repay the packing


@dataclass(frozen=True)
class LaneRows:
    """A vector of values, each a row of lanes."""

    count: int
    bits: int
    least: int
    greatest: int

    @classmethod
    def holding(cls, bounds: Intervals, at_least: int = 16) -> "LaneRows":
        return cls(
            len(bounds), lane_bits(max(bounds.bits, at_least)), min(bounds.low), max(bounds.high)
        )

    @property
    def kind(self) -> str:
        return f"int{self.bits}_t"


def step(
    name: str, operation: Operation, x: LaneRows, bounds: Intervals, isa: InstructionSet
) -> tuple[str, LaneRows]:
    """The function, and the rows that it fills."""
    y = LaneRows.holding(bounds, at_least=32 if isinstance(operation, Dense) else 16)
    match operation:
        case Dense(weights) if isa.has_byte_dense and _suits_bytes(weights, x, y):
            constants, loop = _byte_dense(operation, x, y)
        case Dense(weights) if isa.has_dense and _suits_dense(weights, x, y):
            constants, loop = _vector_dense(operation, x, y)
        case Dense():
            constants, loop = _dense(operation, x, y)
        case Narrow():
            constants, loop = _narrow(operation, x, y)
        case Lookup(tables) if isa.has_shuffles and _suits_shuffles(tables, x, y):
            constants, loop = _byte_lookup(operation, y, isa)
        case Lookup():
            constants, loop = _lookup(operation, y)
        case Product():
            constants, loop = _product(operation, y)
        case Maximum():
            constants, loop = _maximum(operation, x, y)
        case _:
            assert_never(operation)
    body = indent("".join(constants) + dedent(loop).strip(), "  ")
    parameters = f"{x.kind} (*restrict x)[LANES], {y.kind} (*restrict y)[LANES]"
    return f"static void {name}({parameters}) {{\n{body}\n}}\n", y


_Code = tuple[list[str], str]  # constant arrays, and the loop that reads them


def _suits_dense(weights: Ints, x: LaneRows, y: LaneRows) -> bool:
    return (x.bits, bits_of(weights), y.bits) == (16, 16, 32) and x.count <= _MOST_PAIRED


def _suits_bytes(weights: Ints, x: LaneRows, y: LaneRows) -> bool:
    are_bytes = x.greatest - x.least < 256 and -128 <= weights.min() <= weights.max() < 128
    return bool(are_bytes) and _suits_dense(weights, x, y) and y.count >= _FEWEST_FOR_BYTES


def _suits_shuffles(tables: Ints, x: LaneRows, y: LaneRows) -> bool:
    return x.bits == y.bits == 16 and tables.shape[1] <= 256 and np.ptp(tables, axis=1).max() < 256


def _vector_dense(dense: Dense, x: LaneRows, y: LaneRows) -> _Code:
    weights = np.pad(dense.weights.T, ((0, 0), (0, x.count % 2)))
    constants = [integers("weights", weights), integers("bias", dense.bias, 32)]
    return constants, f"dense({x.count}, {y.count}, x, weights, bias, y);"


def _byte_dense(dense: Dense, x: LaneRows, y: LaneRows) -> _Code:
    weights = np.pad(dense.weights.T, ((0, 0), (0, -x.count % 4)))
    bias = dense.bias + x.least * weights.sum(axis=1)
    constants = [integers("weights", weights, 8), integers("bias", bias, 32)]
    return constants, f"dense_bytes({x.count}, {y.count}, x, (int8_t){x.least}, weights, bias, y);"


def _dense(dense: Dense, x: LaneRows, y: LaneRows) -> _Code:
    word = f"u{y.kind}"
    constants = [integers("weights", dense.weights.T), integers("bias", dense.bias)]
    loop = f"""
        for (size_t output = 0; output < {y.count}; output++) {{
          {word} sum[LANES];
          EACH_LANE sum[lane] = ({word})bias[output];
          for (size_t k = 0; k < {x.count}; k++)
            EACH_LANE sum[lane] += ({word})x[k][lane] * ({word})weights[output * {x.count} + k];
          EACH_LANE y[output][lane] = ({y.kind})sum[lane];
        }}"""
    return constants, loop


def _narrow(narrow: Narrow, x: LaneRows, y: LaneRows) -> _Code:
    bits = max(x.bits, 32)
    constants = [integers("shifts", np.minimum(narrow.shifts, bits - 1))]
    loop = f"""
        const int{bits}_t low = {narrow.low}LL, high = {narrow.high}LL;
        for (size_t k = 0; k < {y.count}; k++) EACH_LANE {{
          int{bits}_t value = (int{bits}_t)x[k][lane] >> shifts[k];
          value = MAX(value, low);
          y[k][lane] = ({y.kind})MIN(value, high);
        }}"""
    return constants, loop


def _lookup(lookup: Lookup, y: LaneRows) -> _Code:
    constants = [
        integers("tables", lookup.tables, y.bits),  # only entries that are never read can wrap
        integers("sources", lookup.sources),
        integers("starts", lookup.choices * lookup.tables.shape[1]),
    ]
    loop = f"""
        for (size_t k = 0; k < {y.count}; k++) {{
          const {y.kind} *table = tables + starts[k];
          EACH_LANE y[k][lane] = table[x[sources[k]][lane] - ({lookup.first}L)];
        }}"""
    return constants, loop


def _byte_lookup(lookup: Lookup, y: LaneRows, isa: InstructionSet) -> _Code:
    least, parts = lookup.tables.min(axis=1), -(-lookup.tables.shape[1] // 16)
    padding = ((0, 0), (0, 256 - lookup.tables.shape[1]))
    tables, table = np.pad(lookup.tables - least[:, None], padding), "tables + 256 * choices[k]"
    if not isa.has_permutes:  # lookup_avx2.c says why
        changes = tables.reshape(-1, 2, 8, 16)
        changes[:, :, 1:] ^= changes[:, :, :-1].copy()
        tables = changes.reshape(-1, 16, 16)[:, :parts]
        table = f"tables + {16 * parts} * choices[k], {parts}"
    constants = [
        integers("tables", tables, 8),
        integers("least", least, 16),
        integers("sources", lookup.sources),
        integers("choices", lookup.choices),
    ]
    loop = f"""
        for (size_t k = 0; k < {y.count}; k++)
          look_up_bytes(x[sources[k]], (int16_t){lookup.first}, {table},
                        least[choices[k]], y[k]);"""
    return constants, loop


def _product(product: Product, y: LaneRows) -> _Code:
    word = f"uint{max(y.bits, 32)}_t"
    loop = f"""
        for (size_t k = 0; k < {y.count}; k++) EACH_LANE
          y[k][lane] = ({y.kind})(({word})x[left[k]][lane] * ({word})x[right[k]][lane]);"""
    return [integers("left", product.left), integers("right", product.right)], loop


def _maximum(maximum: Maximum, x: LaneRows, y: LaneRows) -> _Code:
    loop = f"""
        for (size_t k = 0; k < {y.count}; x += sizes[k++]) {{
          {x.kind} top[LANES];
          EACH_LANE top[lane] = x[0][lane];
          for (int32_t rival = 1; rival < sizes[k]; rival++)
            EACH_LANE top[lane] = MAX(top[lane], x[rival][lane]);
          EACH_LANE y[k][lane] = ({y.kind})top[lane];
        }}"""
    return [integers("sizes", maximum.sizes)], loop
