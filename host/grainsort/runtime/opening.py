"""Chooses and opens a device by name."""

from grainsort.runtime.devices import CpuDevice, Device, FloatDevice
from grainsort.runtime.model import Model


def open_device(model: Model, device: str | None = None, core: str | None = None) -> Device:
    return FloatDevice(model) if device == "float" else CpuDevice(model)
