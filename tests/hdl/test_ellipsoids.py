"""The gate's ellipsoids in both cores, against numpy."""

import numpy as np
import pytest

from grainsort.program import Datapath, Ellipsoids, Gate
from grainsort.runtime import open_device
from grainsort.runtime.registers import Register
from programs import ints, model_of, near_the_surface, random_mlp, with_ellipsoids


@pytest.mark.parametrize(("shape", "cycles"), [((13, 3, 6), 7), ((2, 2, 1), 4)])
def test_the_unrolled_core_equals_numpy_and_loses_no_cycle(shape, cycles):
    datapath = with_ellipsoids(*shape)
    codes = near_the_surface(datapath)
    with open_device(model_of(datapath), "sim", "unrolled") as device:
        assert not device.run_codes(codes[:1000]).differs_from(datapath.run(codes[:1000])).any()
        assert device.shell[Register.BUSY_CYCLES] < 1000 * cycles + 50
        assert not device.run_codes(codes).differs_from(datapath.run(codes)).any()


def test_the_engine_equals_numpy_up_to_the_largest_sums():
    shape = (2, 512)
    largest = Ellipsoids(
        *(ints(np.full(*part)) for part in ((shape, 0), (shape, 3))),
        ints(np.full((*shape, 6), -64)),
    )
    box = Gate.open(*shape)
    widest = Datapath(random_mlp(512, 2, 2), Gate(box.low, box.high, ellipsoids=largest))
    with open_device(model_of(widest), "sim", "engine") as device:
        codes = ints(np.repeat([[-32768], [32767], [-1024], [0]], 512, axis=1))
        assert device.run_codes(codes).unknown.tolist() == [True, True, True, False]
        device.change_model(model_of(datapath := with_ellipsoids(13, 3, 6)))
        codes = near_the_surface(datapath)[::5]
        assert not device.run_codes(codes).differs_from(datapath.run(codes)).any()
