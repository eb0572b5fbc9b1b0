"""The vectors of the testbench that needs no Python, and numpy's answers to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from grainsort.arrays import Words
from grainsort.backends.engine.image import image_of
from grainsort.backends.known_answers import known_kernels
from grainsort.hdl.design import Design
from grainsort.program.scaling import ONE
from grainsort.runtime.words import pack_kernels, pack_records

if TYPE_CHECKING:
    from grainsort.runtime import Model

_KERNELS = 100


@dataclass(frozen=True)
class Vectors:
    """Streams carry TLAST above their word; writes carry their address there."""

    writes: list[int]
    shell_in: list[int]
    shell_out: list[int]
    core_in: list[int]
    core_out: list[int]  # the class, above the scores


def testbench_vectors(design: Design, model: "Model") -> Vectors:
    datapath, program = model.datapath, model.datapath.program
    real = model.scaling.codes(model.training.examples.reshape(-1, program.n_inputs))
    rng = np.random.default_rng(0)
    noise = rng.integers(-ONE, ONE, (_KERNELS, program.n_inputs), dtype=np.int64)
    kinds = [known_kernels(datapath), rng.permutation(real)[: _KERNELS // 2], noise]
    codes = np.concatenate(kinds)[:_KERNELS]
    results, widths = datapath.run(codes), program.input_bits.tolist()
    outputs = np.column_stack([results.scores, results.best]).tolist()
    output_widths = [program.bounds[-1].bits] * program.n_classes + [program.n_classes]
    writes = () if design.datapath else image_of(datapath).writes
    return Vectors(
        [int(address) << 32 | value for address, value in writes],
        _packet(pack_kernels(codes)),
        _packet(pack_records(results)),
        [_joined(row, widths) for row in program.inputs_of(codes).tolist()],
        [_joined(row, output_widths) for row in outputs],
    )


def _packet(words: Words) -> list[int]:
    *first, last = words.ravel().tolist()
    return [*first, 1 << 32 | last]


def _joined(values: Iterable[int], widths: Iterable[int]) -> int:
    word, shift = 0, 0
    for value, bits in zip(values, widths, strict=True):
        word, shift = word | value % (1 << bits) << shift, shift + bits
    return word
