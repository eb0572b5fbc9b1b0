from dataclasses import replace
from pathlib import Path

import numpy as np

from grainsort.runtime import Model, open_device

STORED = Path(__file__).parents[1] / "released" / "stored"


def test_a_model_that_lost_its_answers_in_fixed_point_is_not_built(cli, tmp_path):
    """The program is left as it is, and the float model has two of three classes exchanged."""
    model = Model.load(STORED / "mlp.json")
    (*weights, last), (*biases, bias) = model.float_model.weights, model.float_model.biases
    order = np.array([1, 0, 2])
    other = replace(
        model.float_model, weights=(*weights, last[:, order]), biases=(*biases, bias[order])
    )
    replace(model, float_model=other).save(tmp_path / "lossy.json")

    with open_device(model, "cpu") as device:
        changed = (device.run(model.training.examples).best < 2).sum()
    command = "build", tmp_path / "lossy.json", "-o", tmp_path / "build"
    assert f"{changed} of 60" in cli(*command, fails=True).stderr
    assert not (tmp_path / "build").exists()
    assert f"{changed} of 60" in cli(*command, "--allow-disagreement").stderr
    assert "Warning" not in cli("build", STORED / "mlp.json", "-o", tmp_path / "good").stderr
