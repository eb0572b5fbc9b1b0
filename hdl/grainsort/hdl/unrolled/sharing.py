"""Plans a constant matrix product as shifts and adds, sharing sums between its outputs."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from grainsort.arrays import Ints

# Pairs grow with the square of the inputs, so sums are shared only within blocks of this many.
_BLOCK = 24


class Term(NamedTuple):
    """`sign * (node << shift)`. Nodes are the inputs, then the shared sums."""

    node: int
    shift: int
    sign: int


Pair = tuple[Term, Term]


@dataclass(frozen=True)
class SharingPlan:
    shared: list[Pair]  # the two terms of each shared sum
    outputs: list[list[Term]]  # what is left to add up for each output


def signed_digits(value: int) -> Iterator[tuple[int, int]]:
    """The (shift, sign) of each digit in the shortest form of `value` with digits of ±1."""
    shift = 0
    while value:
        if value & 1:
            sign = 2 - (value & 3)
            yield shift, sign
            value -= sign
        value >>= 1
        shift += 1


def plan_sums(weights: Ints) -> SharingPlan:
    """Keep replacing the commonest pair of terms by one shared sum."""
    n_inputs, n_outputs = weights.shape
    plan = SharingPlan([], [[] for _ in range(n_outputs)])
    for start in range(0, n_inputs, _BLOCK):
        columns = [
            {
                Term(node, *digit)
                for node, weight in enumerate(column, start)
                for digit in signed_digits(weight)
            }
            for column in weights[start : start + _BLOCK].T.tolist()
        ]
        plan.shared.extend(_PairSearch(columns).share(first_node=n_inputs + len(plan.shared)))
        for terms, column in zip(plan.outputs, columns, strict=True):
            terms.extend(sorted(column))
    return plan


def _pattern(a: Term, b: Term) -> Pair:
    """What two terms have in common with every shifted or negated copy of the pair."""
    if b < a:
        a, b = b, a
    base = min(a.shift, b.shift)
    return Term(a.node, a.shift - base, 1), Term(b.node, b.shift - base, a.sign * b.sign)


class _PairSearch:
    """Rewrites `columns` in place, and keeps count of every pattern in them."""

    def __init__(self, columns: list[set[Term]]) -> None:
        self.columns = columns
        self.depth: Counter[int] = Counter()
        self.counts = Counter(
            _pattern(a, b) for column in columns for a, b in combinations(column, 2)
        )
        self.queue = [self._rank(pair) for pair, count in self.counts.items() if count > 1]
        heapq.heapify(self.queue)

    def _rank(self, pair: Pair) -> tuple[int, int, int, Pair]:
        """Commonest first; then shallow sums, for speed; then narrow ones, for area."""
        a, b = pair
        depth = max(self.depth[a.node], self.depth[b.node])
        return -self.counts[pair], depth, a.shift + b.shift, pair

    def share(self, first_node: int) -> list[Pair]:
        shared: list[Pair] = []
        while self.queue:
            count, depth, _, pair = heapq.heappop(self.queue)
            if self.counts[pair] == -count:
                node = first_node + len(shared)
                shared.append(pair)
                self.depth[node] = depth + 1
                self._substitute(pair, node)
            elif self.counts[pair] > 1:
                heapq.heappush(self.queue, self._rank(pair))
        return shared

    def _substitute(self, pair: Pair, node: int) -> None:
        first, second = pair
        created = set()
        for column in self.columns:
            for a in sorted(term for term in column if term.node == first.node):
                base = a.shift - first.shift
                b = Term(second.node, base + second.shift, a.sign * second.sign)
                if a not in column or b not in column:
                    continue
                for gone in (a, b):
                    column.remove(gone)
                    self.counts.subtract(_pattern(gone, other) for other in column)
                term = Term(node, base, a.sign)
                patterns = [_pattern(term, other) for other in column]
                column.add(term)
                self.counts.update(patterns)
                created.update(patterns)
        for pattern in created:
            if self.counts[pattern] > 1:
                heapq.heappush(self.queue, self._rank(pattern))
