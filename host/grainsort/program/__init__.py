"""The integer Program and its numpy evaluation, which every back end must equal bit for bit."""

from grainsort.program.datapath import Datapath
from grainsort.program.ellipsoids import Ellipsoids
from grainsort.program.gate import Gate
from grainsort.program.intervals import Intervals
from grainsort.program.operations import Dense, Lookup, Maximum, Narrow, Operation, Product
from grainsort.program.program import Program
from grainsort.program.results import Flag, Results
from grainsort.program.scaling import Scaling

__all__ = [
    "Datapath",
    "Dense",
    "Ellipsoids",
    "Flag",
    "Gate",
    "Intervals",
    "Lookup",
    "Maximum",
    "Narrow",
    "Operation",
    "Product",
    "Program",
    "Results",
    "Scaling",
]
