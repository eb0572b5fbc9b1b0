"""Chooses the core for a model."""

from amaranth.lib import wiring

from grainsort.backends.engine.image import check_capacity, fits, image_of
from grainsort.errors import InputError
from grainsort.hdl.engine import EngineProcessor
from grainsort.hdl.unrolled import UnrolledProcessor
from grainsort.hdl.unrolled.core import DEFAULT_TARGET, Target
from grainsort.program import Datapath
from grainsort.program.cost import estimate_luts
from grainsort.spec.engine.layout import FULL, Size
from grainsort.spec.engine.registers import capacity_of
from grainsort.spec.registers import Core

CHIP_LUTS = 53_200
_MODEST_LUTS = 15_000


def choose_core(datapath: Datapath, core: str | None = None) -> Core:
    """The core named, if the model fits it; by default the unrolled core, while that is modest."""
    if core not in (None, "unrolled", "engine"):
        raise InputError(f"there is no core {core!r}; choose unrolled or engine")
    luts = 0 if core == "engine" else estimate_luts(datapath.program)
    if core == "unrolled" and luts > CHIP_LUTS:
        cure = "use --core engine" if fits(datapath) else "train a smaller model"
        raise InputError(
            f"unrolled, the model needs about {round(luts, -3):,} LUTs "
            f"and the chip has {CHIP_LUTS:,}; {cure}"
        )
    if core == "unrolled":
        return Core.UNROLLED
    if core is None and (luts <= _MODEST_LUTS or (luts <= CHIP_LUTS and not fits(datapath))):
        return Core.UNROLLED
    image_of(datapath)  # refuses a model that does not fit
    return Core.ENGINE


def processor_for(
    datapath: Datapath, core: str | None = None, size: Size = FULL, target: Target = DEFAULT_TARGET
) -> wiring.Component:
    """What the shell holds to run `datapath`: an engine of `size`, or a core cut for `target`."""
    if choose_core(datapath, core) == Core.ENGINE:
        check_capacity(image_of(datapath).needs, capacity_of(size))
        return EngineProcessor(size)
    return UnrolledProcessor(datapath, target)
