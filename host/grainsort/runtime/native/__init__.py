"""A model as generated C: for this computer's CPU, and for a user's firmware."""

from grainsort.runtime.native.device import CpuDevice
from grainsort.runtime.native.source import firmware_sources

__all__ = ["CpuDevice", "firmware_sources"]
