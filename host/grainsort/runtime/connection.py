"""What both drivers ask of a board: which design it holds, and which model."""

from grainsort.errors import DeviceError
from grainsort.program import Datapath
from grainsort.runtime.board import Board, Window
from grainsort.runtime.engine import check_engine, load_model
from grainsort.runtime.registers import IDENTITY, Register
from grainsort.spec.engine.registers import EngineRegister, EngineStatus
from grainsort.spec.line.registers import LINE_IDENTITY, LINE_VERSION
from grainsort.spec.registers import VERSION, Core, Transport

# By identity: what the design is, and the command that makes it.
DESIGNS = {
    IDENTITY: ("a core", "grainsort build"),
    LINE_IDENTITY: ("a line", "grainsort build --line"),
}
_VERSIONS = {IDENTITY: VERSION, LINE_IDENTITY: LINE_VERSION}


class Connection:
    """The shell with this `identity` on `board`. If the board holds another, it is closed."""

    def __init__(self, board: Board, identity: int) -> None:
        self.shell, self._identity = Window(board, board.addresses.shell), identity
        self._cure = f"load a bitstream that `{DESIGNS[identity][1]}` made from this model"
        try:
            self._design = core, transport = self._read_design()
        except BaseException:
            board.close()
            raise
        self.core, self.transport = Core(core), Transport(transport)
        self.description = f"{board.description}, {self.core.name.lower()} core"

    @property
    def is_unchanged(self) -> bool:
        """Ask before any access to the DMA, which another design may lack."""
        return self.shell[Register.TRANSPORT] == self._design[1]

    def check_design(self) -> None:
        if self._read_design() != self._design:
            raise DeviceError(
                f"another bitstream was loaded while the device was open; {self._cure}"
            )

    def soft_reset(self) -> None:
        self.shell[Register.CONTROL] = 1

    def model_hash(self) -> int:
        return self.shell[Register.HASH_HIGH] << 32 | self.shell[Register.HASH_LOW]

    def check_takes(self, datapath: Datapath) -> None:
        """Refuse a model that `load_model` would refuse. It changes nothing."""
        if self.core == Core.ENGINE:
            check_engine(self.shell, datapath)
        else:
            self.check_model(datapath)

    def load_model(self, datapath: Datapath) -> None:
        """Load an engine; an unrolled core must hold this model already."""
        if self.core == Core.ENGINE:
            load_model(self.shell, datapath)
        self.check_model(datapath)

    def check_model(self, datapath: Datapath) -> None:
        shell, program, digest = self.shell, datapath.program, self.model_hash()
        held = digest, shell[Register.FEATURES], shell[Register.CLASSES]
        if held == (datapath.digest, program.n_inputs, program.n_classes):
            return
        if self.core != Core.ENGINE:
            raise DeviceError(
                f"the bitstream holds model {digest:016x}, not {datapath.digest:016x}; {self._cure}"
            )
        if shell[EngineRegister.STATUS] == EngineStatus.DAMAGED.value:
            raise DeviceError("a word of the engine's model failed its parity check")
        raise DeviceError("the engine lost its model, to a reset or to another program")

    def _read_design(self) -> tuple[int, int]:
        if (found := self.shell[Register.IDENTITY]) != self._identity:
            held = DESIGNS[found][0] if found in DESIGNS else f"another design (0x{found:08X})"
            raise DeviceError(f"the fabric holds {held}; {self._cure}")
        if (version := self.shell[Register.VERSION]) != (own := _VERSIONS[found]):
            raise DeviceError(
                f"the bitstream has interface version {version}, this driver {own}; {self._cure}"
            )
        return self.shell[Register.CORE], self.shell[Register.TRANSPORT]
