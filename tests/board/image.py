"""A stand-in for the Python of the PYNQ images: a venv with their pip over Ubuntu's packages."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from grainsort.tools import cache_folder, run_tool

ROOT = Path(__file__).parents[2]
# As on the images. pip can see them even while it builds a package in isolation.
PACKAGES = [
    *("numpy==1.21.5", "opencv-python-headless==4.5.4.60", "pillow==9.0.1", "packaging==21.3"),
    *("pytest==6.2.5", "pluggy==0.13.0", "attrs==21.2.0", "typing-extensions==4.3.0"),
    *("flask==2.1.3", "werkzeug==2.2.1", "jinja2==3.0.3", "markupsafe==2.1.1", "click==8.0.3"),
    *("pydantic==1.9.1", "pynqmetadata==0.1.9", "pycparser<3", "tqdm==4.64.0"),
]
# PYNQ 4 is Ubuntu 24.04.
PACKAGES_OF_PYNQ_4 = [
    *("numpy==1.26.4", "opencv-python-headless==4.6.0.66", "pillow==12.3.0", "pytest"),
    *("pydantic==2.10.6", "pycparser==2.23", "setuptools==80.0.0"),
]
IMAGES = {"3": ("3.10", PACKAGES), "4": ("3.12", PACKAGES_OF_PYNQ_4)}
# With this set, pip takes the computer for a board, and refuses wheels compiled for any other.
AS_BOARD = {"_PYTHON_HOST_PLATFORM": "linux-armv7l"}
PRETEND = (
    "import os, platform; '_PYTHON_HOST_PLATFORM' in os.environ "
    "and setattr(platform, 'machine', lambda: 'armv7l')\n"
)


def system_python(release):
    """A Python like that of PYNQ's `release`, whose own site-packages hold its packages."""
    version, packages = IMAGES[release]
    name = f"python{version}"
    prefix = cache_folder("pynq-image-" + hashlib.sha256(repr(packages).encode()).hexdigest()[:8])
    python, library = prefix / "bin/python3", prefix / "lib" / name
    if (prefix / "complete").exists():
        return python
    found = [*Path.home().glob(f".pyenv/versions/{version}*/bin/python"), shutil.which(name)]
    if not found[0]:
        pytest.skip(f"needs {name}, on the PATH or from pyenv")
    original = Path(found[0]).resolve()
    shutil.rmtree(prefix)
    (library / "site-packages").mkdir(parents=True)
    python.parent.mkdir()
    shutil.copy(original, python)
    for path in (original.parents[1] / "lib" / name).iterdir():
        if path.name != "site-packages":
            (library / path.name).symlink_to(path)
    run_tool([str(python), "-m", "ensurepip"], prefix)
    run_tool([str(python), "-m", "pip", "install", "--no-compile", *packages], prefix)
    (library / "site-packages/pretend.pth").write_text(PRETEND)
    (prefix / "complete").touch()
    return python


class BoardImage:
    """A new venv, and a copy of the source folder."""

    def __init__(self, folder, release="3"):
        self.venv, self.source = folder / "venv", folder / "grainsort"
        venv = [
            str(system_python(release)),
            "-m",
            "venv",
            "--system-site-packages",
            "--without-pip",
        ]
        run_tool([*venv, str(self.venv)], folder)
        unwanted = shutil.ignore_patterns(".*", "__pycache__", "build", "demo")
        shutil.copytree(ROOT, self.source, ignore=unwanted)
        self.run(f"python3 -m pip install pip=={'22.0.2' if release == '3' else '24.0'}")

    def run(self, script, **variables):
        path = f"{self.venv / 'bin'}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.source,
            env={**os.environ, "PATH": path, **variables},
            capture_output=True,
            text=True,
            timeout=1500,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def documented_steps(heading):
    """The lines of the board page's section that run Python."""
    page = (ROOT / "docs/guides/board.md").read_text()
    section = page.partition(f"# {heading}\n")[2].partition("\n#")[0]
    steps = re.findall(r"^    (python.*)", section, re.MULTILINE)
    assert steps, heading
    return steps
