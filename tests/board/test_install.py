"""The install steps of the board page, as written there."""

import os
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from board.image import AS_BOARD, ROOT, BoardImage, documented_steps
from grainsort.tools import run_tool

pytestmark = pytest.mark.long

VERSIONS = "import pip, packaging, numpy; print(*(m.__version__ for m in (pip, packaging, numpy)))"
NO_INDEX = {"PIP_CONFIG_FILE": os.devnull, "PIP_FIND_LINKS": "", "PIP_NO_INDEX": "1"}


def check_install(image, steps, **variables):
    assert image.run(f"python3 -c '{VERSIONS}'").split() == ["22.0.2", "21.3", "1.21.5"]
    image.run("\n".join(steps).replace("/tmp/", ""), **AS_BOARD, **variables)
    assert image.run("python3 -c 'import numpy; print(numpy.__version__)'").strip() == "1.21.5"
    assert not list(image.venv.rglob("*.so"))
    image.run("""python3 -c 'from grainsort.vision.synthetic import render_tray
render_tray(5, seed=1).save("tray.png")'""")
    image.run("grainsort classify bitstreams/example/grainsort.model.json tray.png -o kernels.csv")
    assert len((image.source / "kernels.csv").read_text().splitlines()) == 1 + 5
    board = "from grainsort.spec.boards import load_board; print(load_board().title)"
    assert image.run(f"python3 -c '{board}'").strip() == "PYNQ-Z2"


def test_with_internet(tmp_path):
    check_install(BoardImage(tmp_path), documented_steps("Setting up the board"))


def test_without_internet(tmp_path):
    image = BoardImage(tmp_path)
    on_the_pc, *on_the_board = documented_steps("A board with no internet")
    run_tool([sys.executable, *on_the_pc.split()[1:]], image.source)
    check_install(image, on_the_board, **NO_INDEX)


@pytest.mark.parametrize(
    ("pynq", "python", "numpy"), [(3, "3.10", "1.21.5"), (4, "3.12", "1.26.4")]
)
def test_the_wheels_for_a_64_bit_board_resolve_beside_its_numpy(tmp_path, pynq, python, numpy):
    run_tool([sys.executable, "scripts/board_wheels.py", str(tmp_path), f"--arm64={pynq}"], ROOT)
    board = {"python_version": python, "platform_machine": "aarch64", "extra": ""}
    wheels = list(metadata.distributions(path=list(map(str, tmp_path.glob("*.whl")))))
    present = {canonicalize_name(wheel.name): wheel.version for wheel in wheels}
    present |= {"numpy": numpy, "pillow": "9.0.1", "markupsafe": "2.1.1"}  # on the image
    assert any(path.name.endswith("aarch64.whl") for path in tmp_path.glob("opencv*"))
    for package in [*wheels, metadata.distribution("grainsort")]:
        for needed in map(Requirement, package.requires or []):
            if needed.marker is None or needed.marker.evaluate(board):
                assert present[canonicalize_name(needed.name)] in needed.specifier, needed
