"""Training for the line, `sort` and commissioning, as a user runs them."""

import csv
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from grainsort.errors import InputError
from grainsort.runtime import Model
from grainsort.runtime.line import Job
from grainsort.runtime.line.references import References
from grainsort.runtime.line.scales import features_of
from grainsort.vision.features import feature_names
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import measure_picture
from grainsort.vision.pictures import read_picture
from grainsort.vision.synthetic import render_belt, write_training_folder
from line.lines import line_model
from programs import model_of

SYNTHETIC = ("--source", "synthetic", "--reject", "Starchy")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    write_training_folder(folder, scans=2, count=60, dpi=150)
    return folder


@pytest.fixture(scope="module")
def model(scans, cli):
    path = scans.parent / "durum.json"
    cli("train", scans, "-o", path, "--features", "stream,histogram", "--hidden", 2, "--bits", 8)
    return path


@pytest.fixture
def strip(tmp_path):
    rgb = np.vstack([chunk.rgb for chunk in render_belt(40, width=300, dpi=150, seed=5, gap=3)])
    Image.fromarray(rgb).save(tmp_path / "strip.png")
    return tmp_path / "strip.png"


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_synthetic_belt_is_counted_and_cleaned(cli, model, tmp_path):
    run = cli("sort", model, *SYNTHETIC, "--kernels", 300, "--json", "--report", "lot.html")
    result = json.loads(run.stdout)
    counts, machine = result["counts"], result["machine"]
    assert (result["total"], result["late"], result["dropped"]) == (300, 0, 0)
    assert result["ejected"] == 300 - counts["vitreous"] > 0
    assert machine["purity"] > machine["feed_purity"] + 0.1 and machine["good_lost"] < 0.4
    assert "synthetic belt" in (tmp_path / "lot.html").read_text()
    strict = cli("sort", model, *SYNTHETIC, "--kernels", 300, "--json", "--confidence", 0.99)
    assert json.loads(strict.stdout)["machine"]["good_lost"] > machine["good_lost"]
    entries = map(json.loads, (tmp_path / "grainsort-runs.jsonl").read_text().splitlines())
    assert [entry["total"] for entry in entries if entry["event"] == "end"] == [300, 300]


def test_the_line_sees_the_features_that_training_and_classify_see(model, strip):
    loaded = Model.load(model)
    run, _ = Job(source=str(strip), dpi=150).prepare(loaded)
    run.start().wait()
    on_line = features_of(loaded, run.snapshot().recent.codes)
    columns = [feature_names(loaded.imaging.feature_sets).index(name) for name in loaded.features]
    measured = measure_picture(read_picture(strip), loaded.imaging).features[:, columns]
    assert len(measured) == 40
    on_line, measured = (
        np.sort(loaded.scaling.units(f).clip(-1, 1), axis=0) for f in (on_line, measured)
    )
    assert np.abs(on_line - measured).max() < 2 / 4096


def test_sim_writes_the_rows_that_cpu_writes(cli, strip, tmp_path):
    line_model().save("model.json")
    for device in "cpu", "sim":
        arguments = "--source", strip, "--reject", "class 1", "--kernels", 30, "--delay", 0.3
        cli("sort", "model.json", *arguments, "--device", device, "-o", f"{device}.csv")
    assert len(rows_of(tmp_path / "sim.csv")) == 30
    assert rows_of(tmp_path / "sim.csv") == rows_of(tmp_path / "cpu.csv")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--reject", "rye"), "starchy, vitreous"),
        (("--source", "missing.avi"), "is no file"),
        (("--source", "notes.txt"), "no picture or video"),
        (("--record", "notes.txt"), "holds something else"),
        (("-o", "notes.txt"), "holds something else"),
        (("--references", "notes.txt"), "holds no references"),
        (("--confidence", 90), "less than 1"),
        (("--delay", "nan"), "milliseconds"),
        (("--line-rate", 10**7), "a second"),
        (("--span", 0, 10), "no valve serves column 11"),
        (("--device", "float"), "choose cpu, sim or pynq"),
        (("--device", "pynq", "--arm"), "--unsynchronised"),
        (("--device", "pynq", "--arm", "--trigger"), "--delay"),
    ],
)
def test_slips_get_their_cure(cli, model, tmp_path, arguments, words):
    (tmp_path / "notes.txt").write_text("precious")
    assert words in cli("sort", model, *SYNTHETIC, *arguments, fails=True).stderr
    assert (tmp_path / "notes.txt").read_text() == "precious"


def test_a_model_that_the_fabric_cannot_compute_is_refused(cli):
    model_of(line_model().datapath).save("table.json")
    assert "--features stream" in cli("sort", "table.json", *SYNTHETIC, fails=True).stderr


def test_a_run_is_driven_from_another_thread(model):
    run, _ = Job(reject=("starchy",), arm=False, paced=True, line_rate=20_000).prepare(
        Model.load(model)
    )

    def await_snapshot(holds):
        deadline = time.monotonic() + 60
        while not holds(run.snapshot()):
            assert not run.wait(0.01) and time.monotonic() < deadline

    run.start()
    await_snapshot(lambda now: now.total > 20 and not now.state.armed)
    run.arm()
    await_snapshot(lambda now: now.state.healthy)
    run.disarm()
    await_snapshot(lambda now: not now.state.armed)
    run.arming_error = "no trigger"
    with pytest.raises(InputError, match="no trigger"):
        run.arm()
    run.stop()
    assert run.wait(60)
    last = run.snapshot()
    assert not last.running and last.pulses.sum() >= last.ejected > 0
    assert last.view_line + len(last.view) == last.state.lines
    assert max(map(abs, last.drift().values())) < 2


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_ends_with_the_report_and_a_kill_leaves_the_record(model, tmp_path, ending):
    program = sys.executable, "-c", "from grainsort.cli.main import main; main()"
    command = [*program, "sort", str(model), *SYNTHETIC, "--kernels", "0", "--json"]
    record, deadline = tmp_path / "grainsort-runs.jsonl", time.monotonic() + 120
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while time.monotonic() < deadline and not (
            record.exists() and "totals" in record.read_text()
        ):
            time.sleep(0.1)
        process.send_signal(ending)
        printed = process.communicate(timeout=60)[0]
    last = json.loads(record.read_text().splitlines()[-1])
    if ending == signal.SIGKILL:
        assert last["event"] == "totals" and last["lines"] > 0
    else:
        assert process.returncode == 0 and json.loads(printed)["total"] == last["total"]


def test_references_even_out_a_lamp(cli, tmp_path):
    lamp = np.linspace(90, 230, 64)[None, :, None] * np.ones((8, 1, 3))
    Image.fromarray((lamp + 9).astype(np.uint8)).save("white.png")
    Image.new("RGB", (64, 8), (9, 9, 9)).save("dark.png")
    cli("line", "references", "--dark", "dark.png", "--white", "white.png", "-o", "flat.json")
    flat = References.load(tmp_path / "flat.json").flat_field
    corrected = flat.correct((lamp / 2 + 9).astype(np.uint8))
    assert np.abs(corrected - 120.0).max() <= 2
    swapped = "--dark", "white.png", "--white", "dark.png", "-o", "flat.json"
    assert "swapped" in cli("line", "references", *swapped, fails=True).stderr


def test_the_delay_centres_the_pulse(cli):
    run = cli("line", "delay", "--distance", 30, "--speed", 3, "--lag", 1, "--pulse", 2)
    assert run.stdout == "--delay 8.000 --pulse 2\n"


def test_captured_kernels_measure_as_they_did_on_the_line(cli, strip, tmp_path):
    cli("line", "capture", "--source", strip, "-o", "durum")
    imaging = Imaging(("stream", "histogram"))
    alone = [measure_picture(read_picture(p), imaging) for p in (tmp_path / "durum").iterdir()]
    together = measure_picture(read_picture(strip), imaging).features
    assert sorted(np.vstack([m.features for m in alone]).tolist()) == sorted(together.tolist())
