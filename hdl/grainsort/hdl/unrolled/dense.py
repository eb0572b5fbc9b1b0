"""A dense layer with constant weights, as shared shift-and-add trees."""

import heapq
from dataclasses import dataclass
from itertools import count

from grainsort.hdl.unrolled.arithmetic import add
from grainsort.hdl.unrolled.pipeline import Pipeline
from grainsort.hdl.unrolled.sharing import Term, plan_sums
from grainsort.hdl.unrolled.word import Word
from grainsort.program import Dense


@dataclass(frozen=True)
class _Sum:
    """A partial sum, with the weight of each input in it, which gives its exact range."""

    word: Word
    weights: dict[int, int]


class _Layer:
    def __init__(self, pipe: Pipeline, inputs: list[Word]) -> None:
        self.pipe = pipe
        self.inputs = inputs
        self.nodes = [_Sum(word, {index: 1}) for index, word in enumerate(inputs)]

    def term(self, term: Term) -> _Sum:
        node, factor = self.nodes[term.node], term.sign << term.shift
        word = node.word << term.shift
        weights = {index: weight * factor for index, weight in node.weights.items()}
        return _Sum(word if term.sign > 0 else -word, weights)

    def add(self, a: _Sum, b: _Sum) -> _Sum:
        weights = {k: a.weights.get(k, 0) + b.weights.get(k, 0) for k in a.weights | b.weights}
        ends = [(w * self.inputs[k].low, w * self.inputs[k].high) for k, w in weights.items()]
        low, high = sum(map(min, ends)), sum(map(max, ends))
        return _Sum(add(self.pipe, a.word, b.word, low, high), weights)

    def total(self, terms: list[Term]) -> Word:
        """Add the two earliest sums until one is left; among equals, the two smallest."""
        order = count()

        def ranked(part: _Sum) -> tuple[int, int, int, int, _Sum]:
            word = part.word
            return word.stage, round(word.ready / 2), word.high - word.low, next(order), part

        queue = sorted(ranked(self.term(term)) for term in terms)
        while len(queue) > 1:
            a, b = heapq.heappop(queue)[-1], heapq.heappop(queue)[-1]
            heapq.heappush(queue, ranked(self.add(a, b)))
        return queue[0][-1].word if queue else Word.constant(0)


def dense(pipe: Pipeline, inputs: list[Word], operation: Dense) -> list[Word]:
    plan = plan_sums(operation.weights)
    layer = _Layer(pipe, inputs)
    for a, b in plan.shared:
        layer.nodes.append(layer.add(layer.term(a), layer.term(b)))
    return [
        layer.total(terms).plus(bias)
        for terms, bias in zip(plan.outputs, operation.bias.tolist(), strict=True)
    ]
