"""Rounds an additive model's curves to tables of few bits. Each bit of a table costs one LUT."""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.area.additive import LEVELS, Additive, Edge
from grainsort.models.area.distillation import cross_entropy
from grainsort.program import Dense, Lookup, Program
from grainsort.program.cost import FREE_TABLE_BITS

_MOST_BITS = 7
_VALUES = np.arange(-(1 << _MOST_BITS) // 2, (1 << _MOST_BITS) // 2 + 1)
_FARTHEST = 24.0  # beyond this lead, a kernel's loss is a straight line
_PRIOR = 0.003  # holds a level with few kernels near its curve, in kernels a squared nat
_SWEEPS = 3
_THRIFT = 2  # dearer bits make tables saturate, which does less harm than a coarser step


class Tables:
    """Whole numbers of `step` in the model's scores. A bit must save `price` nats of loss."""

    def __init__(self, model: Additive, step: float) -> None:
        self.data, self.edges, self.step = model.data, list(model.edges), step
        self._curves = model.curves / step
        self.tables, self.bias = self._curves.copy(), model.bias / step
        self._scores = model.scores.astype(np.float64) / step
        # The price at which this step is right: one more bit in every table would not pay.
        p = cross_entropy(model.scores, model.data.wanted)[0]
        noise = (p * (1 - p)).mean(axis=1)[[edge.target for edge in self.edges]].sum() / 24
        self.price = _THRIFT * 2 * np.log(2) * noise * step**2 / (len(self.edges) + len(self.bias))
        self._reach = int(_FARTHEST / step)
        odds = np.arange(-self._reach, self._reach + 2)
        self._softplus = np.logaddexp(0, step * (odds[:, None] + _VALUES))
        self._wanted = [
            np.bincount(self.data.levels[edge.feature], self.data.wanted[edge.target], LEVELS)
            for edge in self.edges
        ]
        for sweep in range(_SWEEPS):
            for index in range(len(self.edges)):
                self._round(index, self.price * (sweep + 1) / _SWEEPS)

    def _round(self, index: int, price: float) -> None:
        """The best table for one edge, and its class's bias, while all others stay."""
        edge, old = self.edges[index], self.tables[index]
        levels, scores = self.data.levels[edge.feature], self._scores[edge.target]
        centre = np.round((old.max() + old.min()) / 2)
        losses = self._losses(edge, scores - (old - centre)[levels]) - self.step * np.outer(
            self._wanted[index], _VALUES
        )
        curve = self._curves[index]
        pull = _VALUES - (curve + (old - curve).mean() - centre)[:, None]
        losses += _PRIOR * (self.step * pull) ** 2
        table = _cheapest(losses / len(levels), price) + centre
        scores += (table - old)[levels]
        self.tables[index] = table

    def _losses(self, edge: Edge, scores: Floats) -> Floats:
        """By level, the softplus of the class's log-odds once each value is added to `scores`."""
        others = np.delete(self._scores, edge.target, axis=0).astype(np.float32) * self.step
        top = others.max(axis=0)
        rivals = top + np.log(np.exp(np.maximum(others - top, -25)).sum(axis=0))
        places = (scores - rivals / self.step).clip(-self._reach, self._reach) + self._reach
        below, width = places.astype(np.intp), len(self._softplus)
        cells, above = self.data.levels[edge.feature] * width + below, places - below
        counts = np.bincount(cells, 1 - above, LEVELS * width).astype(np.float64, copy=False)
        counts += np.bincount(cells + 1, above, LEVELS * width)
        return counts.reshape(LEVELS, width) @ self._softplus

    def program(self) -> Program | None:
        lows = self.tables.min(axis=1)
        tables, bias = np.round(self.tables - lows[:, None]).astype(np.int64), self.bias.copy()
        features, targets = np.array(self.edges, dtype=np.int64).T
        np.add.at(bias, targets, lows)
        if not (used := tables.any(axis=1)).any():
            return None
        tables, features, targets = tables[used], features[used], targets[used]
        # A table's low bits that never change move into its weight.
        common = np.bitwise_or.reduce(tables, axis=1)
        common &= -common
        weights = (targets[:, None] == np.arange(len(bias))) * common[:, None]
        bits = np.ones(len(self.data.levels), np.int64)
        bits[features] = FREE_TABLE_BITS
        choices = np.arange(len(tables), dtype=np.int64)
        lookup = Lookup(tables // common[:, None], -LEVELS // 2, features, choices)
        return Program(bits, (lookup, Dense(weights, np.round(bias).astype(np.int64))))


def _windows() -> tuple[Ints, Ints, Ints]:
    """Each set of values that a table can take: its lowest, its spacing and its bits."""
    found = [
        (low, spacing, bits)
        for spacing in (1, 2)
        for bits in range(spacing - 1, _MOST_BITS + 1)
        for low in range(len(_VALUES) - spacing * ((1 << bits) - 1))
    ]
    lows, spacings, bits = np.array(found).T
    return lows, spacings, bits


_LOWS, _SPACINGS, _BITS = _windows()


def _cheapest(losses: Floats, price: float) -> Ints:
    """`losses` are by level and value, and convex in the value."""
    best = losses.argmin(axis=1)[:, None]
    levels = np.arange(LEVELS)[:, None]
    before = losses[levels, np.maximum(best - 1, 0)]
    after = losses[levels, np.minimum(best + 1, len(_VALUES) - 1)]
    nudged = best + (best - _LOWS) % _SPACINGS * np.where(after < before, 1, -1)
    places = nudged.clip(_LOWS, _LOWS + _SPACINGS * ((1 << _BITS) - 1))
    totals = losses[levels, places].sum(axis=0) + price * _BITS
    return _VALUES[places[:, totals.argmin()]]
