"""The core that has its weights in logic and takes a kernel every clock."""

from grainsort.hdl.unrolled.core import UnrolledCore
from grainsort.hdl.unrolled.processor import UnrolledProcessor

__all__ = ["UnrolledCore", "UnrolledProcessor"]
