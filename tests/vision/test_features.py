import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import graycomatrix, graycoprops

from grainsort.errors import InputError
from grainsort.vision.cutout import Cutout
from grainsort.vision.features import (
    FEATURE_SETS,
    feature_names,
    measure_cutouts,
    parse_sets,
    subject_of,
)
from grainsort.vision.segment import segment
from grainsort.vision.synthetic import render_tray


def named(cutout, name):
    return dict(zip(feature_names([name]), measure_cutouts([cutout], [name])[0], strict=True))


def shape(inside, degrees=0, scale=1):
    """The mask of the points (x, y) for which `inside` holds, turned and enlarged."""
    axis = np.arange(-100 * scale, 100 * scale) + 0.3
    points = (axis + 1j * axis[:, None]) * np.exp(1j * np.radians(degrees)) / scale
    return inside(points.real, points.imag).astype(np.uint8)


def oval(x, y):
    return np.hypot(x / 45, y / 20) <= 1


def pear(x, y):
    return (np.hypot(x, y - 20) <= 42) | (np.hypot((x - 7) / 24, (y + 20) / 45) <= 1)


def plain(mask):
    return Cutout(np.full((*mask.shape, 3), 120, np.uint8), mask)


def speckled(rows=200, columns=200, seed=0):
    noise = np.random.default_rng(seed).integers(0, 256, (rows, columns, 3), np.uint8)
    return cv2.blur(noise, (3, 2))


def test_sets_have_their_published_sizes_and_distinct_names():
    sizes = {"histogram": 15, "size": 7, "colour": 9, "texture": 5, "chords": 100, "haralick": 12}
    assert {name: len(feature_names([name])) for name in sizes} == sizes
    assert len(feature_names(["haralick-mean"])) == 4
    names = feature_names(list(FEATURE_SETS))
    assert len(set(names)) == len(names)


def test_sets_are_read_as_people_type_them():
    assert parse_sets(" Size, COLOR,,size,haralick_mean") == ("size", "colour", "haralick-mean")


@pytest.mark.parametrize("text", ["size,shape", " , "])
def test_a_wrong_set_lists_the_right_ones(text):
    with pytest.raises(InputError, match="histogram, size, colour"):
        parse_sets(text)


def test_the_subject_follows_the_sets():
    assert subject_of(["size", "colour"]) == "kernels"
    assert subject_of(["size", "chords"]) == "fruit"
    assert subject_of(["chords", "haralick-mean"]) == "leaf"


@pytest.mark.filterwarnings("error")
@given(
    size=st.tuples(*[st.sampled_from([1, 2, 3, 4, 9, 300])] * 2),
    level=st.sampled_from([0, 255, None]),
    fill=st.sampled_from([0.0, 0.3, 1.0]),
)
def test_every_feature_of_any_object_is_finite(size, level, fill):
    rgb = speckled(*size) if level is None else np.full((*size, 3), level, np.uint8)
    mask = (np.random.default_rng(0).random(size) < fill).astype(np.uint8)
    mask[0, 0] = 1
    features = measure_cutouts([Cutout(rgb, mask)], list(FEATURE_SETS))[0]
    assert features.shape == (len(feature_names(list(FEATURE_SETS))),)
    assert features.dtype == np.float64 and np.isfinite(features).all()


@pytest.mark.parametrize("name", ["histogram", "colour", "texture", "leaf"])
def test_only_the_objects_own_pixels_count(name):
    mask, rgb = shape(oval, 30), speckled()
    repainted = np.where(mask[..., None], rgb, speckled(seed=1))
    assert named(Cutout(rgb, mask), name) == named(Cutout(repainted, mask), name)


def test_histogram_bins_are_equal():
    ramp = np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(1, 256, 3)
    shares = measure_cutouts([Cutout(ramp, np.ones((1, 256), np.uint8))], ["histogram"])[0]
    assert np.array_equal(shares * 256, np.bincount(np.arange(256) * 15 // 256))


def test_colour_is_in_rgb_order():
    cutout = Cutout(np.full((5, 5, 3), (100, 60, 40), np.uint8), np.ones((5, 5), np.uint8))
    expected = [100, 60, 40, 0.5, 0.3, 0.2, 40, 20, 60]
    assert measure_cutouts([cutout], ["colour"])[0] == pytest.approx(expected)


@pytest.mark.parametrize("degrees", [0, 11, 22.5, 45, 70, 90, 133])
def test_size_is_true_at_every_angle(degrees):
    size = named(plain(shape(oval, degrees)), "size")
    assert (size["length"], size["width"]) == pytest.approx((90, 40), abs=1)
    assert size["area"] == pytest.approx(np.pi * 45 * 20, rel=0.005)
    assert size["perimeter"] == pytest.approx(211.8, rel=0.01)
    assert size["fullness"] == pytest.approx(0.792, rel=0.02)


def test_a_block_of_pixels_measures_exactly():
    masks = [np.ones((30, 12), np.uint8), np.ones((1, 1), np.uint8), np.eye(9, dtype=np.uint8)]
    sizes = measure_cutouts(map(plain, masks), ["size"])[:, [3, 0, 1]]
    assert sizes == pytest.approx(np.array([(360, 30, 12), (1, 1, 1), (9, 8 * 2**0.5 + 1, 1)]))


def test_a_size_depends_neither_on_its_neighbours_nor_on_a_known_outline():
    rgb = render_tray(150, touching=0.2).rgb
    blobs = [blob for blob, _ in segment(rgb, "kernels").objects]
    together = measure_cutouts([Cutout(rgb[b.window], b.mask, b.outline) for b in blobs], ["size"])
    alone = [measure_cutouts([Cutout(rgb[b.window], b.mask)], ["size"])[0] for b in blobs]
    assert len(alone) > 128
    assert together == pytest.approx(np.array(alone), rel=1e-12)


def test_texture_equals_scikit_image_at_distance_three_in_four_directions_pooled():
    mask, rgb = shape(oval, 30), speckled()
    inner = cv2.erode(mask, np.ones((7, 7), np.uint8))
    levels = np.where(inner, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) // 8, 32)
    counts = graycomatrix(levels, [3], np.radians([0, 45, 90, 135]), levels=33, symmetric=True)
    pooled = counts[:32, :32].sum(axis=3, keepdims=True)
    properties = ("contrast", "correlation", "ASM", "homogeneity", "entropy")
    expected = np.array([graycoprops(pooled, name).item() for name in properties])
    expected[-1] /= np.log(2)
    assert measure_cutouts([Cutout(rgb, mask)], ["texture"])[0] == pytest.approx(expected)


def test_haralick_equals_scikit_image_on_the_right_and_lower_neighbours_pooled():
    cutout = Cutout(speckled(256, 256), np.ones((256, 256), np.uint8))
    properties, expected = ("contrast", "dissimilarity", "energy", "homogeneity"), []
    for channel in cv2.split(cutout.rgb[64:192, 64:192]):
        counts = graycomatrix(channel, [1], np.radians([0, 90]), symmetric=True)
        pooled = counts.sum(axis=3, keepdims=True)
        expected.append([graycoprops(pooled, name).item() for name in properties])
    assert measure_cutouts([cutout], ["haralick"])[0] == pytest.approx(np.ravel(expected))
    assert measure_cutouts([cutout], ["haralick-mean"])[0] == pytest.approx(
        np.mean(expected, axis=0)
    )


def chords(mask):
    return measure_cutouts([plain(mask)], ["chords"])[0]


def test_chords_of_a_disc():
    heights = (np.arange(50) + 0.5) / 25 - 1
    disc = shape(lambda x, y: np.hypot(x, y) < 70)
    assert chords(disc) == pytest.approx(np.tile(np.sqrt(1 - heights**2), 2), abs=0.01)


def test_chords_put_the_neck_first():
    rows = chords(shape(pear, 200))[:50]
    assert rows.max() == 1 and rows[12] < 0.7 * rows[37]


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (37, 1), (90, 3), (180, 1), (290, 2)])
def test_chords_ignore_angle_mirroring_and_scale(degrees, scale):
    upright, turned = chords(shape(pear)), shape(pear, degrees, scale)
    assert chords(turned) == pytest.approx(upright, abs=0.025)
    assert chords(turned[:, ::-1].copy()) == pytest.approx(upright, abs=0.025)
    assert chords(shape(oval)) != pytest.approx(upright, abs=0.1)


def test_chords_ignore_holes_and_the_stem():
    def picked(x, y):
        stem = (np.abs(x - 7) < 2.5) & (y > -95) & (y < 0)
        return (pear(x, y) | stem) & (np.hypot(x, y - 20) > 15)

    assert chords(shape(picked)) == pytest.approx(chords(shape(pear)), abs=0.025)
