"""Progress of long work: a bar on a terminal, unless a caller listens instead."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Called with the title, the items done and their total. It may raise to cancel the work.
listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)


def track(items: Iterable[T], title: str, total: int) -> Iterator[T]:
    """Yield `items` and report how far the loop has come."""
    if tell := listener.get():
        tell(title, 0, total)
        for done, item in enumerate(items, start=1):
            yield item
            tell(title, done, total)
    elif sys.stderr.isatty():
        from tqdm import tqdm  # slow to load

        yield from tqdm(items, desc=title, total=total, leave=False, delay=0.5)
    else:
        yield from items


def announce(title: str) -> None:
    """Name a step whose length is not known."""
    if tell := listener.get():
        tell(title, 0, 0)
    else:
        print(title, file=sys.stderr)
