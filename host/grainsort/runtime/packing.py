"""Raw features to kernels' words, and records' words to results: in C, or else in numpy."""

from ctypes import CDLL, byref
from functools import cache

import numpy as np

from grainsort.arrays import Floats, Words
from grainsort.backends.c.instruction_sets import PORTABLE
from grainsort.backends.c.library import CompiledSource, NotFiniteError, first_byte, results_of
from grainsort.backends.c.source import packing_source
from grainsort.cache import load_library
from grainsort.errors import ToolError
from grainsort.program import Results, Scaling
from grainsort.program.scaling import take_differences
from grainsort.runtime.words import pack_kernels, unpack_records
from grainsort.spec.records import SUMMARY, kernel_words


class Packer:
    description = "packed in numpy, which is slower, since no C compiler works"

    def __init__(self, scaling: Scaling) -> None:
        self._scaling = scaling

    def pack(self, rows: Floats) -> Words:
        if not np.isfinite(rows).all():
            raise NotFiniteError
        return pack_kernels(self._scaling.codes(rows))

    def unpack(self, records: Words) -> Results:
        return unpack_records(records)


class NativePacker(Packer):
    """Inputs go as bytes, which puts any array in order and is the quickest way through ctypes."""

    description = ""

    def __init__(self, scaling: Scaling, library: CDLL) -> None:
        self._pack, self._unpack = library.grainsort_pack, library.grainsort_unpack
        self._pairs = np.column_stack([scaling.centre, scaling.reach]).astype(np.float64, order="C")
        self._differences = scaling.differences
        self._constants = byref(first_byte(self._pairs))
        self._words, self._summary_words = kernel_words(len(self._pairs)), SUMMARY.words

    def pack(self, rows: Floats) -> Words:
        if self._differences:
            rows = take_differences(rows, self._differences)
        count, width = rows.shape
        kernels = np.empty((count, self._words), np.uint32)
        if count and not self._pack(
            rows.tobytes(), count, width, self._constants, byref(first_byte(kernels))
        ):
            raise NotFiniteError
        return kernels

    def unpack(self, records: Words) -> Results:
        count, classes = len(records), records.shape[1] - self._summary_words
        columns = np.empty((3 + classes, count), np.int64)
        if count:
            self._unpack(records.tobytes(), count, classes, byref(first_byte(columns)))
        return results_of(columns)


def packer_for(scaling: Scaling) -> Packer:
    library = _library()
    return NativePacker(scaling, library) if library else Packer(scaling)


@cache
def _library() -> CDLL | None:
    """The same for every model, so it is compiled once."""
    try:
        source = CompiledSource(packing_source(), PORTABLE)
        library = load_library(source.find() or source.make())
    except ToolError:
        return None
    scaling = Scaling(np.array([0.1, -3.0, 5.0]), np.array([0.7, 1e-3, 9.0]))
    rows = scaling.centre + scaling.reach * np.linspace(-9, 9, 99).reshape(-1, 3)
    records = (np.arange(20, dtype=np.int64) * 0x9E37_79B9).astype(np.uint32).reshape(-1, 5)
    native, reference = NativePacker(scaling, library), Packer(scaling)
    if native.unpack(records).differs_from(reference.unpack(records)).any():
        return None
    return library if np.array_equal(native.pack(rows), reference.pack(rows)) else None
