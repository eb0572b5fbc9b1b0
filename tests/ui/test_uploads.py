import io
import zipfile

import pytest

from grainsort.ui import uploads
from grainsort.vision.pictures import png_bytes
from grainsort.vision.synthetic import render_tray


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def kept(bench):
    return sorted(path.name for path in bench.root.parent.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "name",
    ["../a.png", "a/../../../../a.png", "/a.png", "", "a//b.png", "a\0.png", "x" * 300, "numpy.py"],
)
def test_a_bad_name_is_refused_and_leaves_nothing(bench, name):
    before = kept(bench)
    assert bench.put(bench.begin(), name, b"content", status=400).json["error"]
    assert kept(bench) == before


def test_a_request_may_come_twice_and_a_file_is_never_replaced(bench):
    upload = bench.begin({"a/1.png": b"first"})
    bench.put(upload, "a/1.png", b"first")
    assert "different files" in bench.put(upload, "a/1.png", b"other", status=400).json["error"]
    bench.put(upload, "a/1.png/2.png", b"other", status=400)
    lot, again = (bench.post(f"{upload}/lots", count=1) for _ in range(2))
    assert bench.get("workspace")["lots"] == [lot] == [again]
    assert (bench.root / "lots" / lot["key"] / "files/a/1.png").read_bytes() == b"first"


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_FILE_BYTES", 5), ("MAX_ITEM_BYTES", 10), ("MAX_FILES", 1)]
)
def test_the_limits_hold(bench, monkeypatch, limit, value):
    monkeypatch.setattr(uploads, limit, value)
    upload = bench.begin({"1.png": b"12345"})
    assert "limit" in bench.put(upload, "2.png", b"123456", status=400).json["error"]
    assert "2.png" not in kept(bench)
    packed = zipped({"1.png": b"12345", "2.png": b"123456"})
    assert "limit" in bench.put(bench.begin(), "a.zip", packed, status=400).json["error"]


@pytest.mark.parametrize("path", ["lots/..", "lots/0123456789ab", "{}/download/about.json"])
def test_only_the_workspace_s_items_are_served(bench, path):
    bench.send("GET", path.format(bench.upload("lots", {"1.png": b"?"})), 404)


@pytest.mark.parametrize(
    ("name", "content"), [("cut.png", b"\x89PNG\r\n"), ("lot.csv", b"a,b\n1,2\n3,4\n")]
)
def test_a_bad_lot_gets_the_command_line_s_message(
    bench, cli, model_file, tmp_path, monkeypatch, name, content
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(content)
    lot = bench.upload("lots", {name: content})
    error = bench.work(lot, "grade", "failed", model=bench.add_model(model_file))["error"]
    assert cli("classify", model_file, name, fails=True).stderr == f"Error: {error}\n"


def test_a_part_of_an_upload_never_joins_the_workspace(bench):
    data, upload = bench.upload("data", {"a/1.png": b"?"}), bench.begin()
    bench.send("PUT", f"{upload}?name=a/2.png&size=3&name=a/3.png&size=3", 400, data=b"abcd")
    assert "1 of 2 files" in bench.post(f"{upload}/lots", 400, count=2)["error"]
    bench.post(f"{upload}/data", 400, count=2, into=data.removeprefix("data/"))
    assert bench.get("workspace")["lots"] == [] and bench.classes(data) == {"a": 1}
    assert bench.send("DELETE", upload).json["discarded"] and "2.png" not in kept(bench)
    assert "interrupted" in bench.post(f"{upload}/lots", 404, count=1)["error"]


@pytest.mark.parametrize(
    "archives",
    [
        {"rice.zip": "a/1.png b/2.png"},
        {"Rice.ZIP": "rice/a/1.png rice/b/2.png __MACOSX/rice/a/._1.png .DS_Store rice/a.py"},
        {"rice.zip": "rice\\a\\1.png ./rice/b/2.png"},
        {"a.zip": "1.png", "b.zip": "b/2.png"},
    ],
)
def test_a_zip_of_class_folders_opens(bench, archives):
    files = {name: zipped(dict.fromkeys(held.split(), b"?")) for name, held in archives.items()}
    data = bench.upload("data", files)
    assert bench.classes(data) == {"a": 1, "b": 1} and bench.get(data)["contents"]["files"] == 2


def test_a_zip_from_a_mac_keeps_its_names(bench):
    unmarked = zipped({"????/1.png": b"?", "b/1.png": b"?"}).replace(b"????", "ри".encode())
    assert bench.classes(bench.upload("data", {"a.zip": unmarked})) == {"b": 1, "ри": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"../../../a.png": b"?"}), "plain name"),
        (zipped({"/a.png": b"?"}), "plain name"),
        (zipped({"a.png": b"content"})[:-30], "damaged"),
        (zipped({"a.png": b"content"}).replace(b"content", b"changed"), "damaged"),
    ],
    ids=["above", "absolute", "cut", "changed"],
)
def test_a_bad_zip_is_refused(bench, content, cause):
    assert cause in bench.put(bench.begin(), "a.zip", content, status=400).json["error"]
    assert "a.png" not in kept(bench)


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("clips", "a.m3u8", "no picture or video"),
        ("clips", "a.png", ""),
        ("standards", "a.json", ""),
    ],
)
def test_a_file_that_cannot_serve_is_refused_by_its_own_name(bench, kind, name, cause):
    error = bench.post(f"{bench.begin({name: b'?'})}/{kind}", 400, count=1)["error"]
    assert error.startswith(f"{name}: ") and cause in error and bench.get("workspace")[kind] == []


def test_a_broken_picture_can_be_left_out(bench, model_file, tray):
    lot = bench.upload("lots", {"a/tray.png": tray.read_bytes(), "b/cut.png": b"?"})
    bench.work(lot, "grade", "failed", model=(model := bench.add_model(model_file)))
    assert bench.get(lot)["bad_picture"] == "b/cut.png"
    bench.send("DELETE", f"{lot}/bad_picture")
    bench.work(lot, "grade", model=model, mass="1.2")
    grade = bench.get(lot)["grade"]
    assert grade["total"] == 30 and grade["thousand_kernel_weight"] is None
    assert "b/cut.png could not be read" in grade["warnings"][0]
    again = f"lots/{bench.post(f'{lot}/again', model=model)['key']}"
    bench.ended(again)
    assert "b/cut.png could not be read" in bench.send("GET", f"{again}/report").text
    assert bench.get(again)["grade"]["total"] == 30 and bench.get(lot)["grade"] == grade


def test_a_sound_picture_is_never_offered_for_removal(bench, model_file):
    lot = bench.upload("lots", {"no-scale.png": png_bytes(render_tray(5, dpi=150).rgb)})
    bench.work(lot, "grade", "failed", model=bench.add_model(model_file))
    assert bench.get(lot)["job"]["error"].startswith("no-scale.png: ")
    assert bench.get(lot)["bad_picture"] is None


def test_a_bad_model_gets_the_command_line_s_message(bench, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.json").write_text('{"format": "grainsort-')
    refusal = bench.send("POST", "models?name=cut.json", 400, data='{"format": "grainsort-')
    said = cli("classify", "cut.json", "lot.csv", fails=True).stderr
    assert said == f"Error: {refusal.json['error']}\n"
    assert bench.get("workspace")["models"] == []
