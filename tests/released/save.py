"""Wrote `stored/`, from synthetic data alone. Run it only with the Python of commit 4914561.

A later release adds a folder of its own, and these files never change.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from grainsort.ui.access import CHANGE_HEADER, AccessPolicy
from grainsort.ui.server import application
from grainsort.vision.synthetic import render_tray, write_training_folder

STORED = Path(__file__).with_name("stored").resolve()
DPI = 150
GRADES = {
    "name": "Mill contract",
    "source": "A synthetic contract",
    "classes": ["starchy"],
    "needs": ["vitreous"],
    "grades": [
        {"name": "premium", "at_most": 0.02},
        {"name": "standard", "at_most": 0.9},
        {"name": "refused"},
    ],
}


def grainsort(line):
    command = [Path(sys.executable).with_name("grainsort"), *line.split()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def save_table(path, count, seed):
    rng = np.random.default_rng(seed)
    means = {"round": (5, 4.5, 30), "oval": (6, 3.6, 34), "long": (7.2, 3, 31)}
    rows = [
        ",".join([*(f"{value:.3f}" for value in rng.normal(mean, (0.4, 0.3, 3))), name])
        for name, mean in means.items()
        for _ in range(count)
    ]
    path.write_text("\n".join(["length,width,mass,shape", *rows, ""]))


def save_inverted(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(255 - np.asarray(Image.open(source))).save(target, dpi=(DPI, DPI))


def save_tables(scratch):
    save_table(scratch / "shapes.csv", 20, seed=0)
    save_table(Path("synthetic-table.csv"), 5, seed=1)
    with Path("synthetic-table.csv").open("a") as table:
        table.write("30,1,90,long\n")
    models = {"mlp": "--hidden 3", "som": "--grid 3x3", "anfis": "--memberships 2"}
    for name, options in models.items():
        grainsort(f"train {scratch}/shapes.csv --model {name} {options} -o {name}.json")
        grainsort(f"classify {name}.json synthetic-table.csv -o {name}-classified.csv")


def save_pictures(scratch):
    write_training_folder(scratch / "bright", scans=2, count=30, dpi=DPI)
    for scan in (scratch / "bright").glob("*/*.png"):
        save_inverted(scan, scratch / "dark" / scan.relative_to(scratch / "bright"))
    render_tray(12, seed=3, dpi=DPI, touching=0.3, aspect=0.6).save(Path("synthetic-strip.png"))
    save_inverted("synthetic-strip.png", scratch / "synthetic-strip.png")

    grainsort(f"train {scratch}/bright --hidden 0 -o pictures.json")
    grainsort("classify pictures.json synthetic-strip.png -o pictures-classified.csv")
    sets = ",".join(json.loads(Path("pictures.json").read_text())["imaging"]["feature_sets"])
    grainsort(f"measure synthetic-strip.png --features {sets} -o pictures-measured.csv")
    grainsort("classify pictures.json pictures-measured.csv -o pictures-table-classified.csv")
    lines = {
        "line-bright": ("bright", "stream,histogram", STORED),
        "line-dark": ("dark", "stream,histogram", scratch),
        "line-histogram": ("bright", "histogram", STORED),
    }
    for name, (data, features, folder) in lines.items():
        model = STORED / name
        grainsort(f"train {scratch / data} --features {features} --hidden 3 -o {model}.json")
        os.chdir(folder)
        grainsort(f"classify {model}.json synthetic-strip.png -o {model}-classified.csv")
        grainsort(
            f"sort {model}.json --source synthetic-strip.png --reject starchy "
            f"-o {model}-sorted.csv --record {STORED}/runs.jsonl"
        )
        os.chdir(STORED)

    width = Image.open("synthetic-strip.png").width
    white = np.linspace((235, 225, 215), (250, 245, 240), width).astype(np.uint8)
    Image.fromarray(np.tile(white, (16, 1, 1))).save(scratch / "white.png")
    Image.new("RGB", (width, 16), (3, 2, 4)).save(scratch / "dark.png")
    grainsort(
        f"line references --dark {scratch}/dark.png --white {scratch}/white.png -o references.json"
    )
    grainsort(
        "sort line-bright.json --source synthetic-strip.png --reject starchy "
        "--references references.json -o references-sorted.csv --record runs.jsonl"
    )


def save_workspace(scratch):
    write_training_folder(scratch / "small", scans=1, count=12, dpi=100)
    render_tray(6, seed=4, dpi=100).save(scratch / "synthetic-tray.png")
    with application(STORED / "workspace", AccessPolicy()) as app:
        client = app.test_client()

        def send(method, path, **content):
            headers = {CHANGE_HEADER: "1"}
            response = client.open(f"/api/{path}", method=method, headers=headers, **content)
            assert response.status_code == 200, response.text
            return response.json

        def upload(shelf, name, folder, pattern):
            key = send("POST", shelf, json={"name": name, "synthetic": True})["key"]
            for file in folder.glob(pattern):
                query = {"name": str(file.relative_to(folder)), "size": file.stat().st_size}
                send("PUT", f"{shelf}/{key}/files", query_string=query, data=file.read_bytes())
            return f"{shelf}/{key}"

        def work(item, task, **form):
            send("POST", f"{item}/job/{task}", json=form)
            while (job := send("GET", f"{item}/job"))["state"] == "running":
                time.sleep(0.2)
            assert job["state"] == "done", job
            return job["result"]

        data = upload("data", "Synthetic durum", scratch / "small", "*/*.png")
        work(data, "preview", dpi="100")
        model = work(data, "train", dpi="100", hidden="0", recipe="line")["model"]
        lot = upload("lots", "Synthetic tray", scratch, "synthetic-tray.png")
        work(lot, "grade", model=model, dpi="100", mass="0.25")
        kernels = send("GET", f"{lot}/scans/0")["objects"]
        item = next(kernel["item"] for kernel in kernels if kernel["outcome"] == "vitreous")
        send("PUT", f"{lot}/scans/0/kernels/{item}", json={"label": "starchy"})
        send("POST", "line/start", json={"model": model, "reject": ["starchy"]})
        while send("GET", "line")["total"] < 20:
            time.sleep(0.2)
        send("POST", "line/stop")
    shutil.rmtree("workspace/.grainsort-scratch", ignore_errors=True)
    Path("workspace/.grainsort-lock").unlink()


if __name__ == "__main__":
    STORED.mkdir()
    os.chdir(STORED)
    Path("grades.json").write_text(json.dumps(GRADES, indent=2) + "\n")
    with tempfile.TemporaryDirectory() as folder:
        for save in save_tables, save_pictures, save_workspace:
            save(Path(folder))
