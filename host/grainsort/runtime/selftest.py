"""The checks for the first five minutes with a board. Each failure names its cure."""

import os
import platform
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import cv2
import numpy as np

from grainsort.errors import DeviceError, GrainsortError
from grainsort.program.scaling import ONE
from grainsort.runtime import pynq_board
from grainsort.runtime.bitstream import MODEL, UNTRIED, find_bitstream, identify
from grainsort.runtime.board import Board, Window
from grainsort.runtime.connection import DESIGNS, Connection
from grainsort.runtime.driver import Accelerator
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.driver import FabricLine, read_build
from grainsort.runtime.line.known_answers import known_settings, known_strip
from grainsort.runtime.model import Model
from grainsort.runtime.registers import IDENTITY, Register
from grainsort.runtime.simulation import simulation
from grainsort.spec.boards import load_board
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.registers import LINE_IDENTITY

# Present when grainsort runs from its source folder.
EXAMPLE = Path(__file__).parents[3] / "bitstreams" / "example"
_KERNELS = 1000
_REPORT = "power the board off and on; if that does not help, report a bug with this text"


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def versions() -> dict[str, str]:
    return {
        "grainsort": metadata.version("grainsort"),
        "system": platform.platform(),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "opencv": cv2.__version__,
    }


class SelfTest:
    """Each check returns what it saw, or raises.

    With `simulated`, the board is the virtual one, and `core` and `line` say what it holds.
    """

    _model: Model
    _board: Board

    def __init__(
        self,
        model: Path | None = None,
        bitstream: Path | None = None,
        *,
        simulated: bool = False,
        core: str | None = None,
        line: LineBuild | None = None,
    ) -> None:
        self._model_path, self._bitstream, self._core = model, bitstream, core
        self._line = line
        on_silicon = [self.board, self.root, self.environment, self.image, self.bitstream]
        loading = [self.virtual_board] if simulated else [self.overlay, self.clock]
        self._checks: list[Callable[[], str]] = [
            *([] if simulated else on_silicon),
            *(self.model, *loading, self.identity, self.registers, self.known_answers),
        ]

    def run(self) -> Iterator[Check]:
        """Yields each result at once, in case the board then freezes. A failure ends the run."""
        for check in self._checks:
            name = check.__name__.replace("_", " ")
            try:
                detail = check()
            except GrainsortError as error:
                yield Check(name, False, str(error))
                return
            yield Check(name, True, detail)

    @property
    def _shell(self) -> Window:
        return Window(self._board, self._board.addresses.shell)

    def board(self) -> str:
        if not pynq_board.on_board():
            raise DeviceError(
                "no board: this computer is not a Zynq; run this on the board, or use --device sim"
            )
        return os.environ.get("BOARD", "a Zynq")

    def root(self) -> str:
        if os.geteuid():
            raise DeviceError(f"only root may use the FPGA; {pynq_board.LOGIN_CURE}")
        return "yes"

    def environment(self) -> str:
        if not (xrt := os.environ.get("XILINX_XRT")):
            raise DeviceError(f"XILINX_XRT is unset, as after plain sudo; {pynq_board.LOGIN_CURE}")
        return f"XILINX_XRT={xrt}"

    def image(self) -> str:
        version = pynq_board.import_pynq().__version__
        boards = pynq_board.matching_boards() or [load_board()]
        images = [image for board in boards for image in board.processor.pynq_images]
        if all(version.split(".")[:2] != image.split(".")[:2] for image in images):
            cures = ", or ".join(map(pynq_board.image_cure, boards))
            raise DeviceError(f"this is pynq {version}; {cures}")
        return f"pynq {version}"

    def bitstream(self) -> str:
        self._bitstream = path = find_bitstream(self._bitstream, EXAMPLE)
        pynq_board.refuse_other_chips(found := identify(path))
        maker = "Vivado" if found.has_handoff else "the open tools"
        return f"{path}, from {maker}" + f" (shipped as {UNTRIED})" * (path.parent == EXAMPLE)

    def model(self) -> str:
        path = self._model_path or find_bitstream(self._bitstream, EXAMPLE).with_name(MODEL)
        if not path.exists():
            raise DeviceError(f"{path}: no such model; name one: grainsort selftest MODEL")
        self._model = Model.load(path)
        return f"{self._model.training.description}; hash {self._model.identity}"

    def virtual_board(self) -> str:
        line = self._line and self._line.holding(self._model.filters)
        self._board = simulation("board")(self._model.datapath, self._core, line=line)
        return self._board.description

    def overlay(self) -> str:
        self._board = self._real = pynq_board.PynqBoard(self._bitstream)
        return "loaded"

    def clock(self) -> str:
        wanted, found = self._real.bitstream.clock_mhz, self._real.clock_mhz
        if abs(found - wanted) > 0.01 * wanted:
            raise DeviceError(f"FCLK0 went from {wanted:g} to {found:g} MHz on loading; {_REPORT}")
        return f"FCLK0 set to {wanted:g} MHz, reads {found:g} MHz"

    def identity(self) -> str:
        shell = self._shell
        if (found := shell[Register.IDENTITY]) not in DESIGNS:
            raise DeviceError(f"reads 0x{found:08X} in place of 0x{IDENTITY:08X}; {_REPORT}")
        shown = (Register.VERSION, Register.CORE, Register.TRANSPORT)
        return ", ".join(
            [
                f"{found.to_bytes(4, 'big').decode()} ({DESIGNS[found][0]})",
                *(f"{r.name.lower()} {shell[r]}" for r in shown),
            ]
        )

    def registers(self) -> str:
        shell = self._shell
        for word in (1 << bit ^ rest for bit in range(32) for rest in (0, 2**32 - 1)):
            shell[Register.SCRATCH] = word
            if (found := shell[Register.SCRATCH]) != word:
                raise DeviceError(f"wrote 0x{word:08X} and read 0x{found:08X}; {_REPORT}")
        return "all 32 data lines carry both levels"

    def known_answers(self) -> str:
        if self._shell[Register.IDENTITY] == LINE_IDENTITY:
            return self._known_answers_of_line()
        datapath = self._model.datapath
        shape = _KERNELS, datapath.program.n_inputs
        codes = np.random.default_rng(1).integers(-ONE, ONE, shape, dtype=np.int64)
        device = Accelerator(self._model, self._board)
        with device:
            wrong = int(device.run_codes(codes).differs_from(datapath.run(codes)).sum())
        if wrong:
            raise DeviceError(f"{wrong} of {_KERNELS:,} records differ from numpy; {_REPORT}")
        if device.recoveries:
            raise DeviceError(
                f"right only after a reset: {', '.join(device.recoveries)}; {_REPORT}"
            )
        return f"{_KERNELS:,} records of the {device.core.name.lower()} core equal numpy's"

    def _known_answers_of_line(self) -> str:
        """The line stays disarmed, so no valve opens."""
        Connection(self._board, LINE_IDENTITY)  # refuses another version of the registers
        build, rgb = read_build(self._shell), known_strip(seed=1)
        settings = known_settings(self._model, build, seed=1)
        with closing(FabricLine(settings, self._board)) as line:
            wrong = line.run(rgb).differs_from(TwinLine(settings).run(rgb))
        if wrong.any():
            raise DeviceError(f"{wrong.sum()} of {len(wrong)} records differ from numpy; {_REPORT}")
        return f"{len(wrong)} records of the line equal numpy's; {build}; no valve was opened"
