import cv2
import numpy as np
import pytest

from grainsort.vision.cutout import Cutout
from grainsort.vision.features import feature_names, measure_cutouts
from grainsort.vision.leaf import leaf_mask

GREEN, BROWN = (70, 120, 60), (130, 95, 55)


def drawn_leaf(backing, scale=1):
    """A leaf with a shadow, a dead tip and a black spot; and its true mask."""
    y, x = np.mgrid[: 256 * scale, : 256 * scale] / scale
    leaf = np.hypot((x - 120) / 60, (y - 125) / 95) < 1
    rgb = np.full((*leaf.shape, 3), backing, np.uint8)
    rgb[np.roll(leaf, 22 * scale, axis=1)] //= 4
    rgb[leaf] = GREEN
    rgb[leaf & (y < 60)] = BROWN
    rgb[np.hypot(x - 120, y - 150) < 8] = 15
    return rgb, leaf


def leaf_features(rgb):
    return measure_cutouts([Cutout(rgb, leaf_mask(rgb))], ["leaf"])[0]


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize("backing", [(0, 0, 0), (250, 250, 250), (150, 135, 160), (160, 140, 135)])
def test_the_mask_keeps_lesions_and_drops_the_shadow(backing, scale):
    rgb, leaf = drawn_leaf(backing, scale)
    mask = leaf_mask(rgb)
    assert mask.dtype == np.uint8 and mask.max() == 1
    assert (mask != leaf).sum() < 0.04 * leaf.sum()


def test_a_leaf_on_a_leaf_coloured_backing_is_found():
    rgb, leaf = drawn_leaf((0, 0, 0))
    rgb[~leaf] = (230, 210, 40)
    assert (leaf_mask(rgb) != leaf).sum() < 0.04 * leaf.sum()


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (100, 100)])
def test_a_blank_picture_has_no_leaf(size):
    mask = leaf_mask(np.full((*size, 3), 128, np.uint8))
    assert mask.shape == size and not mask.any()


def test_dark_spots_show_as_pits():
    clean = np.full((256, 256, 3), 128, np.uint8)
    cv2.circle(clean, (128, 128), 100, GREEN, cv2.FILLED)
    spotted = clean.copy()
    for x in range(70, 200, 25):
        cv2.circle(spotted, (x, 128), 3, (30, 30, 20), cv2.FILLED)
    change = leaf_features(spotted) - leaf_features(clean)
    rise = dict(zip(feature_names(["leaf"]), change, strict=True))
    assert rise["leaf_fine_pits_l"] > rise["leaf_fine_bumps_l"] + 2


@pytest.mark.parametrize("paint", [(0, 0, 0), (255, 255, 255), (150, 135, 160), (30, 60, 200)])
def test_repainting_the_background_barely_changes_real_leaves(data, paint):
    paths = sorted((data / "tomato-leaves").glob("*/*"))[::50]
    pictures = [cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB) for path in paths]
    repainted = [np.where(leaf_mask(rgb)[..., None], rgb, np.uint8(paint)) for rgb in pictures]
    before, after = (np.array(list(map(leaf_features, each))) for each in (pictures, repainted))
    assert np.mean(np.abs(after - before) / before.std(axis=0)) < 0.15
