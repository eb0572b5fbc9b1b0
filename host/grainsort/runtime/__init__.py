"""Load a model, open a device, predict. All of this runs on the board."""

from grainsort.runtime.devices import Device
from grainsort.runtime.model import Model
from grainsort.runtime.opening import open_device

__all__ = ["Device", "Model", "open_device"]
