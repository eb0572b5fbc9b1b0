"""A model's C, compiled once, kept in the cache and loaded."""

import platform
import sysconfig
from collections.abc import Callable
from ctypes import byref, c_char, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grainsort.arrays import Floats, Ints
from grainsort.backends.c.instruction_sets import InstructionSet, cpu_features
from grainsort.backends.c.source import library_source
from grainsort.backends.known_answers import known_kernels
from grainsort.cache import CacheEntry, load_library
from grainsort.errors import ToolError
from grainsort.program import Datapath, Results, Scaling
from grainsort.program.scaling import ONE, take_differences
from grainsort.tools import find_compiler, run_tool

FLAGS = ("-std=c99", "-O3", "-ffp-contract=off")
_NOT_FINITE, _NO_MEMORY = 1, 2
first_byte: Callable[[Any], c_char] = c_char.from_buffer


class NotFiniteError(ValueError):
    """A feature is infinite or not a number."""


def address_of(array: NDArray[Any]) -> object:
    """For ctypes. `array.ctypes` costs as much as classifying some hundred kernels."""
    if array.size and array.flags.writeable:
        return byref(first_byte(array))
    return array.ctypes.data_as(c_void_p)


def results_of(columns: Ints) -> Results:
    """From the rows that the C fills: classes, margins, flags, and the scores of each class."""
    return Results(columns[0], columns[3:].T, columns[1], columns[2])


class Library:
    """Loaded code that has passed a known-answer test. Threads may share it."""

    def __init__(self, path: Path, datapath: Datapath, scaling: Scaling) -> None:
        self._batch = load_library(path).grainsort_batch
        self._batch.argtypes = [c_void_p, c_void_p, c_size_t, c_int, c_void_p]
        self._n_features, self._n_classes = datapath.program.n_inputs, datapath.program.n_classes
        self._differences = scaling.differences
        with np.errstate(over="ignore"):
            rows = scaling.centre + scaling.reach * (known_kernels(datapath) / ONE)
        rows = np.nan_to_num(rows)
        if self.run(rows).differs_from(datapath.run(scaling.codes(rows))).any():
            raise ToolError("the compiled code failed its known-answer test")

    def run(self, rows: Floats) -> Results:
        """The records for rows of raw features."""
        rows = take_differences(np.ascontiguousarray(rows, dtype=np.float64), self._differences)
        return results_of(self._call(address_of(rows), None, rows.shape, whole=True))

    def best(self, codes: NDArray[np.int16]) -> Ints:
        """The classifier alone, as in a bare core: scaled features to classes, with no gate."""
        codes = codes.astype(np.int16, order="C", casting="safe", copy=False)
        return self._call(None, address_of(codes), codes.shape, whole=False)[0]

    def _call(self, rows: object, codes: object, shape: tuple[int, ...], *, whole: bool) -> Ints:
        if shape[1:] != (self._n_features,):
            raise ValueError(f"expected rows of {self._n_features} features, not shape {shape}")
        records = np.empty((3 + self._n_classes if whole else 1, shape[0]), dtype=np.int64)
        status = self._batch(rows, codes, shape[0], whole, address_of(records))
        if status == _NOT_FINITE:
            raise NotFiniteError
        if status == _NO_MEMORY:
            raise MemoryError
        return records


class CompiledSource:
    """Its recipe names every feature of the CPU, since machines may share a cache."""

    def __init__(self, source: str, isa: InstructionSet) -> None:
        self._source, self._flags = source, (*FLAGS, *isa.flags, "-shared", "-fPIC")
        machine = platform.machine(), sysconfig.get_config_var("SOABI"), sorted(cpu_features())
        self._entry = CacheEntry("native", source, self._flags, machine)

    def find(self) -> Path | None:
        return self._entry.find()

    def make(self) -> Path:
        return self._entry.make(self._run_compiler)

    def _run_compiler(self, folder: Path) -> Path:
        (folder / "model.c").write_text(self._source)
        compiler = find_compiler("CC", "gcc", "clang", "cc")
        run_tool([*compiler, *self._flags, "model.c", "-o", "model.so"], folder)
        return folder / "model.so"


class LibraryBuild:
    def __init__(self, datapath: Datapath, scaling: Scaling, isa: InstructionSet) -> None:
        self._model = datapath, scaling
        self._source = CompiledSource(library_source(datapath, scaling, isa), isa)

    def cached(self) -> Library | None:
        try:
            path = self._source.find()
            return Library(path, *self._model) if path else None
        except ToolError:
            return None  # compiling will replace it, or say what is wrong

    def compile(self) -> Library:
        return Library(self._source.make(), *self._model)
