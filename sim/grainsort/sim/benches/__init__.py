"""cocotb drivers and a scoreboard, for grainsort's own regression and for your benches."""

from grainsort.sim.benches.core import CoreBench
from grainsort.sim.benches.scoreboard import Scoreboard
from grainsort.sim.benches.shell import ShellBench

__all__ = ["CoreBench", "Scoreboard", "ShellBench"]
