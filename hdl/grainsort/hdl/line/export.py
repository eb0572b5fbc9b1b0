"""The line as a design for other tools."""

import re

from grainsort.hdl.cores import processor_for
from grainsort.hdl.export import Design, axi_design
from grainsort.hdl.line.shell import LineShell
from grainsort.hdl.line.staging import BLANK_SUFFIX
from grainsort.hdl.unrolled.core import Target
from grainsort.program import Datapath
from grainsort.spec.engine.layout import ON_THE_LINE
from grainsort.spec.line.registers import VALVES

LINE_MODULE = "grainsort_line"
# Among the line's logic the core's wires are longer than alone, and it has cycles to spare.
_TARGET = Target(clock_mhz=150)
_CONTENTS = re.compile(
    rf' *cell \$meminit_v2 \S+\n *parameter \\MEMID "\S+{BLANK_SUFFIX}"\n.*?\n *end\n', re.DOTALL
)


def without_contents(design: Design) -> Design:
    """Amaranth spells out every word of a memory, and tools are slow to read a million zeros."""
    return Design(design.top, _CONTENTS.sub("", design.rtlil))


def line_design(datapath: Datapath, core: str | None = None, valves: int = VALVES) -> Design:
    shell = LineShell(processor_for(datapath, core, ON_THE_LINE, _TARGET), valves)
    return without_contents(axi_design(shell, LINE_MODULE))
