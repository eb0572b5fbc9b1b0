"""The file of references: a flat field, and the camera's controls while it was taken."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grainsort.errors import InputError
from grainsort.files import write_whole
from grainsort.runtime.line.cameras.camera import Controls
from grainsort.vision.stream.pixels import FlatField


@dataclass(frozen=True)
class References:
    flat_field: FlatField
    controls: Controls | None = None

    def save(self, path: Path) -> None:
        flat, camera = self.flat_field, {"camera": self.controls} if self.controls else {}
        content = {"dark": flat.dark.tolist(), "gain": flat.gain.tolist(), **camera}
        write_whole(path, json.dumps(content) + "\n")

    @classmethod
    def load(cls, path: Path) -> "References":
        try:
            content = json.loads(path.read_bytes())
            flat = FlatField(*(np.array(content[name], np.int64) for name in ("dark", "gain")))
            controls = {name: float(v) for name, v in dict(content.get("camera", {})).items()}
            return cls(flat, controls or None)
        except OSError as error:
            raise InputError(
                f"{path}: cannot be read ({error.strerror}); check the path"
            ) from error
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise InputError(
                f"{path}: holds no references; give the file that `grainsort line references` wrote"
            ) from error
