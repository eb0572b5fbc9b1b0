"""The cache of whatever is compiled: a model's C, a design's netlist and its simulator."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from ctypes import CDLL
from pathlib import Path

from grainsort.errors import ToolError
from grainsort.tools import cache_folder

# Makes a file in the empty folder that it is given, and returns its path.
Maker = Callable[[Path], Path]


class CacheEntry:
    """A file named by the hash of its `recipe`, then the hash of its own bytes.

    The bytes are checked before each use, because loading a cut-off library kills the process.
    """

    def __init__(self, kind: str, *recipe: object) -> None:
        self._kind, self.key = kind, _digest(repr(recipe).encode())

    def find(self) -> Path | None:
        for path in cache_folder(self._kind).glob(f"{self.key}-*"):
            with suppress(OSError):  # making it again will replace it, or say what is wrong
                if path.name == self._name_of(path):
                    return path
        return None

    def make(self, maker: Maker) -> Path:
        cache = cache_folder(self._kind)
        try:
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                made = maker(Path(scratch))
                return made.replace(cache / self._name_of(made))
        except OSError as error:
            cause = error.strerror or error
            raise ToolError(f"{cache}: cannot hold code ({cause}); set GRAINSORT_CACHE") from error

    def get(self, maker: Maker) -> Path:
        return self.find() or self.make(maker)

    def _name_of(self, path: Path) -> str:
        return f"{self.key}-{_digest(path.read_bytes())}{path.suffix}"


def load_library(path: Path) -> CDLL:
    try:
        return CDLL(str(path))
    except OSError as error:  # as on a file system that forbids programs
        raise ToolError(
            f"{path.parent}: cannot hold code ({error}); set GRAINSORT_CACHE"
        ) from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
