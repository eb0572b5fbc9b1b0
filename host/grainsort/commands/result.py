"""What every command returns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Result(Generic[T]):
    """`value` is for programs, `text` for people, and `json` is what --json prints."""

    value: T
    text: str = ""
    json: dict[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    csv: Callable[[], Iterable[bytes]] | None = None  # rows that were not written to a file
    failure: str | None = None  # the work ended, but a check failed or an output is missing
