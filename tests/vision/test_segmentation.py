from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainsort.data.picture_files import find_pictures
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import measure_picture
from grainsort.vision.pictures import Picture, read_picture
from grainsort.vision.synthetic import render_tray
from vision.trays import WHEAT, blank, draw, measure, noisy, spread

BACKINGS = {
    "black": (0, 0, 0),
    "dark grey": (45, 45, 45),
    "white": (235, 235, 240),
    "green": (10, 180, 40),
    "blue": (30, 70, 170),
}
LIGHT = np.linspace(0.5, 1, 800)[:, None]


def counts(rgb):
    return Counter(measure(rgb).statuses)


@pytest.mark.parametrize("backing", BACKINGS)
def test_kernels_are_found_under_uneven_light(backing):
    found = measure(noisy(spread(blank(BACKINGS[backing])) * LIGHT, 3))
    assert list(found.statuses) == ["kernel"] * 12
    assert found.x == pytest.approx([90, 200, 310, 420] * 3, abs=1)
    assert found.y == pytest.approx(np.repeat([80, 190, 300], 4), abs=1)
    assert found.length == pytest.approx(57, abs=2.5)
    assert found.width == pytest.approx(29, abs=2.5)


@pytest.mark.parametrize("backing", BACKINGS)
@pytest.mark.parametrize("sigma", [0, 4, 15])
def test_a_bare_tray_has_no_kernels(backing, sigma):
    assert not counts(noisy(blank(BACKINGS[backing]) * LIGHT, sigma))


def test_dust_a_rim_and_a_pool_of_light_are_not_kernels():
    y, x = np.mgrid[:600, :800]
    rgb = (blank() + 70 * np.exp(-((x - 600) ** 2 + (y - 400) ** 2) / 2e4)[..., None]).astype("u1")
    rgb[:, :9] = rgb[-7:] = 150
    for index in range(15):
        cv2.circle(rgb, (30 + 45 * index, 20), 1 + index % 3, (220, 220, 220), -1)
    assert not counts(rgb)
    assert counts(spread(rgb)) == {"kernel": 12}


@pytest.mark.parametrize("backing", ["white", "green"])
def test_shadows_are_not_part_of_kernels(backing):
    shade = np.roll(spread(blank(), [(255, 255, 255)]), (10, 12), (0, 1)) / 255
    shade[250:, :260] = 1  # a hand's
    shaded = blank(BACKINGS[backing]) * (1 - 0.4 * cv2.GaussianBlur(shade, (0, 0), 4))
    found = measure(spread(shaded.astype(np.uint8)))
    assert found.area == pytest.approx(measure(spread(blank())).area, rel=0.08)


@pytest.mark.parametrize(
    ("sheet", "table"),
    [((235,) * 3, (90, 60, 35)), ((0,) * 3, (250,) * 3), ((70, 160, 80), (90, 60, 35))],
)
def test_the_table_round_a_sheet_is_left_out(sheet, table):
    rgb = blank(table, 760, 1000)
    rgb[80:680, 100:900] = spread(blank(sheet))
    assert counts(noisy(rgb, 2)) == {"kernel": 12}


def test_a_kernel_cut_by_the_border_is_listed_as_such():
    assert counts(draw(spread(blank()), 795, 450)) == {"kernel": 12, "border": 1}


@pytest.mark.parametrize("neighbour", [(54, 0, 0), (6, 26, 0), (0, 40, 90), (38, 22, 40)])
def test_touching_kernels_are_split(neighbour):
    x, y, angle = neighbour
    pair = draw(draw(blank(), 600, 450), 600 + x, 450 + y, angle=angle)
    assert cv2.connectedComponents((pair[..., 0] > 100).astype(np.uint8))[0] == 2
    assert counts(pair) == {"kernel": 2}
    assert counts(spread(pair)) == {"kernel": 14}


def test_a_packed_layer_is_split():
    rgb = blank(rows=520, columns=600)
    for row, column in np.ndindex(10, 10):
        draw(rgb, 50 + 52 * column + 26 * (row % 2), 55 + 45 * row, 52, 52)
    assert counts(rgb) == {"kernel": 100}


def test_long_large_and_small_kernels_stay_whole():
    rgb = draw(draw(spread(blank()), 620, 150, 170, 26, 60), 650, 430, 150, 100)
    for index in range(6):
        draw(rgb, 60 + 70 * index, 500, 18, 14)
    assert counts(rgb) == {"kernel": 20}


def test_a_crease_does_not_split_a_kernel():
    rgb = spread(blank())
    rgb[79:82, 55:125] = 0
    assert counts(rgb) == {"kernel": 12}


def test_a_heap_is_a_clump():
    rgb, rng = blank(), np.random.default_rng(1)
    for x, y, angle in rng.uniform((580, 380, 0), (680, 480, 180), (70, 3)):
        draw(rgb, x, y, angle=angle)
    assert counts(rgb) == {"clump": 1}
    assert counts(spread(rgb)) == {"kernel": 12, "clump": 1}


@pytest.mark.parametrize("backing", [(0, 0, 0), (255, 255, 255)])
def test_one_object_may_fill_its_frame(backing):
    found = measure(draw(blank(backing, 60, 100), 49.5, 29.5, 104, 64))
    assert list(found.statuses) == ["kernel"]
    assert found.area == pytest.approx(np.pi * 52 * 32, rel=0.05)


@pytest.mark.parametrize("colour", [(50, 40, 35), WHEAT, (250, 250, 250)])
def test_a_kernel_measures_the_same_alone_and_among_others(colour):
    alone = measure(draw(blank(rows=150, columns=150), 75, 75, angle=30, colour=colour))
    tray = spread(blank(), [(255, 255, 255), (45, 45, 45)])
    among = measure(draw(tray, 600, 500, angle=30, colour=colour))
    assert len(among) == 13
    assert among.features[-1] == pytest.approx(alone.features[0], rel=0.01, abs=0.005)


@pytest.mark.parametrize("dpi", [150, 450, 600])
def test_features_are_taken_at_the_models_scale(dpi):
    fine = spread(blank(rows=1600, columns=2200), zoom=4)

    def scan(dpi):
        rgb = cv2.resize(fine, None, fx=dpi / 1200, fy=dpi / 1200, interpolation=cv2.INTER_AREA)
        return measure_picture(Picture(rgb, dpi), Imaging(("size", "colour"), dpi=300))

    trained, other = scan(300), scan(dpi)
    assert other.features.mean(axis=0) == pytest.approx(trained.features.mean(axis=0), rel=0.05)
    assert other.length == pytest.approx(trained.length * dpi / 300, rel=0.06)


def test_a_synthetic_tray_with_touching_kernels_is_counted():
    assert counts(render_tray(60, seed=1, touching=0.5).rgb) == {"kernel": 60}


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 12), st.integers(0, 99))
def test_any_picture_gives_finite_features(rows, columns, grain, seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (grain, grain, 3), dtype=np.uint8)
    rgb = coarse[np.arange(rows) * grain // rows][:, np.arange(columns) * grain // columns]
    for subject in ("kernels", "fruit", "leaf"):
        found = measure(rgb, subject=subject)
        assert found.features.shape == (len(found), 31)
        assert np.isfinite(found.features).all()


@pytest.mark.parametrize(
    ("name", "true"),
    [
        ("sorghum-scans/1101.jpg", 378),
        ("sorghum-scans/1102.jpg", 194),
        ("sorghum-scans/1103.jpg", 73),
        ("sorghum-scans/1107.jpg", 93),
        ("sorghum-scans/1109.jpg", 121),
        ("wheat-scenes/white-paper.jpg", 250),
    ],
)
def test_real_scans_are_counted(data, name, true):
    found = counts(read_picture(data / name).rgb)
    assert found["kernel"] + found["border"] == pytest.approx(true, rel=0.02)


@pytest.mark.parametrize("name", ["rice-varieties", "wheat-xray", "pear-shapes", "wheat-quality"])
def test_real_single_objects_give_one_kernel(data, name):
    paths = find_pictures(data / name)
    for path in paths[:: len(paths) // 50]:
        assert counts(read_picture(path).rgb) == {"kernel": 1}, path
