import cv2
import numpy as np
import pytest
from PIL import Image

from grainsort.errors import InputError
from grainsort.runtime.line.frames import strip_of
from grainsort.runtime.line.sources import open_source
from grainsort.runtime.line.timing import flight_ms
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.measuring import find_objects
from grainsort.vision.synthetic import render_belt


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


def test_a_given_advance_needs_no_overlap(strip):
    frames = frames_at(strip, [0, 160, 320])
    assert np.array_equal(np.vstack(list(strip_of(frames, -160, "camera"))), strip[:480])


def test_a_belt_that_runs_sideways_is_refused(strip):
    frames = [np.ascontiguousarray(f.transpose(1, 0, 2)) for f in frames_at(strip, [0, 40, 80])]
    with pytest.raises(InputError, match="--advance"):
        list(strip_of(frames, None, "camera"))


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
