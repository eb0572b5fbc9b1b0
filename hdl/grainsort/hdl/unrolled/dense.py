"""A dense layer with constant weights, as shared shift-and-add trees."""

import heapq
from collections import Counter
from dataclasses import dataclass
from itertools import count

import numpy as np

from grainsort.arrays import Bools, Ints
from grainsort.hdl.unrolled.arithmetic import add, add_three, line_up, scale_in_dsp
from grainsort.hdl.unrolled.pipeline import Pipeline
from grainsort.hdl.unrolled.sharing import Term, plan_sums, signed_digits
from grainsort.hdl.unrolled.word import Word
from grainsort.program import Dense

_DSP_BITS = 17  # unsigned, on a DSP48's narrower port
_DIGITS_WORTH_A_DSP = 3


@dataclass(frozen=True)
class _PartialSum:
    """A partial sum, with the weight of each input in it, which gives its exact range."""

    word: Word
    weights: dict[int, int]


class _Layer:
    def __init__(self, pipe: Pipeline, inputs: list[Word]) -> None:
        self.pipe = pipe
        self.inputs = inputs
        self.nodes = [_PartialSum(word, {index: 1}) for index, word in enumerate(inputs)]

    def term(self, term: Term) -> _PartialSum:
        node, factor = self.nodes[term.node], term.sign << term.shift
        word = node.word << term.shift
        weights = {index: weight * factor for index, weight in node.weights.items()}
        return _PartialSum(word if term.sign > 0 else -word, weights)

    def add(self, *parts: _PartialSum) -> _PartialSum:
        weights: Counter[int] = Counter()
        for part in parts:
            weights.update(part.weights)
        ends = [(w * self.inputs[k].low, w * self.inputs[k].high) for k, w in weights.items()]
        low, high = sum(map(min, ends)), sum(map(max, ends))
        words = [part.word for part in parts]
        if len(words) == 3:
            return _PartialSum(add_three(self.pipe, words, low, high), weights)
        return _PartialSum(add(self.pipe, words[0], words[1], low, high), weights)

    def product(self, index: int, weight: int) -> _PartialSum:
        return _PartialSum(scale_in_dsp(self.pipe, self.inputs[index], weight), {index: weight})

    def total(self, parts: list[_PartialSum]) -> Word:
        """Add the two earliest sums until one is left; among equals, the two smallest.

        A third joins them if it is as early and lines up with them.
        """
        order = count()

        def ranked(part: _PartialSum) -> tuple[int, int, int, int, _PartialSum]:
            word = part.word
            return word.stage, round(word.ready / 2), word.high - word.low, next(order), part

        queue = sorted(map(ranked, parts))
        while len(queue) > 1:
            taken = [heapq.heappop(queue), heapq.heappop(queue)]
            is_as_early = queue and queue[0][:2] == taken[1][:2]
            if is_as_early and line_up([entry[-1].word for entry in (*taken, queue[0])]):
                taken.append(heapq.heappop(queue))
            heapq.heappush(queue, ranked(self.add(*(entry[-1] for entry in taken))))
        return queue[0][-1].word if queue else Word.constant(0)


def _claim_dsps(pipe: Pipeline, inputs: list[Word], weights: Ints) -> Bools:
    """Give the DSPs that are left to the weights that would need the most adders."""
    digits = np.array([[len(list(signed_digits(w))) for w in row] for row in weights.tolist()])
    digits[[not 2 <= len(word.bits) <= _DSP_BITS for word in inputs]] = 0
    digits[np.abs(weights) >> _DSP_BITS > 0] = 0
    claimed = np.zeros(weights.shape, dtype=bool)
    claimed.flat[np.argsort(-digits, axis=None, kind="stable")[: pipe.spare_dsps]] = True
    claimed &= digits >= _DIGITS_WORTH_A_DSP
    pipe.spare_dsps -= int(claimed.sum())
    return claimed


def dense(pipe: Pipeline, inputs: list[Word], operation: Dense) -> list[Word]:
    in_dsps = _claim_dsps(pipe, inputs, operation.weights)
    plan = plan_sums(operation.weights * ~in_dsps, [len(word.bits) for word in inputs])
    layer = _Layer(pipe, inputs)
    pipe.element = "shared"
    for a, b in plan.shared:
        layer.nodes.append(layer.add(layer.term(a), layer.term(b)))
    outputs = []
    for column, terms in enumerate(pipe.each(plan.outputs)):
        parts = [layer.term(term) for term in terms]
        for row in np.flatnonzero(in_dsps[:, column]).tolist():
            parts.append(layer.product(row, int(operation.weights[row, column])))
        outputs.append(layer.total(parts).plus(int(operation.bias[column])))
    return outputs
