"""Hostile names in what is downloaded. test_browser.py follows them into the page."""

import csv
import io
import json
import subprocess
import zipfile

from grainsort.backends.c.source import firmware_sources
from grainsort.runtime import Model
from grainsort.tools import find_compiler
from ui.workbench import HOSTILE_CLASSES, HOSTILE_FILE


def test_names_stay_text_in_the_report_and_the_csv(bench, hostile_file, tray):
    lot = bench.upload("lots", {HOSTILE_FILE: tray.read_bytes()}, name='../"<b>\r\nhacked: 1')
    bench.work(lot, "grade", model=bench.add_model(hostile_file))
    report = bench.send("GET", f"{lot}/report")
    assert "&lt;img src=x" in report.text and "<img src=x" not in report.text
    assert "<b>\r\nhacked" not in report.text
    assert "default-src 'none'" in report.headers["Content-Security-Policy"]

    download = bench.send("GET", f"{lot}/download/kernels.csv")
    assert download.headers["Content-Disposition"] == "attachment; filename=b_hacked_1-kernels.csv"
    rows = list(csv.DictReader(io.StringIO(download.text)))
    assert {row["source"] for row in rows} == {f"'{HOSTILE_FILE}"}
    assert {row["best"] for row in rows} == {HOSTILE_CLASSES[0], f"'{HOSTILE_CLASSES[1]}"}
    assert [path.name for path in bench.root.parent.rglob("*hacked*")] == [HOSTILE_FILE]


def test_names_reach_only_the_verilog_s_comments_and_never_the_tcl(bench, hostile_file):
    model = f"models/{bench.add_model(hostile_file)}"
    bench.work(model, "project")
    project = zipfile.ZipFile(io.BytesIO(bench.send("GET", f"{model}/download/project.zip").data))
    sources = [name for name in project.namelist() if name.endswith((".v", ".tcl", ".xdc"))]
    assert {"grainsort-project/grainsort_core.v", "grainsort-project/build.tcl"} <= {*sources}
    for name in sources:
        lines = [line for line in project.read(name).splitlines() if b"hacked" in line]
        assert all(name.endswith(".v") and line.startswith(b"//") for line in lines), name
    manifest = json.loads(project.read("grainsort-project/manifest.json"))
    assert manifest["classes"] == list(HOSTILE_CLASSES)


def test_names_are_mere_strings_in_c(hostile_file, tmp_path):
    model = Model.load(hostile_file)
    sources = firmware_sources(model.datapath, model.scaling, model.features, model.classes)
    header = next(name for name in sources if name.endswith(".h"))
    sources["main.c"] = (
        f'#include <stdio.h>\n#include "{header}"\n'
        "int main(void) { puts(grainsort_class_names[0]); puts(grainsort_class_names[1]); }\n"
    )
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    compiler = find_compiler("CC", "cc")
    subprocess.run([*compiler, *tmp_path.glob("*.c"), "-lm", "-o", tmp_path / "names"], check=True)
    printed = subprocess.check_output([tmp_path / "names"], text=True)
    assert printed.splitlines() == list(HOSTILE_CLASSES)
