"""The instruction sets that the C is written for, and which of them this CPU has."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_CPU_INFO = Path("/proc/cpuinfo")


@dataclass(frozen=True)
class Form:
    name: str
    needs: frozenset[str]  # as Linux names them
    flags: tuple[str, ...]
    features_file: str
    dense_file: str | None


AVX2 = Form(
    "AVX2", frozenset({"avx2", "popcnt"}), ("-mavx2", "-mpopcnt"), "features_avx2.c", "dense_avx2.c"
)
NEON = Form("NEON", frozenset({"neon"}), ("-mfpu=neon",), "features.c", "dense_neon.c")
NEON_64 = Form("NEON", frozenset({"asimd"}), (), "features.c", "dense_neon.c")
PORTABLE = Form("portable", frozenset(), (), "features.c", None)


@cache
def cpu_features() -> frozenset[str]:
    """What Linux says that this CPU can do; nothing on other systems."""
    try:
        found = re.search(r"^(?:flags|Features)\s*:(.*)", _CPU_INFO.read_text(), re.MULTILINE)
    except OSError:
        return frozenset()
    return frozenset(found[1].split() if found else ())


def best_form() -> Form:
    return next(form for form in (AVX2, NEON, NEON_64, PORTABLE) if form.needs <= cpu_features())
