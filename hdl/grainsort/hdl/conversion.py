"""Amaranth's RTLIL, without the seconds that it spends on each bit of memories full of zeros."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amaranth import Module
from amaranth.back import rtlil
from amaranth.hdl import Fragment, MemoryInstance

_NO_CONTENTS = re.compile(
    r"(parameter \\WIDTH (\d+)\n *parameter \\WORDS (\d+)\n.*\n.*\n *connect \\DATA )\{  \}"
)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Nearly every object lives to the end, and searching them again and again takes a third."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_garbage_collection()
def rtlil_text(m: Module, name: str, ports: Any) -> str:
    """The text of `rtlil.convert`. Amaranth has no public way to hold back a memory's contents."""
    fragment = Fragment.get(m, None)
    held = [(contents, contents._raw) for contents in _contents(fragment) if not any(contents._raw)]
    try:
        for contents, _ in held:
            contents._raw = []
        text = rtlil.convert(fragment, name=name, ports=ports, emit_src=False)
    finally:
        for contents, words in held:
            contents._raw = words
    return _NO_CONTENTS.sub(_with_zeros, text)


def _contents(fragment: Fragment) -> Iterator[Any]:
    if isinstance(fragment, MemoryInstance):
        yield fragment._data.init
    for part, *_ in fragment.subfragments:
        yield from _contents(part)


def _with_zeros(cell: re.Match[str]) -> str:
    bits = int(cell[2]) * int(cell[3])
    return f"{cell[1]}{bits}'{'0' * bits}" if bits else cell[0]
