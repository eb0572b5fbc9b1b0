import struct
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from grainsort.errors import InputError
from grainsort.vision import pictures
from grainsort.vision.pictures import read_header, read_picture
from vision.trays import blank, measure, save, spread

TRAY = spread(blank(rows=380, columns=500))
GREY = np.asarray(Image.fromarray(TRAY).convert("L"))


def exif_of(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("RGB", "a.PNG"),
        ("RGB", "пшеница 小麦.Bmp"),
        ("RGB", "a.jpeg"),
        ("RGBA", "a.tiff"),
        ("P", "a.png"),
        ("CMYK", "a.jpg"),
        ("CMYK", "a.TIF"),
    ],
)
def test_colour_modes_read_alike(tmp_path, mode, name):
    Image.fromarray(TRAY).convert(mode, palette=1).save(tmp_path / name)
    assert np.abs(read_picture(tmp_path / name).rgb.astype(int) - TRAY).mean() < 1.5


@pytest.mark.parametrize(
    ("levels", "name"),
    [
        (GREY, "8.png"),
        (GREY.astype(np.uint16) * 257, "16.png"),
        (GREY.astype(np.uint16) * 257, "16.tif"),
        (GREY.astype(np.uint16) * 16, "12.tif"),
        (GREY.astype(np.uint16) * 4, "10.tif"),
        (GREY.astype(np.float32) / 255, "float.tif"),
    ],
)
def test_every_depth_reads_alike(tmp_path, levels, name):
    rgb = read_picture(save(levels, tmp_path / name)).rgb
    assert np.abs(rgb.astype(int) - GREY[..., None]).max() <= 1


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("step", [4, 16, 257])
def test_deep_colour_reads_at_its_true_brightness(tmp_path, name, step):
    cv2.imwrite(str(tmp_path / name), TRAY[..., ::-1].astype(np.uint16) * step)
    assert np.abs(read_picture(tmp_path / name).rgb.astype(int) - TRAY).max() <= 1


@pytest.mark.parametrize("colour", [(240, 240, 240), (10, 10, 10)])
def test_transparent_is_background_whatever_colour_it_hides(tmp_path, colour):
    rgba = np.dstack((blank(colour, 380, 500), np.where(GREY > 80, 255, 0).astype(np.uint8)))
    assert len(measure(read_picture(save(rgba, tmp_path / "cut.png")).rgb)) == 12


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_rotation_is_applied_once(tmp_path, orientation, suffix):
    options = {"exif": exif_of({0x112: orientation})}
    upright = ImageOps.exif_transpose(Image.open(save(TRAY, tmp_path / "upright.png", **options)))
    rgb = read_picture(save(TRAY, tmp_path / f"turned.{suffix}", **options)).rgb
    assert np.abs(rgb.astype(int) - np.asarray(upright)).mean() < 1.5


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_cut_off_file_is_an_error(tmp_path, suffix, share):
    path = save(TRAY, tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"cut\.{suffix}.*damaged"):
        read_picture(path)


def test_a_jpeg_that_was_cut_off_and_then_closed_is_an_error(tmp_path):
    path = save(TRAY, tmp_path / "cut.jpg")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2] + b"\xff\xd9")
    with pytest.raises(InputError, match=r"cut\.jpg.*damaged"):
        read_picture(path)


def test_a_jpeg_reads_the_same_on_the_board(tmp_path, monkeypatch):
    path = save(TRAY, tmp_path / "tray.jpg")
    here = read_picture(path).rgb
    monkeypatch.setitem(sys.modules, "simplejpeg", None)
    assert np.array_equal(read_picture(path).rgb, here)


def test_further_pages_are_not_silently_dropped(tmp_path):
    path = save(TRAY, tmp_path / "two.tif", save_all=True, append_images=[Image.fromarray(TRAY)])
    with pytest.raises(InputError, match="several pages"):
        read_picture(path)


@pytest.mark.parametrize(
    ("name", "dpi", "tags", "scale"),
    [
        ("scan.png", 300, {}, 300),
        ("scan.bmp", 600, {}, 600),
        ("scan.tif", 1200, {}, 1200),
        ("scan.jpg", 300, {0x10F: "Canon", 0x110: "CanoScan LiDE 400"}, 300),
        ("screen.jpg", 72, {}, None),
        ("screen.png", 96, {}, None),
        ("photo.jpg", 300, {0x10F: "NIKON"}, None),
        ("photo.jpg", 300, {0x829A: 0.01}, None),
    ],
)
def test_only_a_scanners_tag_is_a_scale(tmp_path, name, dpi, tags, scale):
    options = {"exif": exif_of(tags)} if tags else {}
    path = save(TRAY, tmp_path / name, dpi=(dpi, dpi), **options)
    assert read_picture(path).dpi == read_header(path).dpi == scale
    assert read_picture(path, 400).dpi == 400


def png_claiming(path, width, height):
    content = bytearray(save(TRAY, path).read_bytes())
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    return path


def test_the_pixel_limit_lies_above_a_1200_dpi_a4_scan(tmp_path):
    assert read_header(png_claiming(tmp_path / "a4.png", 10200, 14040)).pixels == 10200 * 14040
    with pytest.raises(InputError, match="over the limit of 180 million"):
        read_picture(png_claiming(tmp_path / "huge.png", 14000, 14000))


def test_a_file_over_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="GB is over the limit"):
        read_picture(save(TRAY, tmp_path / "large.bmp"))
