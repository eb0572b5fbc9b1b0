"""The core that shares a few multipliers and loads any Program that fits at run time."""

from grainsort.hdl.engine.processor import EngineProcessor

__all__ = ["EngineProcessor"]
