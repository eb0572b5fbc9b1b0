"""Puts a model into an engine, through its registers alone."""

from collections.abc import Iterable

from grainsort.backends.engine.image import Write, check_capacity, image_of
from grainsort.errors import DeviceError
from grainsort.program import Datapath
from grainsort.runtime.board import Window
from grainsort.spec.engine.layout import FORMAT
from grainsort.spec.engine.registers import EngineRegister


def check_engine(shell: Window, datapath: Datapath) -> None:
    """Raises, and changes nothing, unless the engine behind `shell` can hold the model."""
    needs = image_of(datapath).needs
    found, has = shell[EngineRegister.FORMAT], {register: shell[register] for register in needs}
    if not all([found, *has.values()]):
        raise DeviceError(
            "the fabric holds no engine; load a bitstream from `grainsort build --core engine`"
        )
    if found != FORMAT:
        raise DeviceError(
            f"the engine takes models in format {found}, and this driver writes format {FORMAT}; "
            "build the bitstream again with `grainsort build --core engine`"
        )
    check_capacity(needs, has)


def load_model(shell: Window, datapath: Datapath) -> None:
    """Check the capacity, write the model, read all of it back, and only then arm the engine."""
    check_engine(shell, datapath)
    image = image_of(datapath)
    *loading, arming = image.writes
    for offset, value in loading:
        shell[offset] = value
    for page, words in image.pages.items():
        shell[EngineRegister.PAGE] = page
        _read_back(shell, words, f"page {page}")
    _read_back(shell, image.settings, "its settings")
    shell[arming[0]] = arming[1]


def _read_back(shell: Window, writes: Iterable[Write], place: str) -> None:
    for offset, value in writes:
        if (found := shell[offset]) != value:
            raise DeviceError(
                f"the engine did not keep the model: 0x{offset:04X} of {place} "
                f"reads 0x{found:X} in place of 0x{value:X}"
            )
