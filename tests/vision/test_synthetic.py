from collections import Counter
from itertools import islice

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from grainsort.errors import InputError
from grainsort.vision.cutout import Cutout
from grainsort.vision.features import measure_cutouts
from grainsort.vision.synthetic import (
    Sprite,
    lay_belt,
    render_belt,
    render_tray,
    write_training_folder,
)


def bright_centres(rgb, least_area):
    bright = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) > 60).astype(np.uint8)
    _, _, stats, centres = cv2.connectedComponentsWithStats(bright)
    return centres[1:][stats[1:, cv2.CC_STAT_AREA] >= least_area]


def assert_truth_is_seen(rgb, kernels):
    seen = bright_centres(rgb, 50)
    assert len(seen) == len(kernels)
    for kernel in kernels:
        assert np.hypot(*(seen - (kernel.x, kernel.y)).T).min() < 1
        assert 0 < kernel.left < kernel.right < rgb.shape[1]
        assert 0 < kernel.top < kernel.bottom < rgb.shape[0]


def joined(chunks):
    chunks = list(chunks)
    return np.vstack([chunk.rgb for chunk in chunks]), [k for c in chunks for k in c.kernels]


def test_a_seed_gives_one_tray():
    assert np.array_equal(render_tray(5, seed=1).rgb, render_tray(5, seed=1).rgb)
    assert not np.array_equal(render_tray(5, seed=1).rgb, render_tray(5, seed=2).rgb)


@pytest.mark.parametrize("count", [1, 2, 7, 80])
def test_kernels_lie_apart_where_the_truth_says(count):
    scene = render_tray(count)
    assert_truth_is_seen(scene.rgb, scene.kernels)
    assert np.bincount(scene.owners.ravel())[1:].tolist() == [k.area for k in scene.kernels]


def test_shares_are_exact_and_mottled_counts_as_starchy():
    scene = render_tray(20, {"vitreous": 6, "mottled": 1, "starchy": 3})
    assert Counter((k.kind, k.label) for k in scene.kernels) == {
        ("vitreous", "vitreous"): 12,
        ("mottled", "starchy"): 2,
        ("starchy", "starchy"): 6,
    }


def test_kernels_touch_when_asked():
    scene = render_tray(40, touching=0.25)
    assert len(scene.kernels) == 40
    assert cv2.connectedComponents((scene.owners > 0).astype(np.uint8))[0] - 1 <= 30


@pytest.mark.parametrize(
    "wrong",
    [{"count": 0}, {"count": 10**7}, {"dpi": 5}, {"shares": {"glassy": 1}}, {"shares": {}}],
)
def test_an_impossible_tray_is_refused(wrong):
    with pytest.raises(InputError):
        render_tray(**wrong)


def test_the_histogram_task_is_neither_trivial_nor_hopeless():
    scene = render_tray(600, {"vitreous": 0.5, "mottled": 0.2, "starchy": 0.3})
    features = []
    for number, kernel in enumerate(scene.kernels, start=1):
        box = np.s_[kernel.top : kernel.bottom, kernel.left : kernel.right]
        mask = (scene.owners[box] == number).astype(np.uint8)
        features.append(measure_cutouts([Cutout(scene.rgb[box], mask)], ["histogram"])[0])
    network = MLPClassifier(
        (10,), "logistic", solver="lbfgs", alpha=1, max_iter=999, random_state=0
    )
    labels = [kernel.label for kernel in scene.kernels]
    scores = cross_val_score(make_pipeline(StandardScaler(), network), features, labels)
    assert 0.88 < scores.mean() < 0.96


def test_training_scans_carry_their_scale_and_say_synthetic(tmp_path):
    write_training_folder(tmp_path / "durum", scans=2, count=4)
    scans = sorted(tmp_path.glob("durum/*/*"))
    assert [scan.parent.name for scan in scans] == ["starchy"] * 2 + ["vitreous"] * 2
    assert all("synthetic" in scan.name for scan in scans)
    assert len({scan.read_bytes() for scan in scans}) == 4
    with Image.open(scans[0]) as picture:
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)


@pytest.mark.parametrize(("width", "coverage"), [(512, 0.12), (300, 1.0), (64, 0.3)])
def test_the_belt_shows_each_kernel_once_and_apart(width, coverage):
    rgb, kernels = joined(render_belt(150, width=width, coverage=coverage, pool=30, gap=2))
    assert len(kernels) == 150 and rgb.shape[1] == width
    assert_truth_is_seen(rgb, kernels)


def test_kernels_on_a_full_belt_touch_and_never_overlap():
    chunks = list(render_belt(300, coverage=0.3, pool=30))
    owners = np.vstack([chunk.owners for chunk in chunks])
    areas = {kernel.number: kernel.area for chunk in chunks for kernel in chunk.kernels}
    assert np.bincount(owners.ravel())[1:].tolist() == [areas[n] for n in range(1, 301)]
    assert ndimage.label(owners, np.ones((3, 3)))[1] < 200


def test_the_strip_does_not_depend_on_the_chunk_size():
    fine, fine_truth = joined(render_belt(40, lines=1, pool=10))
    coarse, coarse_truth = joined(render_belt(40, lines=100, pool=10))
    assert np.array_equal(fine, coarse[: len(fine)]) and fine_truth == coarse_truth


def test_an_endless_belt_keeps_its_coverage():
    rgb, kernels = joined(islice(render_belt(coverage=0.2, pool=20), 40))
    assert sum(k.area for k in kernels) / rgb[..., 0].size == pytest.approx(0.2, rel=0.08)


def test_real_cutouts_keep_their_pixels_on_the_belt():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 9, 3), np.uint8)
    sprite = Sprite.of_cutout(Cutout(pixels, np.ones((20, 9), np.uint8)), "jasmine")
    rgb, kernels = joined(lay_belt([sprite] * 12, 100, lines=16))
    assert [k.label for k in kernels] == ["jasmine"] * 12
    assert all(np.array_equal(rgb[k.top : k.bottom, k.left : k.right], pixels) for k in kernels)


def test_a_belt_narrower_than_a_kernel_is_refused():
    with pytest.raises(InputError, match="wider"):
        list(render_belt(3, width=10))
