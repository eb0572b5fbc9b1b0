import pytest

from grainsort.ui import uploads
from grainsort.vision.pictures import png_bytes
from grainsort.vision.synthetic import render_tray


def kept(bench):
    return sorted(path.name for path in bench.root.parent.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "name",
    ["../a.png", "a/../../../../a.png", "/a.png", "", "a//b.png", "a\0.png", "x" * 300, "numpy.py"],
)
def test_a_bad_name_is_refused_and_leaves_nothing(bench, name):
    lot = bench.upload("lots", {})
    before = kept(bench)
    assert bench.put(lot, name, b"content", status=400).json["error"]
    assert kept(bench) == before


def test_a_file_is_never_replaced(bench):
    lot = bench.upload("lots", {"a/1.png": b"first"})
    bench.put(lot, "a/1.png", b"first")
    assert "here already" in bench.put(lot, "a/1.png", b"other", status=400).json["error"]
    bench.put(lot, "a/1.png/2.png", b"other", status=400)
    assert (bench.root / lot / "files/a/1.png").read_bytes() == b"first"


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_FILE_BYTES", 5), ("MAX_ITEM_BYTES", 10), ("MAX_FILES", 1)]
)
def test_the_limits_hold(bench, monkeypatch, limit, value):
    monkeypatch.setattr(uploads, limit, value)
    lot = bench.upload("lots", {"1.png": b"12345"})
    assert "limit" in bench.put(lot, "2.png", b"123456", status=400).json["error"]
    assert "2.png" not in kept(bench)


@pytest.mark.parametrize("path", ["lots/..", "lots/0123456789ab", "{}/download/about.json"])
def test_only_the_workspace_s_items_are_served(bench, path):
    bench.send("GET", path.format(bench.upload("lots", {})), 404)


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


def test_a_cut_off_upload_keeps_only_its_whole_files(bench):
    lot = bench.upload("lots", {})
    bench.send("PUT", f"{lot}/files?name=1.png&size=3&name=2.png&size=3", 400, data=b"abcd")
    assert {f.name: f.read_bytes() for f in (bench.root / lot / "files").iterdir()} == {
        "1.png": b"abc"
    }


def test_a_broken_picture_can_be_left_out(bench, model_file, tray):
    lot = bench.upload("lots", {"a/tray.png": tray.read_bytes(), "b/cut.png": b"?"})
    bench.work(lot, "grade", "failed", model=(model := bench.add_model(model_file)))
    assert bench.get(lot)["bad_picture"] == "b/cut.png"
    bench.send("DELETE", f"{lot}/bad_picture")
    bench.work(lot, "grade", model=model, mass="1.2")
    grade = bench.get(lot)["grade"]
    assert grade["total"] == 30 and grade["thousand_kernel_weight"] is None
    assert "b/cut.png could not be read" in grade["warnings"][0]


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
