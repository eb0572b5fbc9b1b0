"""Outputs that are written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grainsort.errors import InputError


@contextmanager
def _staging(target: Path, within: Path) -> Iterator[Path]:
    """A scratch folder on the target's file system, so that moving out of it is atomic."""
    try:
        within.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".grainsort-", dir=within) as scratch:
            yield Path(scratch)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{target}: cannot be written ({cause}); choose another path") from error


def write_whole(path: Path | str, content: str | bytes) -> None:
    """Replace the file at `path` in one step. Text is written as UTF-8."""
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    path = Path(path)
    if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(data)
        return
    real = path.resolve()
    with _staging(path, real.parent) as scratch:
        with (scratch / "new").open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if real.is_file():
            shutil.copymode(real, scratch / "new")
        (scratch / "new").replace(real)


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` once the block has succeeded.

    Other files in `folder` stay.
    """
    with _staging(folder, folder if folder.is_dir() else folder.resolve().parent) as scratch:
        yield scratch
        for made in sorted(path for path in scratch.rglob("*") if path.is_file()):
            target = folder / made.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            made.replace(target)


def refuse_overwrite(output: Path | None, *inputs: Path) -> None:
    """Stop before an output takes the place of one of the command's own inputs."""
    if output and output.exists() and any(p.exists() and output.samefile(p) for p in inputs):
        raise InputError(f"{output}: is also an input and would be lost; choose another output")
