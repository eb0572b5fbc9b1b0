"""Photos as people take them: synthetic scenes of each kind, then the public field cases."""

import csv
import io
import json
from collections import Counter

import cv2
import numpy as np
import pytest

from grainsort.data.picture_files import find_pictures
from grainsort.vision import problems
from grainsort.vision.pictures import read_picture
from vision.trays import WHEAT, blank, draw, measure, noisy, save, spread

PAPER = (232, 230, 226)
KERNEL_AREA = np.pi * 28.5 * 14.5


def counts(rgb):
    return Counter(measure(rgb, feature_sets=("size",)).statuses)


def pattern(across, down, seed=0):
    noise = np.random.default_rng(seed).normal(0, 1, (600, 800))
    smooth = cv2.GaussianBlur(noise, (0, 0), sigmaX=across, sigmaY=down)
    return (smooth / smooth.std())[..., None]


def backing_of(colour, relief):
    return (np.array(colour) * (1 + relief)).clip(0, 255).astype(np.uint8)


def domed(rgb, x, y, length=56, width=28, angle=0):
    """A kernel that is darker at its rim, so that a seam shows where two meet."""
    for inset, light in ((0, 0.7), (3, 0.85), (6, 1)):
        draw(rgb, x, y, length - inset, width - inset, angle, [light * c for c in WHEAT])
    return rgb


def with_bar(rgb, length=400, ink=(240, 240, 240)):
    corners = cv2.boxPoints(((400, 500), (length - 1, 30), 6))
    return cv2.fillPoly(rgb, [np.rint(corners).astype(np.int32)], ink)


@pytest.mark.parametrize("colour", [(225, 205, 160), (45, 30, 25)])
@pytest.mark.parametrize("length", [140, 330])
def test_one_marked_bean_is_one_whole_kernel(colour, length):
    rgb = draw(blank(PAPER, 400, 400), 200, 200, length, 0.7 * length, colour=colour)
    cv2.line(rgb, (200 - length // 2 + 4, 200), (200 + length // 2 - 4, 200), (90, 40, 0), 7)
    for x, y in np.random.default_rng(0).uniform(-0.2, 0.2, (8, 2)) * length + 200:
        draw(rgb, x, y, 14, 9, colour=(170, 130, 80))
    found = measure(noisy(rgb, 2))
    assert list(found.statuses) == ["kernel"]
    assert found.area[0] == pytest.approx(np.pi * 0.7 * length**2 / 4, rel=0.04)


def test_one_bean_with_a_ragged_break_is_a_kernel():
    rgb = draw(blank(PAPER, 400, 400), 200, 200, 180, 130, colour=(90, 50, 30))
    teeth = [(300, 120), *((235 + 22 * (i % 2), 130 + 14 * i) for i in range(11)), (300, 280)]
    assert counts(cv2.fillPoly(rgb, [np.array(teeth)], PAPER)) == {"kernel": 1}


@pytest.mark.parametrize(
    ("colour", "grain", "kernel"),
    [
        ((115, 115, 120), [(0.8, 0.8, 0.16), (25, 5, 0.08)], (235, 235, 225)),
        ((215, 178, 125), [(40, 1.5, 0.07), (90, 7, 0.06)], (190, 195, 205)),
        ((95, 58, 35), [(40, 1.2, 0.14), (90, 7, 0.12)], WHEAT),
        ((238, 235, 222), [(0.5, 0.5, 0.008)], (224, 221, 208)),
    ],
    ids=["cloth", "pine", "walnut", "pale paper"],
)
def test_kernels_are_found_on_everyday_backings(colour, grain, kernel):
    relief = sum(depth * pattern(across, down) for across, down, depth in grain)
    found = measure(spread(backing_of(colour, relief), [kernel]))
    assert list(found.statuses) == ["kernel"] * 12
    assert found.area == pytest.approx(KERNEL_AREA, rel=0.12)


def test_a_black_kernel_among_white_ones_on_cloth_is_kept():
    cloth = backing_of((125, 125, 130), 0.16 * pattern(0.8, 0.8))
    rgb = draw(spread(cloth, [(240, 240, 230)]), 650, 450, colour=(15, 15, 15))
    assert counts(rgb) == {"kernel": 13}


def test_kernels_six_pixels_wide_are_found():
    rgb = blank((25, 22, 40), 240, 380)
    for index in range(24):
        draw(rgb, 60 + index % 6 * 45, 45 + index // 6 * 45, 19, 5, 37 * index)
    assert counts(rgb) == {"kernel": 24}


@pytest.mark.parametrize(("centre", "radius"), [((500, 500), 450), ((330, 760), 320)])
def test_a_lit_disc_in_a_dark_frame_is_the_backing(centre, radius):
    rgb = cv2.circle(blank((8, 8, 8), 1000, 1000), centre, radius, PAPER, -1)
    for step in (-1, 0, 1):
        draw(rgb, centre[0] + 120 * step, centre[1] + 60 * step, colour=(130, 70, 40))
    assert counts(noisy(rgb, 2)) == {"kernel": 3}


@pytest.mark.parametrize("width", [6, 14])
def test_a_dark_band_does_not_part_a_kernel(width):
    rgb = spread(blank((12, 12, 12)))
    for x in (520, 620, 720):
        band = draw(rgb, x, 450)[:, x - width // 2 : x + width // 2]
        band[band[..., 0] > 100] = (65, 45, 25)
    found = measure(rgb)
    assert list(found.statuses) == ["kernel"] * 15
    assert found.area == pytest.approx(KERNEL_AREA, rel=0.08)


def test_kernels_pressed_together_are_parted_at_their_seams():
    rgb = blank()
    for index in range(4):
        domed(rgb, 80 + 90 * index, 80, 44, 44)
    for row, column in np.ndindex(2, 6):
        domed(rgb, 200 + 38 * column + 19 * row, 300 + 33 * row, 44, 44)
    assert counts(rgb) == {"kernel": 16}


def test_one_kernel_across_another_is_not_one_kernel():
    rgb = draw(draw(spread(blank()), 650, 450), 655, 452, angle=70)
    assert counts(rgb) in ({"kernel": 14}, {"kernel": 12, "clump": 1})


def test_the_kernels_that_show_on_a_pile_are_not_its_count():
    rgb, rng = spread(blank()), np.random.default_rng(2)
    for x, y, angle in rng.uniform((570, 370, 0), (710, 510, 180), (110, 3)):
        domed(rgb, x, y, angle=angle)
    found = measure(rgb)
    in_pile = found.x > 520
    assert found.area[found.statuses == "clump"].sum() > 0.85 * found.area[in_pile].sum()


def full_layer():
    rgb, rng = blank(rows=400, columns=500), np.random.default_rng(0)
    for x, y, angle in rng.uniform((0, 0, 0), (500, 400, 180), (900, 3)):
        domed(rgb, x, y, angle=angle)
    return rgb


def white_on_white():
    """Half of the kernels show only by their shadows."""
    shade = np.roll(spread(blank(), [(255, 255, 255)]), (3, 3), (0, 1)) / 255
    paper = (blank(PAPER) * (1 - 0.12 * cv2.GaussianBlur(shade, (0, 0), 1.5))).astype(np.uint8)
    return noisy(spread(paper, [PAPER, (205, 203, 199)]), 1)


def specks():
    rgb = blank()
    for index in range(12):
        cv2.circle(rgb, (100 + 50 * index, 300), 1 + index % 3, WHEAT, -1)
    return rgb


@pytest.mark.parametrize(
    ("scene", "problem"),
    [
        (full_layer, problems.PATTERNED),
        (
            lambda: spread(
                backing_of((150, 130, 100), 0.4 * np.dstack([pattern(5, 5, s) for s in range(3)]))
            ),
            problems.PATTERNED,
        ),
        (white_on_white, problems.TOO_ALIKE),
        (lambda: noisy(blank(PAPER), 2), problems.BARE),
        (blank, problems.TOO_DARK),
        (specks, problems.ONLY_SPECKS),
        (lambda: draw(blank(), 805, 300, 40, 200), problems.ONLY_EDGES),
        (lambda: with_bar(blank()), problems.ONLY_OTHERS),
        (lambda: blank(rows=3), problems.TINY_PICTURE),
    ],
)
def test_a_picture_without_a_count_names_its_reason(scene, problem):
    found = measure(scene())
    assert found.problem == problem
    assert set(found.statuses) <= {"other"}


def test_a_refusal_is_an_error_unless_other_pictures_are_counted(cli, tmp_path):
    layer, tray = save(full_layer(), tmp_path / "a.png"), save(spread(blank()), tmp_path / "b.png")
    assert "cannot be told" in cli("measure", layer, "-o", tmp_path / "a.csv", fails=True).stderr
    assert not (tmp_path / "a.csv").exists()
    assert f"no count is given for {layer}: the kernels" in cli("measure", layer, tray).stderr
    assert "almost black" in cli("measure", save(blank(), tmp_path / "c.png")).stderr


@pytest.mark.parametrize(("backing", "ink"), [((10, 10, 10), PAPER), (PAPER, (14, 14, 14))])
def test_bars_their_lettering_and_cards_are_not_kernels(backing, ink):
    rgb = with_bar(spread(blank(backing)), ink=ink)
    cv2.putText(rgb, "10 mm", (330, 460), cv2.FONT_HERSHEY_SIMPLEX, 1.5, ink, 3)
    rgb[60:300, 560:740] = 14
    for row, column in np.ndindex(4, 3):
        top, left = 70 + 57 * row, 570 + 57 * column
        rgb[top : top + 46, left : left + 46] = (90 + 50 * row, 220 - 60 * column, 120)
    assert counts(rgb) == {"kernel": 12, "other": 2}


def test_the_longest_bar_gives_each_picture_its_scale(cli, tmp_path):
    near = cv2.rectangle(with_bar(spread(blank())), (550, 50), (750, 70), PAPER, -1)
    far = cv2.resize(near, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
    paths = save(near, tmp_path / "a.png", dpi=(600, 600)), save(far, tmp_path / "b.png")
    rows = list(csv.DictReader(io.StringIO(cli("measure", *paths, "--ruler", 40).stdout)))
    lengths = [float(row["length_mm"]) for row in rows if row["status"] == "kernel"]
    assert lengths == pytest.approx([5.7] * 24, rel=0.04)


@pytest.mark.parametrize(
    ("scene", "options", "words"),
    [
        (lambda rgb: rgb, ("--ruler", 40), "no whole bar"),
        (lambda rgb: with_bar(rgb, 900), ("--ruler", 40), "no whole bar"),
        (with_bar, ("--ruler", 0), "not a length"),
        (with_bar, ("--ruler", 0.04), "not a usable scale"),
        (with_bar, ("--ruler", 40, "--dpi", 300), "leave out one"),
    ],
)
def test_a_ruler_that_gives_no_scale_is_refused(cli, tmp_path, scene, options, words):
    path = save(scene(spread(blank())), tmp_path / "a.png")
    assert words in cli("measure", path, *options, fails=True).stderr


def test_classify_takes_the_scale_from_a_bar_and_does_not_count_it(cli, tmp_path):
    for name, zoom in (("small", 1), ("large", 1.4)):
        for seed in range(3):
            rgb = noisy(spread(blank(), zoom=zoom + 0.03 * seed), 2)
            save(rgb, tmp_path / "set" / name / f"{seed}.png")
    model = tmp_path / "model.json"
    cli("train", tmp_path / "set", "--dpi", 254, "--features", "size", "-o", model)
    near = cv2.resize(with_bar(spread(blank(), zoom=1.03)), None, fx=1.4, fy=1.4)
    photo = save(near, tmp_path / "near.png")
    rows = csv.DictReader(io.StringIO(cli("classify", model, photo, "--ruler", 40).stdout))
    assert [row["best"] for row in rows] == ["small"] * 12
    assert json.loads(cli("classify", model, photo, "--ruler", 40, "--json").stdout)["total"] == 12


@pytest.mark.parametrize(
    ("name", "true", "others", "error"),
    [
        ("small-kernels/rice.png", 30, 0, 0),
        ("textured-backing/demo3.jpg", 46, 0, 0),
        ("rulers/beans_img.jpg", 10, 1, 0),
        ("eyepiece/Example1.jpg", 9, 0, 0),
        ("maize-heaps/a10_90_3.jpg", 90, 0, 0.05),
        ("maize-heaps/a7_60_4.jpg", 60, 0, 0.05),
        ("made/colour-12-bit.tif", 20, 0, 0),
        ("made/grey-10-bit.tif", 20, 0, 0),
        ("made/dark-bands.png", 20, 0, 0),
        ("made/faint-on-off-white.png", 20, 0, 0),
    ],
)
def test_field_cases_are_counted(data, name, true, others, error):
    found = counts(read_picture(data / "field-cases" / name).rgb)
    assert (found["kernel"], found["other"]) == (pytest.approx(true, rel=error), others)


def test_the_bars_in_a_real_scan_are_left_out_and_give_its_scale(cli, data):
    path = data / "field-cases/rulers/Test1_100mm_ruler.jpg"
    rows = list(csv.DictReader(io.StringIO(cli("measure", path, "--ruler", 100).stdout)))
    assert Counter(row["status"] for row in rows) == {"kernel": 100, "other": 2}
    areas = [float(row["area_mm2"]) for row in rows if row["status"] == "kernel"]
    assert np.mean(areas) == pytest.approx(19, rel=0.05)


@pytest.mark.parametrize("name", ["img1.jpg", "img2.jpg"])
def test_real_grain_on_paper_of_its_own_colour_is_refused(data, name):
    found = measure(read_picture(data / "field-cases/low-contrast" / name).rgb)
    assert (len(found), found.problem) == (0, problems.TOO_ALIKE)


@pytest.mark.parametrize(("name", "step"), [("field-cases/one-bean", 1), ("coffee-usk/val", 25)])
def test_real_beans_are_one_whole_kernel_each(data, name, step):
    for path in find_pictures(data / name)[::step]:
        found = measure(read_picture(path).rgb, feature_sets=("size",))
        assert list(found.statuses) == ["kernel"], path
        assert found.area[0] > 0.6 * np.pi / 4 * found.length[0] * found.width[0], path
