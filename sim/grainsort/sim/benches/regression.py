"""What `verify` hands to the tests inside the simulator, and what they hand back."""

import json
from dataclasses import dataclass
from pathlib import Path

from grainsort.arrays import Ints
from grainsort.program import Datapath
from grainsort.program.serial import converter
from grainsort.spec.line.build import LineBuild
from grainsort.spec.registers import Core

_JOB, _WRONG = "job.json", "wrong.json"


@dataclass(frozen=True, eq=False)
class Regression:
    datapath: Datapath
    core: Core
    codes: Ints
    latency: int  # of the bare core, as the manifest states it
    writes: tuple[tuple[int, int], ...]  # register writes that load the model after a reset
    line: LineBuild | None = None  # with it, the model file lies in the folder too

    def save(self, folder: Path) -> None:
        (folder / _JOB).write_text(json.dumps(converter.unstructure(self)))
        report_wrong(set(), folder)

    @classmethod
    def load(cls) -> "Regression":
        return converter.structure(json.loads(Path(_JOB).read_text()), cls)

    def part(self, index: int, parts: int) -> range:
        """The vectors of one of several tests."""
        return range(index, len(self.codes), parts)


def report_wrong(vectors: set[int], folder: Path = Path()) -> None:
    (folder / _WRONG).write_text(json.dumps(sorted(vectors)))


def wrong_vectors(folder: Path) -> set[int]:
    return set(json.loads((folder / _WRONG).read_text()))
