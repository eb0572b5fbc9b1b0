"""Chooses the core for a model."""

import math

from grainsort.backends.engine.image import fits, image_of
from grainsort.errors import InputError
from grainsort.program import Datapath
from grainsort.program.cost import estimate_luts
from grainsort.spec.boards import BoardSpec, load_board
from grainsort.spec.registers import Core

_MODEST_LUTS = 15_000


def choose_core(
    datapath: Datapath,
    core: str | None = None,
    board: BoardSpec | None = None,
    *,
    any_chip: bool = False,
) -> Core:
    """The core named, if the model fits it; by default the unrolled core, while that is modest."""
    if core not in (None, "unrolled", "engine"):
        raise InputError(f"there is no core {core!r}; choose unrolled or engine")
    chip = math.inf if any_chip else (board or load_board()).capacity.luts
    luts = 0 if core == "engine" else estimate_luts(datapath.program)
    if core == "unrolled" and luts > chip:
        cure = "use --core engine" if fits(datapath) else "train a smaller model"
        raise InputError(
            f"unrolled, the model needs about {round(luts, -3):,} LUTs "
            f"and the chip has {chip:,}; {cure}"
        )
    if core == "unrolled":
        return Core.UNROLLED
    if core is None and luts <= chip and (luts <= _MODEST_LUTS or not fits(datapath)):
        return Core.UNROLLED
    image_of(datapath)  # refuses a model that does not fit
    return Core.ENGINE
