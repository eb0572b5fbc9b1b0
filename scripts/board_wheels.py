"""Fetches every package that the install on a board needs, for a board with no internet.

    python scripts/board_wheels.py DIR [--arm64 PYNQ]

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
ARM64_PYTHONS = {3: "3.10", 4: "3.12"}  # by the release of PYNQ
ARM64_PLATFORMS = ["manylinux2014_aarch64", "manylinux_2_28_aarch64"]
FOR_NUMPY_1 = {"opencv-python-headless": ",<4.12"}  # pynq needs numpy 1


def for_board(requirements: list[str], board: dict[str, str]) -> set[str]:
    return {
        f"{needed.name}{needed.specifier}{FOR_NUMPY_1.get(needed.name, '')}"
        for needed in map(Requirement, requirements)
        if needed.name.lower() not in COMPILED_ON_THE_IMAGE
        and (needed.marker is None or needed.marker.evaluate(board))
    }


def fetch(folder: Path, arm64: int | None) -> None:
    board, platforms = BOARD, ["any"]
    if arm64:
        python, platforms = ARM64_PYTHONS[arm64], ARM64_PLATFORMS
        versions = {"python_version": python, "python_full_version": f"{python}.0"}
        board = BOARD | versions | {"platform_machine": "aarch64"}
    wheels = ["--only-binary", ":all:", "--python-version", board["python_version"]]
    wheels += [f"--platform={platform}" for platform in platforms]
    settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    building = [*settings["build-system"]["requires"], "editables"]  # hatchling asks for it with -e
    wanted, fetched = for_board([*settings["project"]["dependencies"], *building], board), set()
    while missing := wanted - fetched:
        download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(folder)]
        if subprocess.run([*download, *wheels, *sorted(missing)]).returncode:
            raise SystemExit(f"{folder} is not complete; see pip's message above")
        fetched |= missing
        for wheel in distributions(path=[str(path) for path in folder.glob("*.whl")]):
            wanted |= for_board(wheel.requires or [], board)
    print(f"{folder}: {len(list(folder.glob('*.whl')))} packages for the board")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument(
        "--arm64", type=int, choices=ARM64_PYTHONS, help="for a 64-bit board with this PYNQ release"
    )
    fetch(**vars(parser.parse_args()))
