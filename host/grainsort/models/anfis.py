"""Jang's adaptive neuro-fuzzy inference system, with one output for each class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve

from grainsort.arrays import Floats, Ints
from grainsort.models.base import Classifier, require, standard_scale, varies
from grainsort.program.floats import Anfis

MAX_RULES = 256
_NARROWEST = 0.25  # of a deviation: steeper memberships would need longer tables
_TAIL = 0.15  # of each class
_ROWS_AT_ONCE = 2048
_GRADE_NAMES = {2: ("low", "high"), 3: ("low", "medium", "high")}


def grade_names(memberships: int) -> tuple[str, ...]:
    """What to call an input's memberships, from the lowest centre up."""
    return _GRADE_NAMES.get(memberships, tuple(f"level {k + 1}" for k in range(memberships)))


def fuzzy_c_means(values: Floats, clusters: int) -> tuple[Floats, Floats]:
    """The centres and deviations of fuzzy clusters along one input, with fuzzifier 2."""
    centres = np.linspace(np.quantile(values, 0.1), np.quantile(values, 0.9), clusters)
    for _ in range(30):
        squares = (values[:, None] - centres) ** 2
        closeness = 1 / (squares + 1e-9)
        grades = closeness / closeness.sum(axis=1, keepdims=True)
        centres = values @ grades**2 / (grades**2).sum(axis=0)
    return centres, np.sqrt((grades * squares).sum(axis=0) / grades.sum(axis=0))


def _bulk(features: Floats, targets: Ints) -> tuple[Floats, Floats]:
    """Where the classes meet. Long tails would waste memberships and table entries."""
    ends = [np.quantile(features[targets == c], [_TAIL, 1 - _TAIL], axis=0) for c in set(targets)]
    low, high = np.min(ends, axis=0)[0], np.max(ends, axis=0)[1]
    flat = ~varies(features) | (high - low <= 0.01 * np.ptp(features, axis=0))
    margin = np.where(varies(features), 0, 1 + np.abs(low))
    return (
        np.where(flat, features.min(axis=0) - margin, low),
        np.where(flat, features.max(axis=0) + margin, high),
    )


class AnfisClassifier(Classifier[Anfis]):
    """`memberships` Gaussians on each input, and a linear rule for each combination of them.

    Fuzzy c-means places the Gaussians. Each of the `epochs` moves them down the gradient by
    `step` deviations, halved whenever that fails to help, and solves for the consequents by least
    squares. The ridge term `alpha` draws each rule towards the mean of all rules, which keeps
    seldom-fired rules sensible and small enough for fixed point.

    A grid of more than `max_rules` rules is refused. By default there are 3 memberships, or as
    many as fit: with over eight inputs that is 1, a single linear rule, so select features first.
    """

    def __init__(
        self,
        memberships: int | None = None,
        *,
        alpha: float = 0.1,
        epochs: int = 10,
        step: float = 0.2,
        max_rules: int = MAX_RULES,
    ) -> None:
        self.memberships = memberships
        self.alpha = alpha
        self.epochs = epochs
        self.step = step
        self.max_rules = max_rules

    def _learn(self, features: Floats, targets: Ints) -> Anfis:
        each = self._memberships(features.shape[1])
        low, high = _bulk(features, targets)
        held = np.clip(features, low, high)
        mean, scale = held.mean(axis=0), standard_scale(held)
        rows, wanted = (held - mean) / scale, np.eye(len(self.classes_))[targets]
        clusters = np.array([fuzzy_c_means(column, each) for column in rows.T])
        centres, widths = clusters[:, 0], np.maximum(clusters[:, 1], _NARROWEST)
        blank = np.zeros((each ** len(low), len(low) + 1, wanted.shape[1]))
        start = Anfis((low - mean) / scale, (high - mean) / scale, centres, widths, blank)
        model, loss = self._solved(start, rows, wanted)
        self.loss_curve_, step = [loss], self.step
        for _ in range(self.epochs):
            slope = premise_gradient(model, rows, wanted)
            move = step * slope / (np.linalg.norm(slope) + 1e-12)
            centres, widths = (
                model.centres - move[0],
                np.maximum(model.widths - move[1], _NARROWEST),
            )
            trial = self._solved(replace(model, centres=centres, widths=widths), rows, wanted)
            if trial[1] < loss:
                model, loss = trial
            else:
                step /= 2
            self.loss_curve_.append(loss)
        return in_raw_units(model, mean, scale)

    def _memberships(self, n_inputs: int) -> int:
        if self.memberships is None:
            return next((each for each in (3, 2) if each**n_inputs <= self.max_rules), 1)
        require(self.memberships > 0 < self.alpha, "memberships and alpha must be positive")
        require(
            self.memberships**n_inputs <= self.max_rules,
            f"{self.memberships} memberships on each of {n_inputs} features make "
            f"{self.memberships}^{n_inputs} rules, and at most {self.max_rules} are allowed; "
            "select fewer features (such as haralick-mean, which has 4) or use fewer memberships",
        )
        return self.memberships

    def _solved(self, model: Anfis, rows: Floats, wanted: Floats) -> tuple[Anfis, float]:
        """The best consequents for the model's memberships, and their mean loss."""
        n_rules, n_terms, _ = shape = model.consequents.shape
        gram = np.zeros((n_rules * n_terms,) * 2)
        for term in range(n_terms):
            gram[term::n_terms, term::n_terms] = self.alpha * (np.eye(n_rules) - 0.99 / n_rules)
        moments = np.zeros((len(gram), wanted.shape[1]))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            terms = model.terms(rows[start : start + _ROWS_AT_ONCE])
            gram += terms.T @ terms
            moments += terms.T @ wanted[start : start + _ROWS_AT_ONCE]
        consequents = solve(gram, moments, assume_a="pos")
        loss = 0.5 * (1 - np.vdot(consequents, moments) / len(rows))
        return replace(model, consequents=consequents.reshape(shape)), float(loss)

    def outputs(self, X: ArrayLike) -> Floats:
        return self._scores(X)

    def describe(self) -> str:
        return f"ANFIS, {len(self.model_.consequents)} rules on {self.n_features_in_} features"

    def rules(self, names: Sequence[str] | None = None) -> list[str]:
        """Each rule as a sentence, with `names` for the features."""
        unnamed = [f"x{k}" for k in range(self.n_features_in_)]
        features = getattr(self, "feature_names_in_", unnamed) if names is None else names
        return rule_texts(self.model_, features, self.classes_.tolist())


def premise_gradient(model: Anfis, rows: Floats, wanted: Floats) -> Floats:
    """The slope of half the summed squared error in the centres, then in the widths."""
    n_inputs, each = model.centres.shape
    errors = model.scores(rows) - wanted
    extended = np.column_stack([rows, np.ones(len(rows))])
    by_term = (extended[:, :, None] * errors[:, None]).reshape(len(rows), -1)
    blame = by_term @ model.consequents.reshape(len(model.consequents), -1).T
    strengths = model.strengths(rows)
    by_rule = strengths * (blame - (strengths * blame).sum(axis=1, keepdims=True))
    uses = np.eye(each)[np.array(list(np.ndindex(*[each] * n_inputs)))]
    by_grade = np.tensordot(by_rule, uses, axes=1)
    offsets = (rows[:, :, None] - model.centres) / model.widths
    return np.stack([(by_grade * offsets**power).sum(axis=0) / model.widths for power in (1, 2)])


def in_raw_units(model: Anfis, centre: Floats, scale: Floats) -> Anfis:
    """The same function of x that `model` is of `(x - centre) / scale`."""
    slopes = model.consequents[:, :-1] / scale[:, None]
    constants = model.consequents[:, -1] - centre @ slopes
    return Anfis(
        model.low * scale + centre,
        model.high * scale + centre,
        model.centres * scale[:, None] + centre[:, None],
        model.widths * scale[:, None],
        np.concatenate([slopes, constants[:, None]], axis=1),
    )


def rule_texts(model: Anfis, features: Sequence[str], classes: Sequence[str]) -> list[str]:
    """For each rule: its condition, then a line with each class's score."""
    n_inputs, each = model.centres.shape
    ranks, names = model.centres.argsort(axis=1).argsort(axis=1), grade_names(each)
    texts = []
    for grades, consequent in zip(np.ndindex(*[each] * n_inputs), model.consequents, strict=True):
        conditions = (
            f"{features[k]} is {names[ranks[k, grade]]} (about {model.centres[k, grade]:.3g})"
            for k, grade in enumerate(grades)
        )
        lines = [f"if {' and '.join(conditions)} then"]
        for name, (*slopes, constant) in zip(classes, consequent.T, strict=True):
            terms = (
                f" {'-' if slope < 0 else '+'} {abs(slope):.4g} * {feature}"
                for slope, feature in zip(slopes, features, strict=True)
            )
            lines.append(f"  {name} = {constant:.4g}{''.join(terms)}")
        texts.append("\n".join(lines))
    return texts
