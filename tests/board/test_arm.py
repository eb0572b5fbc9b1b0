"""The board-side code gives the same answers on a 32-bit Cortex-A9, under qemu."""

import json
import shutil
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from grainsort.runtime import Model
from grainsort.runtime.bitstream import MODEL
from grainsort.runtime.selftest import EXAMPLE
from grainsort.tools import cache_folder, run_tool
from grainsort.training import Options, load, train
from grainsort.vision.synthetic import render_tray, write_training_folder
from programs import model_of, random_mlp, with_gate

HERE = Path(__file__).parent
SETS = "histogram size colour texture chords haralick leaf"


def arm_python():
    folder = cache_folder("armhf")
    if not (folder / "complete").exists():
        if not shutil.which("apt-get"):
            pytest.skip("needs Debian's apt-get")
        run_tool(["bash", str(HERE / "unpack-armhf")], folder)
    root = folder / "root"
    libraries = root / "usr/lib/arm-linux-gnueabihf"
    return [
        *(f"{root}/usr/bin/qemu-arm-static", "-cpu", "cortex-a9", "-L", str(root)),
        *(
            "-E",
            f"PYTHONHOME={root}/usr",
            "-E",
            f"LD_LIBRARY_PATH={libraries}/blas:{libraries}/lapack",
        ),
        f"{root}/usr/bin/python3",
    ]


def write_table(path, names, rows):
    np.savetxt(path, rows, "%s", ",", header=",".join(names), comments="")


def models(folder):
    rng = np.random.default_rng(0)
    labels = np.arange(90) % 3
    rows = np.column_stack([rng.normal(labels[:, None], 0.5, (90, 2)), [f"c{k}" for k in labels]])
    write_table(folder / "blobs.txt", ["a", "b", "class"], rows)
    for kind in ("som", "anfis"):
        options = Options(model=kind)
        yield kind, train(load(folder / "blobs.txt", options), options).model
    yield "example", Model.load(EXAMPLE / MODEL)
    yield "large", model_of(with_gate(random_mlp(100, 51, 3)))


@pytest.mark.long
def test_arm_gives_the_same_answers(tmp_path):
    for name, model in models(tmp_path):
        model.save(tmp_path / f"{name}.json")
        low, high = model.training.low, model.training.high
        rows = np.random.default_rng(1).normal((low + high) / 2, (high - low) / 3, (200, len(low)))
        write_table(tmp_path / f"{name}.csv", model.features, rows)
    write_training_folder(tmp_path / "line")
    options = Options(features=("stream",), hidden=(3,))
    train(load(tmp_path / "line", options), options).model.save(tmp_path / "line/durum.json")
    render_tray(12, seed=1, touching=0.3).save(tmp_path / "tray.png")
    (tmp_path / "sets").write_text(SETS)
    # ARM's own numpy, Pillow and OpenCV come first; the pure-Python packages are this computer's.
    script = [
        str(HERE / "board_side.py"),
        str(HERE.parents[1] / "host"),
        sysconfig.get_path("purelib"),
    ]
    native, arm = (
        json.loads(run_tool([*python, *script], tmp_path))
        for python in ([sys.executable], arm_python())
    )
    assert arm["pointer_bits"] == 32
    assert len(arm["exact"]) == 4 and len(arm["features"]) >= 10
    assert sum(arm["graded"].values()) and sum(arm["sorted"].values())
    for part in ("exact", "graded", "sorted"):
        assert arm[part] == native[part]
    # The leaf set sums in single precision, in whatever order each numpy and OpenCV likes.
    np.testing.assert_allclose(arm["features"], native["features"], rtol=1e-4, atol=1e-4)
