"""The core that has its weights in logic and takes a kernel every clock."""

from grainsort.hdl.unrolled.core import DEFAULT_TARGET, Target, UnrolledCore
from grainsort.hdl.unrolled.processor import UnrolledProcessor

__all__ = ["DEFAULT_TARGET", "Target", "UnrolledCore", "UnrolledProcessor"]
