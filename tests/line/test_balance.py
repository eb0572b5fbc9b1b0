"""Pictures under different lights, balanced on their backing."""

import numpy as np
import pytest
from PIL import Image

from grainsort.runtime import Model
from grainsort.runtime.line.sources import open_source
from grainsort.vision.measure import measure_picture
from grainsort.vision.pictures import Picture
from grainsort.vision.stream.balance import backing_to_balance, balanced
from line.test_learning import BLACK, BLUE, COLOURS, belt, seeds

GREY = 220, 220, 215


def under(rgb, light):
    return np.rint(rgb * np.array(light)).astype(np.uint8)


def test_a_kernel_measures_alike_under_any_of_the_training_lights(cli, tmp_path):
    for label, size in ("large", 1), ("small", 0.8):
        (tmp_path / label).mkdir()
        for k, light in enumerate([0.9, 1, 1.1]):
            rgb = belt(seeds("dark", 8, k, size), GREY, width=128, coverage=0.1, gap=6)
            Image.fromarray(under(rgb, light)).save(tmp_path / label / f"{k}.png")
    cli("train", tmp_path, "-o", path := tmp_path / "m.json", "--recipe", "line", "--hidden", 0)
    imaging = Model.load(path).imaging
    assert imaging.backing == pytest.approx(GREY, abs=2)

    rgb = belt(seeds("dark", 8, 9), GREY, width=128, coverage=0.1, gap=6)
    tinted = under(rgb, (0.95, 0.9, 0.85))
    usual, other = (measure_picture(Picture(each), imaging).features for each in (rgb, tinted))
    assert len(usual) == 8 and other[:, 4:7] == pytest.approx(usual[:, 4:7], abs=1.5)
    Image.fromarray(tinted).save(strip := tmp_path / "strip.png")
    seen = np.concatenate([chunk.rgb for chunk in open_source(str(strip), imaging).chunks])
    assert np.abs(seen.astype(int) - rgb).max() <= 3


@pytest.mark.parametrize(
    ("backing", "lights", "kernels"),
    [
        (GREY, (1, 1.01), COLOURS["dark"]),
        (BLACK, (0.8, 1), COLOURS["pale"]),
        (BLUE, (0.8, 1), COLOURS["pale"]),
        (GREY, (0.8, 1), (200, 200, 190)),
    ],
)
def test_no_balance_if_the_light_is_steady_or_the_backing_cannot_show_it(backing, lights, kernels):
    backings = [under([backing], light) for light in lights]
    assert backing_to_balance(backings, np.array([kernels], np.uint8)) is None


def test_a_picture_on_another_backing_is_left_as_it_is():
    rgb = belt(seeds("pale", 4), BLUE, width=128)
    assert np.array_equal(balanced(rgb, GREY), rgb)
