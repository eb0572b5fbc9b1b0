"""Exact ranges of integer vectors, from which every width follows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from grainsort.arrays import Ints


def signed_bits(low: int, high: int) -> int:
    """The width of the narrowest two's complement word that holds `low` to `high`."""
    return max((~end if end < 0 else end).bit_length() for end in (low, high)) + 1


@dataclass(frozen=True)
class Intervals:
    """Inclusive bounds for each element. Python integers, so the analysis cannot overflow."""

    low: tuple[int, ...]
    high: tuple[int, ...]

    @classmethod
    def of(cls, bounds: Iterable[tuple[int, int]]) -> "Intervals":
        pairs = [(int(low), int(high)) for low, high in bounds]
        return cls(tuple(low for low, _ in pairs), tuple(high for _, high in pairs))

    def __len__(self) -> int:
        return len(self.low)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.low, self.high, strict=True)

    def __getitem__(self, index: int) -> tuple[int, int]:
        return self.low[index], self.high[index]

    @property
    def bits(self) -> int:
        """The signed width that holds every element."""
        return signed_bits(min(self.low), max(self.high))

    def check_indices(self, indices: Ints, what: str) -> None:
        if indices.ndim != 1 or not indices.size or indices.min() < 0 or indices.max() >= len(self):
            raise ValueError(f"{what} must be a list of indices below {len(self)}")
