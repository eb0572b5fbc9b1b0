"""A folder in which a line-scan camera has saved its blocks of lines, a picture for each."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from grainsort.arrays import Bytes
from grainsort.data.picture_files import pictures_below
from grainsort.errors import InputError
from grainsort.runtime.line.frames import Losses, bare_belt
from grainsort.vision.pictures import read_picture

PREFIX = "blocks:"


def is_blocks(name: str) -> bool:
    return name.lower().startswith(PREFIX)


def check_not_blocks(folder: Path) -> None:
    """Labelled pictures lie in subfolders, and blocks do not."""
    if (loose := pictures_below(folder, depth=0)) and loose == pictures_below(folder):
        raise InputError(
            f"{folder}: its pictures are in no class's subfolder; sort them into subfolders, or if "
            f"they are a line-scan camera's blocks, give --source {PREFIX}{folder}"
        )


class BlockFolder:
    """The blocks in the order of their numbers. Where those count up by one, a gap is a loss."""

    def __init__(self, name: str) -> None:
        folder, self.warnings = Path(name[len(PREFIX) :]).expanduser(), list[str]()
        self.paths = pictures_below(folder, self.warnings, depth=0)
        if not self.paths:
            raise InputError(
                f"{folder}: holds no pictures of its own; give the folder that has the blocks, "
                f"or leave out {PREFIX} for labelled pictures in subfolders"
            )
        self._losses = Losses()

    def losses(self) -> Losses:
        return self._losses

    def rows(self) -> Iterator[Bytes]:
        width = None
        for path, missing in zip(self.paths, _missing_before(self.paths), strict=True):
            rgb = read_picture(path).rgb
            if rgb.shape[1] != (width := width or rgb.shape[1]):
                raise InputError(
                    f"{path}: is {rgb.shape[1]} pixels wide, and the blocks before it {width}; "
                    "move it out of the folder"
                )
            if missing:
                frames, lines = self._losses
                self._losses = Losses(frames + missing, lines + missing * len(rgb))
                yield from bare_belt(rgb, len(rgb))  # one block keeps the two sides apart
            yield rgb


def _missing_before(paths: list[Path]) -> list[int]:
    numbers = [int((re.findall(r"[0-9]{1,18}", path.stem) or [0])[-1]) for path in paths]
    steps = np.diff(np.array(numbers, np.int64))
    if not len(steps) or np.mean(steps == 1) < 0.5:
        return [0] * len(paths)
    return [0, *np.maximum(steps - 1, 0).tolist()]
