"""Stalls and resets, noted only once the ports have shown them."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import RisingEdge

EVENTS = "events.json"


class PortEvents:
    """Kept in the working folder, where `verify` reads them."""

    def __init__(self, *names: str) -> None:
        self._seen = dict.fromkeys(names, False)
        self._save()

    def _save(self) -> None:
        Path(EVENTS).write_text(json.dumps(self._seen))

    def note(self, name: str, happened: bool) -> None:
        if not self._seen[name] and happened:
            self._seen[name] = True
            self._save()

    def watch(self, clock: Any, conditions: Mapping[str, Callable[[], bool]]) -> None:
        """Looks at each cycle, until all have happened or the test ends."""

        async def look() -> None:
            while not all(self._seen[name] for name in conditions):
                await RisingEdge(clock)
                for name, condition in conditions.items():
                    self.note(name, condition())

        cocotb.start_soon(look())


def waits(valid: Any, ready: Any) -> Callable[[], bool]:
    return lambda: valid.value == 1 and ready.value == 0


def resumes(valid: Any, ready: Any) -> Callable[[], bool]:
    """A word moves after a gap, and it is not the first word."""
    has_moved, is_in_gap = False, False

    def condition() -> bool:
        nonlocal has_moved, is_in_gap
        is_in_gap |= has_moved and valid.value == 0
        moves = valid.value == 1 and ready.value == 1
        has_moved |= moves
        return moves and is_in_gap

    return condition
