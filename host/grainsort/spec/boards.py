"""Boards as data: each is a folder with a `board.toml`, which may build on another file."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import cattrs

from grainsort.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

DEFAULT_BOARD = "pynq-z2"
_DATA_FILE = "board.toml"
# A wheel holds the folders inside the package; the source tree has them at its top.
_PACKAGED = Path(__file__).parents[1] / "boards"
BOARDS_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "boards"


@dataclass(frozen=True)
class ChipCapacity:
    luts: int
    flip_flops: int
    dsps: int
    block_rams: int  # of 36 Kbit


@dataclass(frozen=True)
class HostProcessor:
    mhz: int
    pll_mhz: int  # the fabric's clock is this, divided by a whole number
    device_tree: str  # an entry of /proc/device-tree/compatible
    pynq_images: tuple[str, ...]


@dataclass(frozen=True)
class VivadoFamily:
    script: str  # in the folder `families`; it adds the processor block
    clock: str  # that block's name for the fabric's clock, in constraints
    constraints: tuple[str, ...] = ()


@dataclass(frozen=True)
class AddressMap:
    """Physical addresses of the two register windows, and the memory that the DMA reaches."""

    shell: int
    dma: int
    memory_bytes: int  # from address 0
    capture_dma: int | None = None  # only a line with the camera port has this third window
    high_memory: tuple[int, int] | None = None  # its start, above 4 GB, and its bytes

    @property
    def dma_bits(self) -> int:
        return 64 if self.high_memory else 32

    def dma_reaches(self, address: int, size: int) -> bool:
        regions = filter(None, [(0, self.memory_bytes), self.high_memory])
        return any(start <= address <= start + length - size for start, length in regions)


@dataclass(frozen=True)
class CameraPinout:
    """A format of 8 bits uses the first of `data`."""

    clock: str
    line_valid: str
    frame_valid: str
    data: tuple[str, ...]
    line_trigger: str
    encoder: tuple[str, str]  # A and B
    clock_inputs: tuple[str, ...]  # the headers' pins that reach a clock buffer


@dataclass(frozen=True)
class Pinout:
    """Package pins by header, and those that a line uses by default."""

    io_standard: str
    valves: tuple[str, ...]
    healthy: str
    trigger: str
    headers: Mapping[str, tuple[str, ...]] = field(hash=False)
    pulled_up_at_boot: tuple[str, ...] = ()
    bar: tuple[str, str, str, str] | None = None  # data, clock, latch, enable
    camera: CameraPinout | None = None


@dataclass(frozen=True)
class BoardSpec:
    folder: Path
    title: str
    part: str
    capacity: ChipCapacity
    processor: HostProcessor
    vivado: VivadoFamily
    addresses: AddressMap
    pins: Pinout
    xray_device: str | None = None  # Project X-Ray's name for the chip, if the open tools know it

    @property
    def name(self) -> str:
        return self.folder.name


def family_script(name: str) -> Path:
    return BOARDS_FOLDER / "families" / name


def board_names() -> list[str]:
    return sorted(path.parent.name for path in BOARDS_FOLDER.glob(f"*/{_DATA_FILE}"))


def load_board(name: str = DEFAULT_BOARD) -> BoardSpec:
    if name.lower() not in (known := board_names()):
        raise InputError(f"there is no board {name!r}; choose from {', '.join(known)}")
    return _read(BOARDS_FOLDER / name.lower())


@cache
def _read(folder: Path) -> BoardSpec:
    path = folder / _DATA_FILE
    try:
        converter = cattrs.Converter(forbid_extra_keys=True)
        return converter.structure({**_data(path), "folder": folder}, BoardSpec)
    except (OSError, ValueError) as error:
        cause = str(error)
    except RecursionError:
        cause = "its `based_on` leads in a circle"
    except cattrs.BaseValidationError as error:
        cause = "; ".join(cattrs.transform_error(error))
    raise InputError(f"{path}: {cause}; compare it with the file of {DEFAULT_BOARD}")


def _data(path: Path) -> dict[str, Any]:
    data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if base := data.pop("based_on", None):
        return _merged(_data((path.parent / str(base)).resolve()), data)
    return data


def _merged(base: Any, changes: Any) -> Any:
    """Tables are merged key by key. Any other value replaces the base's."""
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
    return changes
