"""The files in an uploaded ZIP."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

from grainsort.errors import InputError

_CLUTTER = re.compile(r"(^|/)(\.(?!\.?/)|__MACOSX/|thumbs\.db$|desktop\.ini$)", re.IGNORECASE)
_UTF8_FLAG = 0x800

Member = tuple[str, IO[bytes], int]


def is_archive(name: str) -> bool:
    return name.lower().endswith(".zip")


@contextmanager
def members(path: Path, name: str, skip: tuple[str, ...]) -> Iterator[Iterator[Member]]:
    """Each file's name, content and size, as if the archive `name` were unpacked where it lies.

    Unless it holds one folder, its files get a folder that is named after it.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            yield _members(archive, PurePosixPath(name), skip)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(
            f"{name}: is damaged, encrypted or packed in an unusual way; "
            "unpack it yourself, and give the folder"
        ) from error


def _members(
    archive: zipfile.ZipFile, name: PurePosixPath, skip: tuple[str, ...]
) -> Iterator[Member]:
    named = ((_name_of(info), info) for info in archive.infolist())
    files = [
        (inner, info)
        for inner, info in named
        if not (_CLUTTER.search(inner) or inner.lower().endswith(("/", *skip)))
    ]
    tops = {"".join(inner.partition("/")[:2]) for inner, _ in files}
    folder = name.parent if len(tops) == 1 and tops.pop().endswith("/") else name.with_suffix("")
    for inner, info in files:
        with archive.open(info) as member:
            yield "/".join([*folder.parts, inner]), member, info.file_size


def _name_of(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 and does not say so. Some Windows programs write backslashes."""
    name = info.filename
    if not info.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").removeprefix("./")
