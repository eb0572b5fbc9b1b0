import shutil

import numpy as np
import pytest

from grainsort.data.folders import read_labelled_folder
from grainsort.data.picture_files import find_pictures
from grainsort.errors import InputError
from grainsort.vision import measure_files as many
from grainsort.vision.imaging import Imaging
from vision.trays import blank, draw, save, spread

TRAY = spread(blank())


def test_pictures_come_in_natural_order_without_strays(tmp_path):
    wanted = [save(TRAY, tmp_path / name) for name in ("a/1.png", "B2.JPG", "b10.png")]
    for stray in ("._B2.JPG", "Thumbs.db", "notes.txt", ".cache/1.png", "__MACOSX/1.png"):
        (tmp_path / stray).parent.mkdir(exist_ok=True)
        (tmp_path / stray).write_text("not a picture")
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert find_pictures(tmp_path) == wanted


def test_whole_kernels_are_labelled_and_the_rest_is_reported(tmp_path):
    scan = save(draw(TRAY.copy(), 798, 500), tmp_path / "durum" / "scan.png")
    (tmp_path / "мягкая").mkdir()
    shutil.copy(scan, tmp_path / "мягкая")
    save(blank(), tmp_path / "durum" / "bare.png")
    save(TRAY, tmp_path / "loose.png")
    samples = read_labelled_folder(tmp_path, Imaging())
    assert list(samples.labels) == ["durum"] * 12 + ["мягкая"] * 12
    assert list(samples.groups[:12]) == [str(scan)] * 12
    assert np.array_equal(samples.features[:12], samples.features[12:])
    for expected in ("loose.png", "border: 2", "bare.png"):
        assert any(expected in warning for warning in samples.warnings)


def test_a_class_without_kernels_is_an_error(tmp_path):
    save(TRAY, tmp_path / "full" / "1.png")
    save(blank(), tmp_path / "bare" / "1.png")
    with pytest.raises(InputError, match="bare: no whole kernel"):
        read_labelled_folder(tmp_path, Imaging())


def test_scans_at_two_scales_are_brought_to_one(tmp_path):
    save(TRAY, tmp_path / "a" / "1.png", dpi=(300, 300))
    save(spread(blank(rows=800, columns=1100), zoom=2), tmp_path / "b" / "1.png", dpi=(600, 600))
    samples = read_labelled_folder(tmp_path, Imaging(("size",)))
    assert samples.imaging.dpi == 300
    assert samples.features[12:] == pytest.approx(samples.features[:12], rel=0.07)


def test_a_tag_on_some_pictures_changes_nothing(tmp_path):
    save(TRAY, tmp_path / "a" / "1.png", dpi=(200, 200))
    save(TRAY, tmp_path / "b" / "1.png", dpi=(72, 72))
    samples = read_labelled_folder(tmp_path, Imaging())
    assert samples.imaging.dpi is None
    assert np.array_equal(samples.features[:12], samples.features[12:])


def test_scans_at_two_scales_are_refused_if_one_has_lost_its_tag(tmp_path):
    for name, dpi in ("a/1", 300), ("a/2", 300), ("b/1", 600), ("b/2", 72):
        save(TRAY, tmp_path / f"{name}.png", dpi=(dpi, dpi))
    with pytest.raises(InputError, match=r"2\.png: has no scale.*300 to 600 dpi"):
        read_labelled_folder(tmp_path, Imaging())


def test_leaves_are_recognised_with_no_options(data, tmp_path):
    for path in find_pictures(data / "tomato-leaves")[::60]:
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / path.parent.name)
    samples = read_labelled_folder(tmp_path, Imaging())
    assert (samples.imaging.subject, len(samples)) == ("leaf", 20)


@pytest.mark.parametrize("worth_workers", [0, 10**12], ids=["processes", "reading ahead"])
def test_workers_give_the_same_results_in_the_same_order(tmp_path, monkeypatch, worth_workers):
    paths = [save(draw(TRAY.copy(), 600, 100 * n), tmp_path / f"{n}.png") for n in range(1, 5)]
    alone = [next(many.measure_files([path], Imaging())) for path in paths]
    monkeypatch.setattr(many, "_PIXELS_PER_FILE", 0)
    monkeypatch.setattr(many, "_WORTH_WORKERS_IF_LARGE", worth_workers)
    for one, other in zip(alone, many.measure_files(paths, Imaging()), strict=True):
        assert one.source == other.source
        assert np.array_equal(one.features, other.features)
