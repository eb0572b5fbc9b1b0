"""The smaller engine that the line holds."""

import numpy as np
import pytest

from grainsort.errors import InputError
from grainsort.hdl.design import Design
from grainsort.hdl.export import SHELL_MODULE
from grainsort.runtime.driver import Accelerator
from grainsort.sim.board import VirtualBoard
from grainsort.sim.compiled import compile_netlist
from grainsort.spec.line.build import LineBuild
from programs import model_of, random_mlp, with_gate

NEARLY_FULL, TOO_LARGE = (with_gate(random_mlp(inputs, 160, 3)) for inputs in (88, 120))


def test_a_model_past_its_steps_is_refused_before_any_hardware_is_made():
    with pytest.raises(InputError, match="steps where it has 1024"):
        Design.of(TOO_LARGE, "engine", line=LineBuild())


@pytest.mark.long
def test_it_equals_numpy_when_nearly_full_and_the_driver_refuses_more():
    netlist = Design.of(NEARLY_FULL, "engine", line=LineBuild()).netlist(SHELL_MODULE)
    board = VirtualBoard(compile_netlist(netlist, Design()))
    codes = np.random.default_rng(0).integers(-3100, 3100, (200, 88))
    with Accelerator(model_of(NEARLY_FULL), board) as device:
        assert not device.run_codes(codes).differs_from(NEARLY_FULL.run(codes)).any()
        with pytest.raises(InputError, match="steps where it has 1024"):
            device.change_model(model_of(TOO_LARGE))
