"""Place and route with nextpnr. Its clock figure is an estimate, and leaves DSP paths untimed."""

import json
import os
import re
from pathlib import Path

from grainsort.hdl.flow.synthesis import NETLIST
from grainsort.spec.registers import CLOCK_MHZ
from grainsort.tools import cache_folder, run_tool

PART = "xc7z020clg400-1"
BEFORE_ROUTING = "estimated before routing, which tends to be low; paths through DSPs are not timed"


def xc7_tools() -> Path:
    """The folder of nextpnr and Project X-Ray: GRAINSORT_XC7, or the cache. Filled on first use."""
    folder = Path(os.environ.get("GRAINSORT_XC7") or cache_folder("xc7")).resolve()
    if not (folder / "versions").exists():
        script = Path(__file__).with_name("unpack-xc7")
        run_tool(["bash", str(script), str(folder)], Path.cwd())
    return folder


def place_and_route(folder: Path, *options: str, netlist: str = NETLIST) -> float:
    """Route a netlist in `folder`, and return the estimated MHz of its slowest clock."""
    _run_nextpnr(folder, netlist, "--report", "report.json", *options)
    clocks = json.loads((folder / "report.json").read_text())["fmax"]
    return min(clock["achieved"] for clock in clocks.values())


def place(folder: Path, netlist: str = NETLIST) -> float:
    """The MHz that the placer expects. On routed designs it has been 0.5 to 0.6 of the result."""
    _run_nextpnr(folder, netlist, "--no-route")
    log = (folder / "nextpnr.log").read_text()
    return min(map(float, re.findall(r"Max frequency for clock .*: ([\d.]+) MHz", log)))


def _run_nextpnr(folder: Path, netlist: str, *options: str) -> None:
    tools = xc7_tools()
    command = [
        *(str(tools / "bin" / "nextpnr-himbaechel-xilinx"), "--device", PART),
        *("--chipdb", str(tools / "chipdb-xc7z020.bin"), "--json", netlist),
        *("--freq", str(CLOCK_MHZ), "--timing-allow-fail", "--seed", "1"),
        *("--log", "nextpnr.log", *options),
    ]
    run_tool(command, folder)
