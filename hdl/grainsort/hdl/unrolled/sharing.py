"""Plans a constant matrix product as shifts and adds, sharing sums between its outputs."""

import heapq
import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, combinations
from typing import NamedTuple

from grainsort.arrays import Ints

# Pairs grow with the square of the inputs, so sums are shared only within blocks of this many.
_BLOCK = 24
_MOST_FORMS = 2
_MOST_TRIES, _TRIED_WEIGHTS = 24, 1500  # in all tries of a layer


class Term(NamedTuple):
    """`sign * (node << shift)`. Nodes are the inputs, then the shared sums."""

    node: int
    shift: int
    sign: int


Pair = tuple[Term, Term]
Form = frozenset[Term]  # one way to write a node's weight
Column = dict[int, list[Form]]  # by node
# What a pair has in common with its shifted and negated copies: nodes, distance and sign.
Pattern = tuple[int, int, int, int]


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


@cache
def _shortest_forms(value: int, digits: int, shift: int = 0) -> list[tuple[tuple[int, int], ...]]:
    """Every way to write `value << shift` in so many digits. 3 is 2 + 1, and also 4 - 1."""
    if not value or not digits:
        return [] if value else [()]
    if not value & 1:
        return _shortest_forms(value >> 1, digits, shift + 1)
    return [
        ((shift, sign), *higher)
        for sign in (1, -1)
        for higher in _shortest_forms((value - sign) >> 1, digits - 1, shift + 1)
    ]


def _forms(node: int, weight: int, chance: random.Random) -> list[Form]:
    forms = _shortest_forms(weight, len(list(signed_digits(weight))))
    some = chance.sample(forms, min(len(forms), _MOST_FORMS))
    return [frozenset(Term(node, *digit) for digit in form) for form in some]


def plan_sums(weights: Ints, widths: Sequence[int]) -> SharingPlan:
    """Keep replacing the pair of terms that saves most LUTs by one shared sum.

    A weight keeps several of its shortest forms until a shared sum needs one of them. Which
    ones it starts with is left to seeded chance, and a small layer gets the best of several tries.
    """
    plan = _planned(tuple(map(tuple, weights.T.tolist())), tuple(widths))
    return SharingPlan(list(plan.shared), list(map(list, plan.outputs)))


@lru_cache(maxsize=8)  # a build elaborates its core several times
def _planned(columns: tuple[tuple[int, ...], ...], widths: tuple[int, ...]) -> SharingPlan:
    n_inputs, n_weights = len(widths), sum(weight != 0 for own in columns for weight in own)
    plan, chance = SharingPlan([], [[] for _ in columns]), random.Random(0)
    tries = min(_MOST_TRIES, 1 + _TRIED_WEIGHTS // (1 + n_weights))
    for start in range(0, n_inputs, _BLOCK):
        block = [own[start : start + _BLOCK] for own in columns]
        searches = (
            _PairSearch(
                [{k: _forms(k, w, chance) for k, w in enumerate(own, start) if w} for own in block],
                dict(enumerate(widths)),
                first_node=n_inputs + len(plan.shared),
            )
            for _ in range(tries)
        )
        best = min(searches, key=lambda search: search.luts)
        plan.shared.extend(best.shared)
        for terms, left in zip(plan.outputs, best.outputs, strict=True):
            terms.extend(left)
    return plan


def _pattern(a: Term, b: Term) -> Pattern:
    if b < a:
        a, b = b, a
    return a.node, b.node, b.shift - a.shift, a.sign * b.sign


def _terms(forms: list[Form]) -> Form:
    return forms[0].union(*forms[1:]) if len(forms) > 1 else forms[0]


def _patterns(column: Column, nodes: Collection[int]) -> list[Pattern]:
    """Of each pair of terms that the column could use, and that involves one of `nodes`."""
    others: list[Term] = []
    for node, forms in column.items():
        if node not in nodes:
            others += _terms(forms)
    found: list[Pattern] = []
    for a in nodes:
        if not (own := a in column and _terms(column[a])):
            continue
        if len(own) > 1:
            found += {_pattern(*pair) for form in column[a] for pair in combinations(form, 2)}
        found += [  # `_pattern`, spelled out for speed
            (a, b, theirs - shift, sign * other) if a < b else (b, a, shift - theirs, sign * other)
            for _, shift, sign in own
            for b, theirs, other in others
        ]
        others += own
    return found


class _PairSearch:
    """Rewrites `columns` in place, and keeps count of every pattern in them."""

    def __init__(self, columns: list[Column], widths: dict[int, int], first_node: int) -> None:
        self.columns, self.widths = columns, widths
        self.luts = 0  # but for a constant
        self.depth = dict.fromkeys(widths, 0)
        self.counts = Counter(chain.from_iterable(_patterns(each, each) for each in columns))
        self.queue = [self._rank(pattern) for pattern, count in self.counts.items() if count > 1]
        heapq.heapify(self.queue)
        self.shared = self._share(first_node)
        self.outputs = [sorted(t for forms in c.values() for t in forms[0]) for c in columns]
        self.luts += sum(widths[term.node] + 1 for terms in self.outputs for term in terms)

    def _overlap(self, pattern: Pattern) -> int:
        a, b, distance, _ = pattern
        return min(self.widths[a], distance + self.widths[b]) - max(0, distance)

    def _rank(self, pattern: Pattern) -> tuple[int, int, int, Pattern]:
        """The most LUTs saved first; then shallow sums, for speed."""
        depth, count = max(self.depth[pattern[0]], self.depth[pattern[1]]), self.counts[pattern]
        return (1 - count) * self._overlap(pattern), depth, count, pattern

    def _share(self, first_node: int) -> list[Pair]:
        shared: list[Pair] = []
        while self.queue and self.queue[0][0] < 0:
            _, depth, count, pattern = heapq.heappop(self.queue)
            if self.counts[pattern] == count:
                a, b, distance, sign = pattern
                node = first_node + len(shared)
                pair = Term(a, max(0, -distance), 1), Term(b, max(0, distance), sign)
                shared.append(pair)
                self.depth[node], self.luts = depth + 1, self.luts + self._overlap(pattern)
                self.widths[node] = 1 + max(term.shift + self.widths[term.node] for term in pair)
                self._substitute(pair, node)
            elif self.counts[pattern] > 1:
                heapq.heappush(self.queue, self._rank(pattern))
        return shared

    def _substitute(self, pair: Pair, node: int) -> None:
        (first, second), counts = pair, self.counts
        nodes, created = sorted({first.node, second.node, node}), set[Pattern]()
        for column in self.columns:
            if first.node not in column or second.node not in column:
                continue
            changed, partners = column, _terms(column[second.node])
            for a in sorted(_terms(column[first.node])):
                base = a.shift - first.shift
                b = second.node, base + second.shift, a.sign * second.sign
                if b in partners and (without := _without(_without(changed, a), Term(*b))):
                    own = without.get(node, [Form()])[0]
                    changed = without | {node: [own | {Term(node, base, a.sign)}]}
            if changed is not column:
                for pattern in _patterns(column, nodes):
                    counts[pattern] -= 1
                column.update(changed)
                counts.update(patterns := _patterns(column, nodes))
                created.update([pattern for pattern in patterns if pattern[1] == node])
        for pattern in created:
            if self.counts[pattern] > 1:
                heapq.heappush(self.queue, self._rank(pattern))


def _without(column: Column, term: Term) -> Column:
    """With the forms that have `term`, less that term; or empty if there is none."""
    forms = [form - {term} for form in column.get(term.node, ()) if term in form]
    return column | {term.node: forms} if forms else {}
