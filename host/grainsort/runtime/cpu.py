"""The `cpu` device: numpy until a job is worth a compiler's time, then C."""

import threading

from numpy.typing import ArrayLike

from grainsort.arrays import Floats
from grainsort.backends.c.instruction_sets import InstructionSet, best_instruction_set
from grainsort.backends.c.library import Library, LibraryBuild, NotFiniteError
from grainsort.errors import ToolError
from grainsort.program import Dense, Program, Results
from grainsort.runtime.devices import NumpyDevice
from grainsort.runtime.model import Model

# Work is counted in numpy's integer multiply-adds, so that these hold on slow and fast CPUs alike.
_COMPILING = 800_000_000
_LOADING = 2_000_000
_A_CALL = 60_000
_A_VALUE = 8


class CpuDevice(NumpyDevice):
    """The integer Program on this computer. `description` says what ran the last batch.

    A batch waits for the compiler only if numpy would take longer. Once small batches add up to
    as much, the compiler runs beside them, so that a stream never stalls.
    """

    def __init__(self, model: Model, isa: InstructionSet | None = None) -> None:
        super().__init__(model)
        self.library: Library | None = None
        self._isa = isa or best_instruction_set()
        self._description_in_c = f"cpu: the integer program in C ({self._isa.name})"
        self._work, self._work_a_row = 0, _work_a_row(model.datapath.program)
        self._build: LibraryBuild | None = None
        self._compiler: threading.Thread | None = None
        self._failure = ""

    def compile(self) -> Library:
        """Use C from now on, whatever the size of the job. Raises a ToolError if it cannot."""
        self._prepare(wait=True)
        if self.library is None:
            raise ToolError(self._failure)
        return self.library

    def run(self, features: ArrayLike) -> Results:
        # The C finds bad numbers itself, which saves a pass over a large batch.
        if self.library:
            try:
                return self._run_in_c(self.library, self.model.table(features))
            except NotFiniteError:
                pass  # the checks below name the row
        return super().run(features)

    def close(self) -> None:
        if self._compiler:
            self._compiler.join()

    def _run(self, rows: Floats) -> Results:
        work = _A_CALL + len(rows) * self._work_a_row
        self._work += work
        if self._work >= _COMPILING:
            self._prepare(wait=work >= _COMPILING)
        elif self._work >= _LOADING:
            self._look_in_cache()
        if self.library:
            return self._run_in_c(self.library, rows)
        if self._failure:
            self.description = f"{NumpyDevice.description} ({self._failure})"
        return super()._run(rows)

    def _run_in_c(self, library: Library, rows: Floats) -> Results:
        self.description = self._description_in_c
        if rows.flags.c_contiguous:
            return library.run(rows)
        return self._in_batches(library.run, rows)  # a table's columns, never copied whole

    def _look_in_cache(self) -> LibraryBuild:
        if self._build is None:
            self._build = LibraryBuild(self.model.datapath, self.model.scaling, self._isa)
            self.library = self._build.cached()
        return self._build

    def _prepare(self, *, wait: bool) -> None:
        build = self._look_in_cache()
        if self.library is None and self._compiler is None:
            self._compiler = threading.Thread(target=self._compile, args=(build,))
            self._compiler.start()
        if wait and self._compiler:
            self._compiler.join()

    def _compile(self, build: LibraryBuild) -> None:
        try:
            self.library = build.compile()
        except ToolError as error:
            self._failure = str(error).splitlines()[0].rstrip(":")


def _work_a_row(program: Program) -> int:
    products = sum(op.weights.size for op in program.operations if isinstance(op, Dense))
    return products + _A_VALUE * (2 * program.n_inputs + sum(map(len, program.bounds)))
