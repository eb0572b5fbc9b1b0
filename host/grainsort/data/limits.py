"""How large a table may be. Input past these limits is refused before it is parsed."""

from pathlib import Path

from grainsort.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 4096
MAX_CELLS = 40_000_000
MAX_LINE = 64 * MAX_COLUMNS
MAX_MEGABYTES = 500
MAX_UNPACKED_MEGABYTES = 1000


def refuse_over(path: Path, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(
            f"{path}: is too large, over the limit of {limit:,} {unit}; split it into smaller files"
        )
