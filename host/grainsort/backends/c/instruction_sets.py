"""The instruction sets that the C is written for, and which of them this CPU has."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from grainsort.backends.c.tables import avx2_tables, avx512_tables, plain_tables
from grainsort.program import Gate, Scaling

_CPU_INFO = Path("/proc/cpuinfo")


@dataclass(frozen=True)
class InstructionSet:
    name: str
    needs: frozenset[str]  # as Linux names them
    flags: tuple[str, ...]
    files: tuple[str, ...]
    tables: Callable[[Scaling, Gate], list[str]] = plain_tables
    has_dense: bool = False  # its files define `dense`
    has_byte_dense: bool = False  # and `dense_bytes`
    has_shuffles: bool = False  # they define `look_up_bytes`
    has_permutes: bool = False  # their `look_up_bytes` takes a table as it is


_AVX2_FILES = ("features_avx2.c", "dense_avx2.c", "lookup_avx2.c")
_NEON_FILES = ("code.c", "features.c", "dense_neon.c")
AVX512 = InstructionSet(
    "AVX-512",
    frozenset({"avx2", "avx512bw", "avx512vl", "avx512vbmi", "avx512_vnni"}),
    ("-mavx512bw", "-mavx512vl", "-mavx512vbmi", "-mavx512vnni", "-mprefer-vector-width=512"),
    ("features_avx512.c", "dense_avx512.c", "lookup_avx512.c"),
    avx512_tables,
    has_dense=True,
    has_shuffles=True,
    has_byte_dense=True,
    has_permutes=True,
)
AVX2 = InstructionSet(
    "AVX2",
    frozenset({"avx2"}),
    ("-mavx2",),
    _AVX2_FILES,
    avx2_tables,
    has_dense=True,
    has_shuffles=True,
)
NEON = InstructionSet("NEON", frozenset({"neon"}), ("-mfpu=neon",), _NEON_FILES, has_dense=True)
NEON_64 = InstructionSet("NEON", frozenset({"asimd"}), (), _NEON_FILES, has_dense=True)
PORTABLE = InstructionSet("portable", frozenset(), (), ("code.c", "features.c"))


@cache
def cpu_features() -> frozenset[str]:
    """What Linux says that this CPU can do; nothing on other systems."""
    try:
        found = re.search(r"^(?:flags|Features)\s*:(.*)", _CPU_INFO.read_text(), re.MULTILINE)
    except OSError:
        return frozenset()
    return frozenset(found[1].split() if found else ())


def best_instruction_set() -> InstructionSet:
    choices = (AVX512, AVX2, NEON, NEON_64, PORTABLE)
    return next(isa for isa in choices if isa.needs <= cpu_features())
