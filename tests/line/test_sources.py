from itertools import islice

import cv2
import numpy as np
import pytest
from PIL import Image

from grainsort.errors import InputError
from grainsort.runtime.line import Job
from grainsort.runtime.line.frames import StripZoom, strip_of
from grainsort.runtime.line.sources import frames_of, open_source
from grainsort.runtime.line.timing import flight_ms
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.measuring import find_objects
from grainsort.vision.stream.pixels import zoomed
from grainsort.vision.synthetic import render_belt
from line.lines import line_model


@pytest.fixture(scope="module")
def strip():
    return np.vstack([chunk.rgb for chunk in render_belt(30, width=192, coverage=0.08, gap=2)])


def frames_at(strip, tops, downwards=False):
    return [strip[top : top + 160][:: -1 if downwards else 1] for top in tops]


@pytest.mark.parametrize("downwards", [False, True])
def test_frames_of_a_belt_that_changes_speed_stops_and_slips_give_each_row_once(strip, downwards):
    tops = np.cumsum([0, 0, 30, 31, 50, 0, 0, -6, 4, 25, 90, 13, 13])
    joined = np.vstack(list(strip_of(frames_at(strip, tops, downwards), None, "camera")))
    assert np.array_equal(joined, strip[: tops[-1] + 160])


def joined(frames, advance=None, **options):
    return np.vstack(list(strip_of(frames, advance, "belt", **options)))


def statuses(rgb, threshold=70, light_backing=False):
    colours = ColourTable.of_threshold(threshold, light_backing)
    return [found.status for found in find_objects(rgb, Detection(colours))]


def sparse_belt(gap, backing=0):
    """Ten kernels that look alike, `gap` rows apart."""
    rgb = np.full((400 + 10 * gap, 192, 3), backing, np.uint8)
    for k in range(10):
        cv2.ellipse(rgb, (60 + k % 2 * 70, 200 + k * gap), (9, 20), 10, 0, 360, (200, 170, 120), -1)
    return rgb


def filmed(rgb, tops, seed=0):
    noise = np.random.default_rng(seed).normal(0, 3, (7, 160, *rgb.shape[1:]))
    for k, top in enumerate(tops):
        rows = cv2.warpAffine(rgb, np.array([[1, 0, 0], [0, 1, -top]], float), (rgb.shape[1], 160))
        yield (rows + noise[k % 7]).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("downwards", [False, True])
@pytest.mark.parametrize("jiggle", [1, 12])
def test_a_jiggle_before_the_belt_starts_does_not_set_its_direction(strip, downwards, jiggle):
    tops = [12, 12 - jiggle, 12, 13, *range(30, 400, 37)]
    assert np.array_equal(joined(frames_at(strip, tops, downwards)), strip[12 : tops[-1] + 160])


@pytest.mark.parametrize("gap", [70, 150, 400])
@pytest.mark.parametrize("speed", [7.4, 37, 100])
def test_gaps_on_a_plain_black_belt_lose_no_kernel(gap, speed):
    belt = sparse_belt(gap)
    frames = filmed(belt, np.arange(0, len(belt) - 160, speed))
    assert statuses(joined(frames)) == ["kernel"] * 10


def test_a_belt_slower_than_a_row_a_frame_still_advances(strip):
    assert abs(len(joined(filmed(strip, np.arange(0, 100, 0.4)))) - 260) <= 3


def test_what_is_fixed_in_the_picture_does_not_hold_the_belt_back():
    belt = sparse_belt(250)
    frames = list(filmed(belt, range(0, len(belt) - 160, 23)))
    for frame in frames:
        frame[70:90] = np.maximum(frame[70:90], 60)
    assert statuses(joined(frames)) == ["kernel"] * 10


@pytest.mark.parametrize("advance", [160, -160])
def test_line_scan_blocks_are_read_from_the_top(strip, advance):
    assert np.array_equal(joined(frames_at(strip, [0, 160, 320]), advance), strip[:480])


def test_blocks_with_no_advance_and_an_advance_of_the_wrong_sign_are_refused(strip):
    with pytest.raises(InputError, match="--advance 160 for a line-scan"):
        joined(frames_at(strip, range(0, len(strip) - 160, 160)))
    with pytest.raises(InputError, match="give --advance -40"):
        joined(frames_at(strip, [0, 40, 80]), 40)
    assert np.array_equal(joined(frames_at(strip, [0, 40, 80], True), 40), strip[:240])


@pytest.mark.parametrize("rightwards", [False, True])
def test_a_belt_that_runs_sideways_is_turned_unless_its_columns_matter(strip, rightwards):
    frames = [cv2.transpose(f) for f in frames_at(strip, [0, 5, 40, 80], rightwards)]
    assert np.array_equal(joined(frames), strip[:240])
    with pytest.raises(InputError, match="sideways"):
        joined(frames, may_turn=False)


def test_a_belt_that_runs_askew_or_turns_back_is_refused(strip):
    askew = [np.roll(strip[top : top + 160], top, axis=1) for top in range(0, 300, 15)]
    with pytest.raises(InputError, match="straighten"):
        joined(askew)
    with pytest.raises(InputError, match="turns back"):
        joined(frames_at(strip, [200, 230, *range(220, 0, -20)]))


@pytest.mark.parametrize("zoom", [1 / 3, 0.4, 2])
def test_a_strip_is_scaled_alike_however_it_is_cut(strip, zoom):
    parts = np.vstack(list(map(StripZoom(zoom), np.split(strip[:300], [1, 2, 50, 51, 163]))))
    assert parts.shape == (whole := zoomed(strip[:300], zoom)).shape
    assert np.abs(parts.astype(int) - whole).mean() < (1e-9 if zoom == 1 / 3 else 2)


def test_the_field_video_of_a_sideways_belt_has_eight_objects(data):
    frames = frames_of(str(data / "field-cases/video-sideways/conveyor.mp4"))
    assert statuses(joined(islice(frames, 0, None, 3)), 128, True) == ["kernel"] * 8


def test_the_field_video_of_rice_is_refused_for_its_shadows_and_counted_between_them(data):
    video = str(data / "field-cases/video-rice/conveyor.mp4")
    with pytest.raises(InputError, match="shadow"):
        joined(frames_of(video))
    lit = joined(islice(frames_of(video), 130, 310))
    assert statuses(lit[..., [1, 1, 1]], 190, True).count("kernel") == 10


def test_no_kernel_of_a_compressed_video_counts_twice(strip, tmp_path):
    padded = np.pad(strip, ((200, 200), (0, 0), (0, 0)), constant_values=17)
    writer = cv2.VideoWriter(
        str(tmp_path / "belt.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (192, 160)
    )
    for frame in frames_at(padded, range(0, len(padded) - 160, 37), downwards=True):
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    rgb = np.vstack([chunk.rgb for chunk in open_source(str(tmp_path / "belt.avi")).chunks])
    assert [
        found.status for found in find_objects(rgb, Detection(ColourTable.of_threshold(70)))
    ] == ["kernel"] * 30


def test_a_picture_is_turned_if_only_that_fits_and_refused_if_nothing_does(tmp_path):
    Image.new("RGB", (4100, 50)).save(tmp_path / "wide.png")
    Image.new("L", (4100, 4100)).save(tmp_path / "large.png")
    assert open_source(str(tmp_path / "wide.png")).width == 50
    with pytest.raises(InputError, match="4,096"):
        open_source(str(tmp_path / "large.png"))


def test_flight_time_of_a_belt_and_of_free_fall():
    assert flight_ms(30, 3) == pytest.approx(10)
    seconds = flight_ms(50, 2, 9.81) / 1000
    assert 2 * seconds + 9.81 * seconds**2 / 2 == pytest.approx(0.05)


def test_a_folder_of_blocks_is_read_in_number_order_and_a_missing_block_is_counted(strip, tmp_path):
    for k in range(12):
        Image.fromarray(strip[32 * k :][:32]).save(tmp_path / f"block{k + 1}.png")
    source = open_source(f"blocks:{tmp_path}")
    assert np.array_equal(np.vstack([chunk.rgb for chunk in source.chunks]), strip[:384])
    (tmp_path / "block5.png").unlink()
    source = open_source(f"blocks:{tmp_path}")
    rgb = np.vstack([chunk.rgb for chunk in source.chunks])
    assert source.losses() == (1, 32) and np.array_equal(rgb[160:], strip[160:384])
    Image.new("RGB", (50, 32)).save(tmp_path / "block13.png")
    with pytest.raises(InputError, match=r"block13\.png: is 50 pixels wide"):
        list(open_source(f"blocks:{tmp_path}").chunks)


def test_blocks_and_labelled_pictures_are_not_taken_for_each_other(tmp_path):
    (tmp_path / "good").mkdir()
    Image.new("RGB", (50, 32)).save(tmp_path / "good/1.png")
    with pytest.raises(InputError, match="leave out blocks:"):
        open_source(f"blocks:{tmp_path}")
    with pytest.raises(InputError, match="give --source blocks:"):
        Job(source=str(tmp_path / "good")).prepare(line_model())
