"""The open tools for the 7 series: Yosys, nextpnr and Project X-Ray."""

from grainsort.hdl.flow.implementation import implement

__all__ = ["implement"]
