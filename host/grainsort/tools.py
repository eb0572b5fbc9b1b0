"""Outside programs, and the cache for what they make."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from grainsort.errors import ToolError


def cache_folder(name: str) -> Path:
    """A folder in the user's cache, or under GRAINSORT_CACHE. Deleting it is always safe."""
    folder = Path(os.environ.get("GRAINSORT_CACHE") or platformdirs.user_cache_dir("grainsort"))
    try:
        (folder / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ToolError(
            f"{folder}: cannot be used as a cache ({error.strerror}); set GRAINSORT_CACHE"
        ) from error
    return folder.resolve() / name


def find_compiler(variable: str, *names: str) -> list[str]:
    """The command in the environment's `variable`, or else the first of `names` on the PATH."""
    if command := shlex.split(os.environ.get(variable, "")):
        return command
    for name in names:
        if shutil.which(name):
            return [name]
    raise ToolError(f"no compiler found; install {names[0]}, or name one in {variable}")


def run_tool(
    command: Sequence[str], folder: Path, name: str | None = None, seconds: float | None = None
) -> str:
    """Run `command` in `folder` and return what it printed."""
    name = name or command[0]
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=seconds
        )
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"{name} had not ended after {seconds:g} s, and was stopped") from error
    except OSError as error:
        raise ToolError(f"{name}: cannot be run ({error.strerror}); install it") from error
    if done.returncode:
        ending = "\n".join((done.stdout + done.stderr).strip().splitlines()[-10:])
        raise ToolError(f"{name} failed with status {done.returncode}:\n{ending}")
    return done.stdout
