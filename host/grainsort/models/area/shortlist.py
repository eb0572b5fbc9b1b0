"""What the search is for, and the designs that it has found."""

import math
from dataclasses import dataclass

from grainsort.models.area.distillation import SoftLabels
from grainsort.program import Dense, Lookup, Program
from grainsort.program.cost import estimate_luts

_FAR_OUT = 0.04  # of accuracy
_CLEARLY_CHEAPER = 1.4, 10  # a factor, and so many LUTs more
_POINT = 0.01  # of accuracy


@dataclass(frozen=True, eq=False)
class SmallCore:
    program: Program
    score_step: float
    luts: int  # estimated
    shortfall: float  # the accuracy that it is expected to lose against the float model
    agreement: float  # the share of kernels to which both give the same class

    def describe(self) -> str:
        first = self.program.operations[0]
        if isinstance(first, Lookup):
            tables, features = len(first.sources), len(set(first.sources.tolist()))
            return f"{tables} table{'s' * (tables > 1)} of {features} feature{'s' * (features > 1)}"
        layers = [step.weights for step in self.program.operations if isinstance(step, Dense)]
        sizes = [*(weights.any(axis=1).sum() for weights in layers), self.program.n_classes]
        weights = sum(int((layer != 0).sum()) for layer in layers)
        return f"{'-'.join(map(str, sizes))} with {weights:,} weights"


class Shortlist:
    """Judges designs on `test`. The best is the cheapest that loses at most `margin`.

    One that passes by less than the share `luck` of the margin must be clearly cheaper.
    With `caution`, a design counts as larger by the factor exp(caution) for each point that it
    loses, or for each margin if that is wider. So LUTs are spent where a few buy much accuracy.
    """

    def __init__(
        self,
        test: SoftLabels,
        plain: tuple[Program, float],
        margin: float,
        luck: float = 0.0,
        caution: float = 0.0,
    ) -> None:
        self._caution = caution / max(margin, _POINT)
        self._test, self._limit, self._margin = test, margin, (1 - luck) * margin
        self._designs = [self._judged(*plain)]
        self.best = self._designs[0]

    def _judged(self, program: Program, score_step: float) -> SmallCore:
        return SmallCore(program, score_step, estimate_luts(program), *self._test.compare(program))

    def add(self, program: Program, score_step: float) -> SmallCore:
        self._designs.append(design := self._judged(program, score_step))
        self.best = min(self.best, design, key=self._rank)
        return design

    def _rank(self, design: SmallCore) -> tuple[float, ...]:
        passes = design is self._designs[0] or design.shortfall <= self._limit
        factor, more = _CLEARLY_CHEAPER if design.shortfall > self._margin else (1, 0)
        size = (design.luts * factor + more) * math.exp(self._caution * design.shortfall)
        return not passes, size, design.shortfall

    @property
    def most_luts(self) -> int:
        """No larger design can be the best, even one as accurate as the teacher."""
        return int(self._rank(self.best)[1] * math.exp(self._caution * self._test.float_loss))

    @property
    def most_shortfall(self) -> float:
        """Nor can a less accurate one."""
        return self._margin

    def is_far_out(self, design: SmallCore) -> bool:
        return design.shortfall > self.most_shortfall + _FAR_OUT

    def should_shrink(self, design: SmallCore) -> bool:
        return design.shortfall <= self._margin

    def outlook(self, design: SmallCore) -> float:
        """Lower for a design that should be better, once it is brought to the limit."""
        return design.luts * max(1, design.shortfall / (self._margin + 1e-4)) ** 2

    def pareto_front(self) -> tuple[SmallCore, ...]:
        front: list[SmallCore] = []
        for design in sorted(self._designs, key=lambda design: (design.luts, design.shortfall)):
            if not front or design is self.best or design.shortfall < front[-1].shortfall:
                front.append(design)
        return tuple(front)


class BudgetShortlist(Shortlist):
    """The best is the most accurate design of at most `luts`, or else the smallest."""

    def __init__(self, test: SoftLabels, plain: tuple[Program, float], luts: int) -> None:
        super().__init__(test, plain, margin=1.0)
        self._luts = luts

    def _rank(self, design: SmallCore) -> tuple[float, ...]:
        return max(design.luts, self._luts), design.shortfall, design.luts

    @property
    def most_luts(self) -> int:
        return self._luts

    @property
    def most_shortfall(self) -> float:
        return self.best.shortfall if self.best.luts <= self._luts else 1.0

    def should_shrink(self, design: SmallCore) -> bool:
        return design.luts > self._luts

    def outlook(self, design: SmallCore) -> float:
        return (design.shortfall + self._test.float_loss) * max(1, design.luts / self._luts) ** 2
