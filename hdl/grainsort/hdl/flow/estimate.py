"""Area and clock of a bare core, which has too many ports to be placed on its own."""

import json
from pathlib import Path

from grainsort.hdl.flow.placement import place, place_and_route
from grainsort.hdl.flow.synthesis import NETLIST, Resources, synthesise
from grainsort.hdl.yosys import run_yosys

# Every port faces a register, in a chain from the PS7 and back, so no logic can be dropped.
_BENCH = """
module bench;
  wire [3:0] fclk;
  wire [63:0] gpio;
  wire clk;
  wire [{inputs}:0] driven;
  wire [{outputs}:0] folded;
  wire [{outputs}-1:0] result, seen, mixed;
  PS7 ps(.FCLKCLK(fclk), .EMIOGPIOO(gpio), .EMIOGPIOI({{63'b0, folded[{outputs}]}}));
  BUFG buffer(.I(fclk[0]), .O(clk));
  assign driven[{inputs}] = gpio[0], folded[0] = gpio[1];
  {top} core(.clk(clk), {connections});
  genvar k;
  for (k = 0; k < {inputs}; k = k + 1)
    FDRE drive(.C(clk), .CE(1'b1), .R(1'b0), .D(driven[k+1]), .Q(driven[k]));
  for (k = 0; k < {outputs}; k = k + 1) begin
    FDRE see(.C(clk), .CE(1'b1), .R(1'b0), .D(result[k]), .Q(seen[k]));
    LUT2 #(.INIT(4'h6)) mix(.I0(seen[k]), .I1(folded[k]), .O(mixed[k]));
    FDRE fold(.C(clk), .CE(1'b1), .R(1'b0), .D(mixed[k]), .Q(folded[k+1]));
  end
endmodule
"""


def core_area(folder: Path, sources: list[str], top: str) -> Resources:
    """The cost of a core in logic alone: no DSP, block RAM or pad."""
    return synthesise(folder, sources, top, "-nodsp -nobram -noiopad -noclkbuf")


def core_clock(folder: Path, top: str, *, routed: bool = True) -> float:
    """The estimated MHz of the core that `core_area` left in `folder`. Its clock port is `clk`."""
    ports = json.loads((folder / NETLIST).read_text())["modules"][top]["ports"]
    used, connections = {"driven": 0, "result": 0}, []
    for name, port in ports.items():
        if name != "clk":
            bus = "driven" if port["direction"] == "input" else "result"
            connections.append(f".{name}({bus}[{used[bus]} +: {len(port['bits'])}])")
            used[bus] += len(port["bits"])
    (folder / "bench.v").write_text(
        _BENCH.format(
            top=top,
            inputs=used["driven"],
            outputs=used["result"],
            connections=", ".join(connections),
        )
    )
    run_yosys(
        f"read_json {NETLIST}; read_verilog bench.v; hierarchy -top bench; "
        "flatten; delete t:$scopeinfo; opt_clean; write_json bench.json",
        folder,
    )
    return (place_and_route if routed else place)(folder, netlist="bench.json")
