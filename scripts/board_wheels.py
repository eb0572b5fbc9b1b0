"""Fetches every package that the install on a board needs, for a board with no internet.

    python scripts/board_wheels.py DIR

pip alone cannot do this, because it picks dependencies for the computer that it runs on.
"""

import argparse
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

BOARD = {
    **{"python_version": "3.10", "python_full_version": "3.10.4", "platform_machine": "armv7l"},
    **{"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux", "extra": ""},
}
COMPILED_ON_THE_IMAGE = {"numpy", "pillow", "markupsafe"}
PURE_WHEELS = ["--only-binary", ":all:", "--platform", "any", "--python-version", "3.10"]


def for_board(requirements: list[str]) -> set[str]:
    return {
        f"{needed.name}{needed.specifier}"
        for needed in map(Requirement, requirements)
        if needed.name.lower() not in COMPILED_ON_THE_IMAGE
        and (needed.marker is None or needed.marker.evaluate(BOARD))
    }


def fetch(folder: Path) -> None:
    settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    building = [*settings["build-system"]["requires"], "editables"]  # hatchling asks for it with -e
    wanted, fetched = for_board([*settings["project"]["dependencies"], *building]), set()
    while missing := wanted - fetched:
        download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(folder)]
        if subprocess.run([*download, *PURE_WHEELS, *sorted(missing)]).returncode:
            raise SystemExit(f"{folder} is not complete; see pip's message above")
        fetched |= missing
        for wheel in distributions(path=[str(path) for path in folder.glob("*.whl")]):
            wanted |= for_board(wheel.requires or [])
    print(f"{folder}: {len(list(folder.glob('*.whl')))} packages for the board")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    fetch(parser.parse_args().folder)
