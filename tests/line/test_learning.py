"""What training learns for the line, and how the line then stands a changing machine."""

import json
from dataclasses import replace
from itertools import cycle, islice

import cv2
import numpy as np
import pytest
from PIL import Image

from grainsort.errors import InputError
from grainsort.program import Flag
from grainsort.runtime import Model
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.spec.line.registers import Fault
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import measure_picture
from grainsort.vision.pictures import Picture, read_picture
from grainsort.vision.stream.learning.product import learn_product
from grainsort.vision.synthetic import Sprite, lay_belt
from grainsort.vision.synthetic.belt import joined
from grainsort.vision.synthetic.sprite import tumbled
from line.lines import run_strip

BLUE, BLACK, WHITE = (25, 60, 230), (8, 8, 8), (235, 235, 230)
COLOURS = {"pale": (200, 185, 140), "dark": (120, 85, 60)}


def seeds(label, count, seed=0, size=1.0):
    """Synthetic oval seeds of about 300 pixels, at any angle."""
    rng, sprites = np.random.default_rng(seed), []
    for _ in range(min(count, 60)):
        rgba = np.zeros((60, 120, 4), np.uint8)
        colour = np.multiply(COLOURS[label], rng.normal(1, 0.03)).tolist()
        axes = round(rng.normal(52, 2)), round(rng.normal(26, 1))
        cv2.ellipse(rgba, (60, 30), axes, 0, 0, 360, (*colour, 255), cv2.FILLED)
        sprites.append(Sprite(label, label, rgba).scaled(size / 3.8, size / 3.8))
    return list(tumbled(islice(cycle(sprites), count), rng))


def belt(sprites, colour, width=256, coverage=0.3, gap=0):
    return joined(lay_belt(sprites, width, coverage=coverage, colour=colour, gap=gap)).rgb


def scans(folder, colour, squeeze=1.0):
    for label in COLOURS:
        (folder / label).mkdir()
        for k in range(2):
            rgb = belt(seeds(label, 30, k), colour, coverage=0.1, gap=6)
            rgb = cv2.resize(rgb, None, fx=1, fy=1 / squeeze, interpolation=cv2.INTER_AREA)
            Image.fromarray(rgb).save(folder / label / f"{k}.png")
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory, cli):
    folder = scans(tmp_path_factory.mktemp("blue"), BLUE)
    cli("train", folder, "-o", folder / "model.json", "--recipe", "line", "--hidden", 0)
    return folder / "model.json"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sort(trained, rgb, **options):
    settings = settings_for(Model.load(trained), rgb.shape[1], LineOptions(**options))
    line = TwinLine(settings)
    line.set_armed(True)
    records = run_strip(line, rgb, 500)
    return records, records.outcomes(settings.model.classes).tolist(), line.state()


def mixed(count, dark_every=2):
    pale, dark = seeds("pale", count, 7), seeds("dark", count, 8)
    return [(pale if k % dark_every else dark)[k] for k in range(count)]


def test_pale_and_dark_seeds_that_touch_on_blue_are_judged_singly(trained):
    _, outcomes, _ = sort(trained, belt(mixed(400), BLUE))
    assert min(outcomes.count("pale"), outcomes.count("dark")) >= 194 and len(outcomes) <= 404


@pytest.mark.parametrize("colour", [BLUE, BLACK, WHITE], ids=["blue", "black", "white"])
def test_a_black_spot_stays_part_of_its_kernel(tmp_path, colour):
    labels = dict.fromkeys(scans(tmp_path, colour).glob("*/*.png"), "seed")
    imaging = learn_product(Imaging(("histogram",)), labels, None).imaging
    assert imaging.detection.colours.has_light_backing == (colour == WHITE) or colour == BLUE
    plain = seeds("pale", 20, 3)
    spotted = [s.spotted(s.mask.shape[1] // 2, len(s.mask) // 2, 2, 0) for s in plain]
    on_line = replace(imaging, feature_sets=("stream",))
    without, found = (
        measure_picture(Picture(belt(each, colour, gap=6)), on_line).features[:, 3]
        for each in (plain, spotted)
    )
    assert len(found) == 20 and np.sum(found > 1.15 * without) >= 19  # the grey variance


def test_a_fading_lamp_is_made_up_for(trained):
    rgb = belt(mixed(4000, 10), BLUE, width=512)
    steady = sort(trained, rgb)[1].count("pale")
    rgb = (rgb * np.linspace(1, 0.88, len(rgb))[:, None, None]).astype(np.uint8)
    _, outcomes, state = sort(trained, rgb, reject=("dark",))
    assert outcomes.count("pale") > 0.99 * steady > 0.95 * 3600 and state.healthy
    assert state.gain == pytest.approx(1 / 0.88, abs=0.05)


def test_a_darker_feed_is_not_taken_for_a_dimmer_lamp(trained):
    sprites = mixed(600, 20) + seeds("dark", 2400, 9)
    _, outcomes, state = sort(trained, belt(sprites, BLUE, width=512))
    assert outcomes.count("dark") > 0.97 * 2430 and state.gain == pytest.approx(1, abs=0.03)


def test_a_run_that_ejects_most_of_its_feed_is_unhealthy_and_says_why(cli, trained):
    Image.fromarray(belt(seeds("pale", 600, size=0.75), BLUE)).save("small.png")
    _, _, state = sort(trained, read_picture("small.png").rgb)
    assert state.faults == Fault.REJECT_RATE and not state.healthy
    result = json.loads(cli("sort", trained, "--source", "small.png", "--json").stdout)
    assert result["faults"] == ["reject_rate"]
    assert any("'unknown'" in text and "below training's" in text for text in result["warnings"])


def test_unlit_sides_and_dark_end_lines_are_left_out(cli, trained):
    rgb = np.pad(belt(mixed(100), BLUE, 300, 0.1), ((0, 0), (60, 60), (0, 0)), "edge")
    lamp = np.minimum(np.arange(420), np.arange(420)[::-1]).clip(10, 50) / 40 - 0.25
    rgb = np.pad(rgb * lamp[:, None], ((3, 2), (0, 0), (0, 0)))
    Image.fromarray(rgb.astype(np.uint8)).save("strip.png")
    result = json.loads(cli("sort", trained, "--source", "strip.png", "--json").stdout)
    assert result["counts"]["clump"] == result["border"] == 0 and result["total"] == 100


def test_another_backing_is_named(cli, trained):
    Image.fromarray(belt(mixed(100), WHITE)).save("white.png")
    assert "backing" in cli("sort", trained, "--source", "white.png", fails=True).stderr
    assert "backing" in cli("classify", trained, "white.png", fails=True).stderr


def test_the_twin_reports_a_blocked_window(trained):
    rgb = np.full((1100, 40, 3), BLUE, np.uint8)
    rgb[5:, 10:30] = COLOURS["pale"]
    records, _, state = sort(trained, rgb)
    assert state.faults == Fault.BLOCKED and records.has(Flag.CLUMP).all()


def test_pixels_need_not_be_square(cli, trained, tmp_path):
    square = belt(mixed(200), BLUE, gap=3)
    squeezed = cv2.resize(square, None, fx=1, fy=1 / 1.5, interpolation=cv2.INTER_AREA)
    assert sort(trained, squeezed)[1].count("unknown") > 100
    assert sort(trained, squeezed, aspect=1.5)[1].count("unknown") < 20
    labels = dict.fromkeys(scans(tmp_path, BLUE, 2.5).glob("*/*.png"), "seed")
    imaging = learn_product(Imaging(("stream",), aspect=2.5), labels, None).imaging
    length, width = measure_picture(read_picture(next(iter(labels))), imaging).features.T[1:3]
    assert np.median(length) == pytest.approx(104 / 3.8, rel=0.1) and length.std() < 2
    assert np.median(width) == pytest.approx(52 / 3.8, rel=0.2) and width.std() < 1.2


def test_small_and_large_seeds_of_one_class_are_all_kernels(tmp_path):
    paths = {tmp_path / "small.png": (1, 150), tmp_path / "large.png": (2, 12)}
    for path, (size, count) in paths.items():
        Image.fromarray(belt(seeds("pale", count, size=size), BLACK, gap=4)).save(path)
    imaging = learn_product(Imaging(("histogram",)), dict.fromkeys(paths, "seed"), None).imaging
    large = read_picture(tmp_path / "large.png")
    found = measure_picture(large, replace(imaging, feature_sets=("stream",)))
    assert found.statuses.tolist() == ["kernel"] * 12


def test_kernels_too_large_for_the_fabric_are_named_or_made_smaller(tmp_path):
    rgb = np.zeros((900, 900, 3), np.uint8)
    cv2.ellipse(rgb, (450, 450), (300, 150), 30, 0, 360, COLOURS["pale"], cv2.FILLED)
    Image.fromarray(rgb).save(path := tmp_path / "huge.png")
    with pytest.raises(InputError, match=r"huge\.png.*--shrink"):
        learn_product(Imaging(("stream",)), {path: "seed"}, None)
    imaging = learn_product(Imaging(("stream",), shrink=0), {path: "seed"}, None).imaging
    assert 700 < measure_picture(read_picture(path), imaging).features[0, 0] < 1200
