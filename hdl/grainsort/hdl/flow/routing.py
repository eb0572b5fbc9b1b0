"""Place and route with nextpnr. Its clock figure is an estimate, and leaves DSP paths untimed."""

import json
import os
import re
from pathlib import Path

from grainsort.errors import InputError
from grainsort.hdl.flow.frames import tile_grid
from grainsort.hdl.flow.synthesis import NETLIST
from grainsort.hdl.yosys import run_yosys
from grainsort.spec.boards import BoardSpec
from grainsort.spec.line.camera import CLOCK_PIN
from grainsort.spec.registers import CLOCK_MHZ
from grainsort.tools import cache_folder, run_tool

LOG = "nextpnr.log"
_PACKED = "packed.json"
_MOST_SECONDS = 3600  # the router never gives up on a congested design
_GIVE_SITES = """
import json
for cell, site in json.load(open("sites.json")).items():
    ctx.cells[cell].setAttr("BEL", site)
"""
# Every port faces a register, in a chain from the PS7 and back, so no logic can be dropped.
_BENCH = """
module bench;
  wire [3:0] fclk;
  wire [63:0] gpio;
  wire clk;
  wire [{driven}:0] driven;
  wire [{result}:0] folded;
  wire [{result}-1:0] result, seen, mixed;
  PS7 ps(.FCLKCLK(fclk), .EMIOGPIOO(gpio), .EMIOGPIOI({{63'b0, folded[{result}]}}));
  BUFG buffer(.I(fclk[0]), .O(clk));
  assign driven[{driven}] = gpio[0], folded[0] = gpio[1];
  {top} core({connections});
  genvar k;
  for (k = 0; k < {driven}; k = k + 1)
    FDRE drive(.C(clk), .CE(1'b1), .R(1'b0), .D(driven[k+1]), .Q(driven[k]));
  for (k = 0; k < {result}; k = k + 1) begin
    FDRE see(.C(clk), .CE(1'b1), .R(1'b0), .D(result[k]), .Q(seen[k]));
    LUT2 #(.INIT(4'h6)) mix(.I0(seen[k]), .I1(folded[k]), .O(mixed[k]));
    FDRE fold(.C(clk), .CE(1'b1), .R(1'b0), .D(mixed[k]), .Q(folded[k+1]));
  end
endmodule
"""
# nextpnr aborts on this memory, in which the guard counts for 64 valves. The other kind is equal.
_TWO_PORTS = """
module RAM64X1S(output O, input A0, A1, A2, A3, A4, A5, D, WCLK, WE);
  parameter [63:0] INIT = 0;
  parameter [0:0] IS_WCLK_INVERTED = 0;
  RAM64X1D #(.INIT(INIT), .IS_WCLK_INVERTED(IS_WCLK_INVERTED)) _TECHMAP_REPLACE_(
    .DPO(O), .D(D), .WCLK(WCLK), .WE(WE), .A0(A0), .A1(A1), .A2(A2), .A3(A3), .A4(A4), .A5(A5),
    .DPRA0(A0), .DPRA1(A1), .DPRA2(A2), .DPRA3(A3), .DPRA4(A4), .DPRA5(A5));
endmodule
"""


def xc7_tools() -> Path:
    """The folder of nextpnr and Project X-Ray: GRAINSORT_XC7, or the cache. Filled on first use."""
    folder = Path(os.environ.get("GRAINSORT_XC7") or cache_folder("xc7")).resolve()
    if not (folder / "versions").exists():
        run_tool(["bash", str(Path(__file__).with_name("unpack-xc7")), str(folder)], Path.cwd())
    return folder


def tool_versions() -> dict[str, str]:
    return dict(line.split() for line in (xc7_tools() / "versions").read_text().splitlines())


class Nextpnr:
    """Works on the netlist that `synthesise` left in a folder. Results are in MHz."""

    def __init__(self, board: BoardSpec) -> None:
        if not board.xray_device:
            raise InputError(f"the open tools do not know the {board.part}; use --toolchain vivado")
        self._board, tools = board, xc7_tools()
        chip = tools / f"root/usr/share/nextpnr/himbaechel/xilinx/chipdb-{board.xray_device}.bin"
        self._command = [
            *(str(tools / "bin" / "nextpnr-himbaechel-xilinx"), "--device", board.part),
            *("--chipdb", str(chip), "--freq", str(CLOCK_MHZ), "--timing-allow-fail", "--log", LOG),
        ]

    def _call(self, folder: Path, netlist: str, *options: str) -> None:
        run_tool([*self._command, "--json", netlist, *options], folder, "nextpnr", _MOST_SECONDS)

    def run(self, folder: Path, *options: str, netlist: str = NETLIST, seed: int = 1) -> float:
        self._call(folder, netlist, "--seed", str(seed), *options)
        # Each clock is reported after placement, and again after routing.
        found = re.findall(
            r"Max frequency for clock +(.*): ([\d.]+) MHz", (folder / LOG).read_text()
        )
        return min(map(float, dict(found).values()))

    def estimate(self, folder: Path, top: str) -> float:
        return self.run(folder, netlist=_between_registers(folder, top))

    def placed_estimate(self, folder: Path, top: str) -> float:
        """With the placement of `placement.place`, which a large design needs."""
        from grainsort.hdl.flow.placement import place  # other builds must not wait for scipy

        netlist = _between_registers(folder, top)
        self._call(folder, netlist, "--pack-only", "--write", _PACKED)
        packed = json.loads((folder / _PACKED).read_text())
        sites = place(packed, tile_grid(xc7_tools() / "db", self._board))
        (folder / "sites.json").write_text(json.dumps(sites))
        (folder / "sites.py").write_text(_GIVE_SITES)
        return self.run(folder, "--pre-place", "sites.py", netlist=netlist)


def _between_registers(folder: Path, top: str) -> str:
    """A netlist without ports, of which most designs have more than the chip has pins."""
    ports = json.loads((folder / NETLIST).read_text())["modules"][top]["ports"]
    if not ports:
        return NETLIST
    used, connections = {"driven": 0, "result": 0}, []
    for name, port in ports.items():
        if name in ("clk", "aclk", CLOCK_PIN):  # so a crossing is timed as one cycle
            connections.append(f".{name}(clk)")
        else:
            bus = "driven" if port["direction"] == "input" else "result"
            connections.append(f".{name}({bus}[{used[bus]} +: {len(port['bits'])}])")
            used[bus] += len(port["bits"])
    bench = _BENCH.format(top=top, connections=", ".join(connections), **used)
    (folder / "bench.v").write_text(bench)
    (folder / "two_ports.v").write_text(_TWO_PORTS)
    run_yosys(
        f"read_json {NETLIST}; read_verilog bench.v; techmap -map two_ports.v; "
        "hierarchy -top bench; flatten; delete t:$scopeinfo; opt_clean; write_json bench.json",
        folder,
    )
    return "bench.json"
