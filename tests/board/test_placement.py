"""The open flow's placer: on a made-up netlist and a chip with a corner missing, and in nextpnr."""

import json
import re
from collections import defaultdict
from itertools import count, product

import numpy as np
import pytest

from grainsort.errors import ToolError
from grainsort.hdl.flow import implement
from grainsort.hdl.flow.clusters import PackedNetlist
from grainsort.hdl.flow.placement import place
from grainsort.hdl.flow.timing import Connections
from grainsort.spec.boards import load_board

CLOCK, LOW, ENABLES = 1, 2, (3, 4, 5)
STAGES, CHAIN = 40, 3


def chip(rows=40, columns=50, memory_columns=(12, 36)):
    tiles = {
        (x, y): "CLBLM_L"
        for x, y in product(range(2, columns, 3), range(1, rows))
        if y % 26 and not (x < 20 and y < 15)
    }
    for x, y in product(memory_columns, range(20, rows, 5)):
        tiles[x, y] = "BRAM_L"
    return {str(at): {"type": kind, "grid_x": at[0], "grid_y": at[1]} for at, kind in tiles.items()}


def pipeline():
    """Each stage is an adder of 12 bits between registers, and every fourth has a memory."""
    cells, nets = {}, count(10)

    def cell(name, kind, outputs, **inputs):
        made = {port: next(nets) for port in outputs}
        cells[name] = {
            "type": kind,
            "connections": {port: [net] for port, net in (inputs | made).items()},
            "port_directions": dict.fromkeys(inputs, "input") | dict.fromkeys(made, "output"),
        }
        return list(made.values())

    def stored(name, net, enable):
        return cell(name, "SLICE_FFX", ["Q"], D=net, CK=CLOCK, CE=enable, SR=LOW)[0]

    word = [LOW] * 4 * CHAIN
    for stage in range(STAGES):
        carry, sums = {}, []
        for k in range(CHAIN):
            luts = {
                f"S{j}": cell(f"lut{stage}.{k}.{j}", "SLICE_LUTX", ["O6"], A1=word[4 * k + j])[0]
                for j in range(4)
            }
            outputs = ["O0", "O1", "O2", "O3", "CO3"]
            *bits, carry["CIN"] = cell(f"carry{stage}.{k}", "CARRY4", outputs, **luts, **carry)
            sums += bits
        word = [stored(f"sum{stage}.{k}", net, ENABLES[k % 2]) for k, net in enumerate(sums)]
        for k in range(len(word)):
            (mixed,) = cell(f"mix{stage}.{k}", "SLICE_LUTX", ["O6"], A1=word[k], A2=word[k - 1])
            word[k] = stored(f"held{stage}.{k}", mixed, ENABLES[k % 3])
        if stage % 4 == 0:
            word[:1] = cell(f"ram{stage}", "RAMB18E1_RAMB18E1", ["DO"], DI=word[0])
    (read,) = cell("small_ram", "SLICE_LUTX", ["O6"], CLK=CLOCK, A1=word[0])
    stored("small_ram_word", read, ENABLES[0])
    return {"modules": {"top": {"cells": cells}}}


@pytest.fixture(scope="module")
def sites():
    return place(pipeline(), chip())


def tile_of(site):
    return tuple(map(int, re.match(r"X(\d+)Y(\d+)", site).groups()))


def test_each_cell_has_its_own_site_of_its_kind_and_memories_in_luts_are_left_to_nextpnr(sites):
    cells = pipeline()["modules"]["top"]["cells"]
    assert set(cells) - set(sites) == {"small_ram", "small_ram_word"}
    assert len(set(sites.values())) == len(sites)
    grid = chip()
    for name, site in sites.items():
        expected = "BRAM_L" if name.startswith("ram") else "CLBLM_L"
        assert grid[str(tile_of(site))]["type"] == expected


def test_a_chain_rises_through_one_column_of_slices_with_its_luts(sites):
    for stage, k in product(range(STAGES), range(CHAIN)):
        foot = sites[f"carry{stage}.0"]
        x, y = tile_of(foot)
        own = f"X{x}Y{y - k}/{foot.split('/')[1].split('.')[0]}"
        assert sites[f"carry{stage}.{k}"] == f"{own}.CARRY4"
        assert [sites[f"lut{stage}.{k}.{j}"] for j in range(4)] == [
            f"{own}.{q}6LUT" for q in "ABCD"
        ]


def test_flip_flops_of_one_slice_share_their_enable(sites):
    enables = defaultdict(set)
    for name, cell in pipeline()["modules"]["top"]["cells"].items():
        if cell["type"] == "SLICE_FFX" and name in sites:
            enables[sites[name].split(".")[0]].update(cell["connections"]["CE"])
    assert {len(each) for each in enables.values()} == {1}


def test_neighbouring_stages_lie_far_nearer_each_other_than_others_do(sites):
    feet = np.array([tile_of(sites[f"carry{stage}.0"]) for stage in range(STAGES)])
    distances = np.abs(feet[:, None] - feet) @ (1, 2)
    assert distances.diagonal(1).mean() < distances.mean() / 3


def test_a_far_cell_slows_only_the_paths_that_go_through_it():
    netlist = PackedNetlist(pipeline())
    names = list(netlist.kinds)
    connections = Connections(netlist, {name: k for k, name in enumerate(names)})
    tiles = np.zeros((len(names), 2))
    together = connections.path_delays(tiles)
    tiles[names.index("lut7.2.0")] = 100, 0
    slower = connections.path_delays(tiles) > together
    assert {names[k] for k in connections.ends[:, slower].ravel()} == {
        *("held6.8", "lut7.2.0", "carry7.2"),
        *(f"sum7.{k}" for k in range(8, 12)),
    }


@pytest.mark.parametrize("grid", [chip(memory_columns=[12]), chip(21, 30, memory_columns=range(5))])
def test_a_design_that_does_not_fit_is_refused(grid):
    with pytest.raises(ToolError, match="no room for the design"):
        place(pipeline(), grid)


@pytest.mark.long
def test_nextpnr_accepts_a_chain_that_crosses_the_clock_row_and_nothing_else(tmp_path):
    verilog = """
    module top(input clk, input [119:0] step, output reg [119:0] total);
      always @(posedge clk) total <= total + step;
    endmodule
    """
    result = implement(verilog, "top", load_board(), tmp_path)
    assert result["resources"]["carry_cells"] == 30
    assert result["fmax_mhz"] > 100


@pytest.mark.long
def test_the_engine_is_placed_around_its_dsps(cli, model_path, tmp_path):
    options = "--core", "engine", "--toolchain", "open", "--json"
    manifest = json.loads(cli("build", model_path, "-o", tmp_path, *options).stdout)
    assert manifest["resources"]["dsps"] > 0
    assert manifest["fmax_mhz"] > 100
