"""The host's side of the engine: its capacity, the compiler for it, and the loader."""

from grainsort.runtime.engine.image import Cycles, Image, fits, image_of
from grainsort.runtime.engine.loader import check_engine, load_model
from grainsort.runtime.engine.registers import EngineRegister, Status

__all__ = [
    "Cycles",
    "EngineRegister",
    "Image",
    "Status",
    "check_engine",
    "fits",
    "image_of",
    "load_model",
]
