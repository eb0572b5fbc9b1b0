"""Run by test_arm.py, natively and on ARM: prints what the board-side code makes of its inputs.

Its arguments are folders for the end of the import path.
"""

import json
import struct
import sys
from pathlib import Path

sys.path += sys.argv[1:]

import numpy as np
from click.testing import CliRunner

from grainsort.backends.engine.image import image_of
from grainsort.backends.known_answers import known_kernels
from grainsort.cli.main import main
from grainsort.data.load import load_for_model
from grainsort.runtime import Model, open_device
from grainsort.runtime.words import pack_kernels, pack_records, unpack_records
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure_files import measure_files


def exact(path):
    model = Model.load(path)
    rows = load_for_model([path.with_suffix(".csv")], model.features, None).features
    codes = np.vstack([model.scaling.codes(rows), known_kernels(model.datapath)])
    records = pack_records(model.datapath.run(codes))
    return {
        "hash": model.identity,
        "kernels": pack_kernels(codes).tolist(),
        "records": records.tolist(),
        "scores": unpack_records(records).scores.tolist(),
        "classes": open_device(model, "cpu").predict(rows).tolist(),
        "engine": image_of(model.datapath).writes,
    }


def counts(command):
    done = CliRunner().invoke(main, f"{command} --device cpu --json", catch_exceptions=False)
    return json.loads(done.stdout)["counts"]


(measured,) = measure_files([Path("tray.png")], Imaging(tuple(Path("sets").read_text().split())))
report = {
    "pointer_bits": 8 * struct.calcsize("P"),
    "exact": {path.stem: exact(path) for path in sorted(Path().glob("*.json"))},
    "graded": counts("classify line/durum.json tray.png --report lot.html"),
    "sorted": counts("sort line/durum.json --source tray.png --reject starchy"),
    "features": measured.features.tolist(),
}
print(json.dumps(report))
