"""Loss curves on their way to the page. They go by a file, which any fitting process can reach."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

CURVES = "curves.jsonl"
_SHOWN = 12
_LONGEST = 400  # iterations
_TAIL_BYTES = 1 << 16


def append_curve(path: Path, losses: Sequence[float]) -> None:
    curve = [float(f"{loss:.4g}") for loss in losses[:_LONGEST]]
    with path.open("ab", buffering=0) as file:
        file.write(json.dumps(curve).encode() + b"\n")


def latest_curves(path: Path) -> list[list[float]]:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            lines = [line for line in file if line.startswith(b"[") and line.endswith(b"\n")]
    except FileNotFoundError:
        return []
    return [json.loads(line) for line in lines[-_SHOWN:]]
