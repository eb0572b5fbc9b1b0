"""Coverage says what was reached, and aims at the rest."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grainsort.errors import ToolError
from grainsort.program import Datapath, Dense, Gate, Lookup, Narrow, Program
from grainsort.program.scaling import RANGE_BITS
from grainsort.sim.cocotb_run import require_simulator
from grainsort.sim.coverage.aiming import aimed
from grainsort.sim.coverage.points import goals_of, mark_reached
from grainsort.sim.coverage.summary import Coverage
from programs import ints, model_of, programs, random_mlp, with_gate


def zeros(datapath):
    return np.zeros((1, datapath.program.n_inputs), dtype=np.int64)


def after(datapath, codes):
    goals = goals_of(datapath)
    mark_reached(goals, datapath, codes)
    return goals


def test_one_kernel_reaches_only_its_own_points():
    datapath = Datapath(Program(ints([3, 3]), (Narrow(ints([0, 0]), -2, 3),)), Gate.open(2, 2))
    coverage = Coverage.of(after(datapath, ints([[-4096, 5000]])), {"a reset": False}, {})
    assert coverage.missed == [
        *("class 0 wins", "class 0 ties for the best score", "class 1 ties for the best score"),
        *("not saturated", "input 0 saturates low", "input 0 saturates high"),
        *("input 1 saturates low", "layer1_narrow out1 saturates low", "a reset"),
    ]
    assert str(coverage.functional["saturation"]) == "2 of 6"


@settings(max_examples=25)
@given(st.integers(0, 2**32 - 1))
def test_first_layer_points_are_reached_or_proved_as_trying_every_input_shows(seed):
    rng = np.random.default_rng(seed)
    bits = ints(rng.integers(1, 4, 3))
    dense = Dense(ints(rng.integers(-30, 30, (3, 2))), ints(rng.integers(-9, 9, 2)))
    narrow = Narrow(ints(rng.integers(0, 4, 2)), -20, 9)
    table = Lookup.elementwise(ints(range(30)), -20, 2)
    datapath = Datapath(Program(bits, (dense, narrow, table)), Gate.open(2, 3))
    inputs = ints(
        list(product(*(range(low, high + 1) for low, high in datapath.program.bounds[0])))
    )
    goals = [goal for goal in goals_of(datapath) if isinstance(goal.probe, int)]
    aimed(goals, datapath, zeros(datapath), seed)
    truth = [g for g in after(datapath, inputs << RANGE_BITS - bits) if isinstance(g.probe, int)]
    for goal, tried in zip(goals, truth, strict=True):
        assert goal.reached.tolist() == tried.reached.tolist() == (~goal.unreachable).tolist()


@settings(max_examples=6, phases=[Phase.generate])
@given(programs())
def test_for_any_program_what_is_claimed_is_what_the_rows_reach(program):
    datapath = with_gate(program)
    goals = goals_of(datapath)
    codes = aimed(goals, datapath, zeros(datapath), seed=0)
    for goal, again in zip(goals, after(datapath, codes), strict=True):
        assert (goal.reached == again.reached).all() and not (goal.reached & goal.unreachable).any()


def test_from_one_kernel_aiming_reaches_every_point():
    datapath = with_gate(random_mlp(7, 3, 3))
    goals = goals_of(datapath)
    aimed(goals, datapath, zeros(datapath), seed=0)
    assert Coverage.of(goals, {}, {}).missed == []


@pytest.mark.needs("iverilog")
def test_one_vector_is_reported_as_reaching_little(cli, tmp_path):
    model_of(with_gate(random_mlp(2, 2, 3))).save(tmp_path / "model.json")
    result = cli("verify", tmp_path / "model.json", "--vectors", 1, "-o", tmp_path, "--json")
    coverage = json.loads(result.stdout)["coverage"]
    assert coverage["functional"]["table entries"]["reached"] == 2
    assert "grainsort_core: a result stalled" in coverage["missed"] and not coverage["code"]


@pytest.mark.long
@pytest.mark.parametrize("source", ["seeds-uci/seeds_dataset.txt", "rice-varieties"])
def test_default_options_cover_a_trained_model(cli, data, missing_tool, tmp_path, source):
    try:
        require_simulator("verilator")
    except ToolError as error:
        missing_tool(str(error))
    cli("train", data / source, "-o", tmp_path / "model.json")
    result = cli("verify", tmp_path / "model.json", "--sim", "verilator", "-o", tmp_path, "--json")
    coverage = json.loads(result.stdout)["coverage"]
    toggles = coverage["code"]["grainsort_core"]["toggles"]
    assert coverage["missed"] == [] and toggles["reached"] >= 0.95 * toggles["points"] > 0
