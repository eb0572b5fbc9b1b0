"""What fits which core, and what is said of a model that does not."""

from pathlib import Path

import numpy as np
import pytest

from grainsort.backends.engine.image import fits, image_of
from grainsort.errors import InputError
from grainsort.hdl.cores import choose_core
from grainsort.program import Dense, Lookup, Product, Program
from grainsort.spec.engine.registers import EngineRegister
from grainsort.spec.registers import Core, register_table
from programs import ints, random_mlp, with_gate


def two_inputs(bits, *operations):
    return Program(ints([bits, bits]), operations)


def scale(factor):
    return Dense(ints(np.eye(2) * factor), ints([0, 0]))


PAIR = ints([0, 1])
TOO_LARGE = {
    "513 features where it has 512": random_mlp(513, 2, 2),
    r"\d+ steps where it has 2048": random_mlp(256, 200, 2),
    "2176 gate rows": random_mlp(256, 2, 17),
    "16384 table entries": two_inputs(13, Lookup(ints(np.ones((2, 8192))), -4096, PAIR, PAIR)),
    "19 bits": two_inputs(2, scale(2**17)),
    "20 bits": two_inputs(13, scale(128), scale(1)),
    "21 bits": two_inputs(1, Lookup.elementwise(ints([0, 2**19]), -1, 2)),
    "22 bits": Program(
        ints([1, 1]),
        (Dense(ints(np.eye(2)), ints([2**20, 0])), Product(PAIR, ints([1, 1]))),
    ),
}


@pytest.mark.parametrize("need", TOO_LARGE)
def test_a_model_that_does_not_fit_is_told_what_it_needs(need):
    datapath = with_gate(TOO_LARGE[need])
    assert not fits(datapath)
    with pytest.raises(InputError, match=f"it needs {need}"):
        image_of(datapath)


def test_small_models_are_unrolled_and_large_ones_get_the_engine():
    small, large = with_gate(random_mlp(15, 10, 2)), with_gate(random_mlp(100, 51, 3))
    assert choose_core(small) == Core.UNROLLED
    assert choose_core(small, "engine") == choose_core(large) == Core.ENGINE
    with pytest.raises(InputError, match=r"LUTs and the chip has 53,200; use --core engine"):
        choose_core(large, "unrolled")


def test_a_model_for_neither_core_is_refused():
    with pytest.raises(InputError, match="does not fit the engine"):
        choose_core(with_gate(random_mlp(256, 200, 2)))
    with pytest.raises(InputError, match="no core 'fast'"):
        choose_core(with_gate(random_mlp(3, 2, 2)), "fast")


def test_the_manual_has_the_present_register_map():
    manual = Path(__file__).parents[2] / "docs/design/engine.md"
    assert register_table(EngineRegister) in manual.read_text()
