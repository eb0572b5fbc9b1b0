"""Chooses the core for a model."""

from amaranth.lib import wiring

from grainsort.errors import InputError
from grainsort.hdl.unrolled import UnrolledProcessor
from grainsort.program import Datapath


def processor_for(datapath: Datapath, core: str | None = None) -> wiring.Component:
    """What the shell holds in order to run `datapath`."""
    if core not in (None, "unrolled"):
        raise InputError(f"there is no core {core!r}; choose unrolled")
    return UnrolledProcessor(datapath)
