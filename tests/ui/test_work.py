import json
import os
from collections import Counter

import pytest

from grainsort import training
from grainsort.ui.corrected_samples import with_corrections
from grainsort.ui.data_sets import DataSet
from ui.workbench import opened, until


def test_a_lot_and_its_corrections_outlast_a_restart_and_reach_training(
    tmp_path, cli, durum, model_file, tray
):
    with opened(tmp_path) as bench:
        lot = bench.upload("lots", {"tray.png": tray.read_bytes()})
        bench.work(lot, "grade", model=bench.add_model(model_file), mass="1,5")
        kernels = bench.get(f"{lot}/scans/0")["objects"]
        first, second = [k["item"] for k in kernels if k["outcome"] == "vitreous"][:2]
        for item, label in (first, "starchy"), (second, "starchy"), (second, None):
            bench.send("PUT", f"{lot}/scans/0/kernels/{item}", json={"label": label})
        bench.send("PUT", f"{lot}/scans/0/kernels/{first}", 400, json={"label": "oats"})

    with opened(tmp_path) as bench:
        said = json.loads(cli("classify", model_file, tray, "--mass", 1.5, "--json").stdout)
        graded = bench.get(lot)["grade"]
        assert dict(graded["counts"]) == said["counts"] and dict(graded["shares"]) == said["shares"]
        assert graded["thousand_kernel_weight"] == said["thousand_kernel_weight"]
        kernels = bench.get(f"{lot}/scans/0")["objects"]
        assert Counter(k["outcome"] for k in kernels) == +Counter(said["counts"])
        assert {k["item"]: k["corrected"] for k in kernels if "corrected" in k} == {
            first: "starchy"
        }
        (model,) = bench.get("workspace")["models"]
        download = bench.send("GET", f"models/{model['key']}/download/model.json")
        assert download.data == model_file.read_bytes()

        bench.send("DELETE", lot)
        before = training.load(durum, training.Options(features=("size",)))
        workspace = bench.app.extensions["workspace"]
        scanned, drawn = (
            DataSet(workspace.item("data", bench.post("data", synthetic=flag)["key"]))
            for flag in (False, True)
        )
        assert with_corrections(workspace, drawn, before) == (before, 0)
        after, added = with_corrections(workspace, scanned, before)
        assert (added, len(after), after.labels[-1]) == (1, len(before) + 1, "starchy")
        assert after.items[-1] == first
        assert (
            set(after.groups[:-1]) == set(before.groups) and after.groups[-1] not in before.groups
        )


def test_a_table_trains_to_the_command_line_s_model(bench, cli, data, tmp_path):
    table = data / "seeds-uci" / "seeds_dataset.txt"
    job = bench.work(bench.upload("data", {table.name: table.read_bytes()}), "train", hidden="3")
    cli("train", table, "--hidden", 3, "-o", tmp_path / "seeds.json")
    download = bench.send("GET", f"models/{job['result']['model']}/download/model.json")
    assert download.data == (tmp_path / "seeds.json").read_bytes()
    assert job["curves"] and all(curve[-1] < curve[0] for curve in job["curves"])


def test_cancelling_ends_the_job_s_processes_and_leaves_no_result(bench, model_file):
    model = f"models/{bench.add_model(model_file)}"
    bench.post(f"{model}/job/verify", vectors="200000")
    assert "job running" in bench.post(f"{model}/job/project", 400)["error"]
    until(lambda: bench.get(f"{model}/job")["title"] != "Starting")
    (job,) = bench.app.extensions["jobs"]._jobs.values()
    os.killpg(job._process.pid, 0)
    assert bench.send("DELETE", f"{model}/job").json["state"] == "cancelled"
    with pytest.raises(ProcessLookupError):
        os.killpg(job._process.pid, 0)
    assert bench.get(model)["verify"] is None
    assert not list(bench.app.extensions["workspace"].scratch.iterdir())


@pytest.mark.long
def test_hardware_s_figures(bench, model_file):
    model = f"models/{bench.add_model(model_file)}"
    for task in "resources", "verify", "bench", "project":
        bench.work(model, task, core="unrolled", vectors="50", line=True)
    shown = bench.get(model)
    assert len(shown["project"]["line"]["valves"]) == 4
    assert 0 < shown["resources"]["used"]["luts"] < shown["resources"]["chip"]["luts"]
    assert shown["verify"]["vectors"] >= 50 and shown["verify"]["failures"] == []
    bases = {(row["platform"], row["basis"] == "measured") for row in shown["bench"]["rows"]}
    assert bases == {("cpu", True), ("arm", False), ("fpga", False)}


def test_listed_pictures_are_split_and_kept_to_the_upload(bench, durum):
    scans = [sorted(folder.glob("*.png"))[:2] for folder in sorted(durum.iterdir())]
    files, rows = {}, ["file:class:set"]
    for label, pair in zip(("стекло", "мука"), scans, strict=True):
        for split, scan in zip(("train", "test"), pair, strict=True):
            files[name := f"images/{len(files)}.png"] = scan.read_bytes()
            rows.append(f"{name}:{label}:{split}")
    form = {"separator": ":", "encoding": "cp1251", "features": "size"}
    path = bench.upload("data", {**files, "labels.csv": "\n".join(rows).encode("cp1251")})
    bench.work(path, "preview", **form)
    preview = bench.get(path)["preview"]
    assert set(dict(preview["counts"])) == {"стекло", "мука"} and preview["held_out"]["test"] > 0

    outside = "\n".join(f"{pair[0]},{pair[0].parent.name}" for pair in scans)
    path = bench.upload("data", {"labels.csv": outside.encode()})
    assert "is no picture in" in str(bench.work(path, "preview", "failed"))
