"""Finds a bitstream, and learns what is in it before it may be loaded."""

import gzip
import hashlib
import json
import os
import zlib
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from grainsort.errors import DeviceError
from grainsort.files import write_whole
from grainsort.spec.boards import DEFAULT_BOARD, BoardSpec, load_board
from grainsort.spec.registers import CLOCK_MHZ
from grainsort.tools import cache_folder

# What `build` writes.
BITSTREAM, MANIFEST, MODEL = "grainsort.bit", "manifest.json", "grainsort.model.json"
UNTRIED = "not yet run on a board"

BITSTREAM_VARIABLE = "GRAINSORT_BITSTREAM"
_DEFAULTS = (Path(BITSTREAM), Path("build") / BITSTREAM)
_MAX_BYTES = 64 << 20  # more than any chip of these boards holds


@dataclass(frozen=True)
class Bitstream:
    """With `has_handoff`, Vivado's .hwh lies beside it; without, every address answers."""

    path: Path  # uncompressed
    has_handoff: bool
    clock_mhz: float
    board: BoardSpec
    modules: tuple[str, ...] = ()  # the names that its top module may have


def find_bitstream(given: Path | str | None, *fallbacks: Path) -> Path:
    """A folder stands for the bitstream in it."""
    given = given or os.environ.get(BITSTREAM_VARIABLE)
    candidates = (Path(given),) if given else (*_DEFAULTS, *fallbacks)
    for candidate in candidates:
        for path in (candidate, candidate / BITSTREAM, candidate / f"{BITSTREAM}.gz"):
            if path.is_file():
                return path.absolute()
    raise DeviceError(
        f"{' or '.join(map(str, candidates))}: no such bitstream; make one with "
        f"`grainsort build --toolchain`, and name its folder in {BITSTREAM_VARIABLE}"
    )


def identify(path: Path) -> Bitstream:
    """Refuses a file of unknown content, since reading an address that it lacks freezes Linux."""
    content = _content(path)
    digest = hashlib.sha256(content).hexdigest()
    board = load_board(str(_manifest(path, "board") or DEFAULT_BOARD))
    clock_mhz = _manifest(path, "bitstream", "clock_mhz")
    clock_is_sound = isinstance(clock_mhz, int | float) and 1 <= clock_mhz <= CLOCK_MHZ
    if _manifest(path, "bitstream", "sha256") == digest and clock_is_sound:
        # pynq takes only a plain .bit, and may look at it again when the next overlay is loaded.
        plain = cache_folder("bitstreams") / f"grainsort-{digest[:16]}.bit"
        write_whole(plain, content)
        return Bitstream(plain, False, clock_mhz, board)
    if path.suffix == ".bit" and path.with_suffix(".hwh").is_file():
        listed = _manifest(path, "shell_module"), _manifest(path, "line", "module")
        modules = tuple(map(str, filter(None, listed))) or ("grainsort",)
        return Bitstream(path, True, CLOCK_MHZ, board, modules)
    raise DeviceError(
        f"{path}: has neither a {MANIFEST} that lists its checksum nor a .hwh beside it, and an "
        "unknown design can freeze the board; copy the whole folder that `grainsort build` wrote"
    )


def _content(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return file.read(_MAX_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise DeviceError(f"{path}: cannot be read ({error}); copy it again") from error


def _manifest(path: Path, *keys: str) -> Any:
    """An entry of the manifest beside `path`, or None."""
    try:
        return reduce(getitem, keys, json.loads(path.with_name(MANIFEST).read_bytes()))
    except (OSError, ValueError, KeyError, TypeError):
        return None
