"""Importing from end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from grainsort.arrays import Floats, Ints
from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.models.base import in_batches
from grainsort.models.gating import fit_gate
from grainsort.models.quantisation import AGREEMENT
from grainsort.program import Datapath
from grainsort.program.activations import Curve, Logistic, Relu, Steps
from grainsort.program.floats import Mlp, Network
from grainsort.runtime import Model
from grainsort.runtime.record import TrainingRecord
from grainsort.training.dataset import prepare
from grainsort.training.importing.calibration import Calibrated, calibrate
from grainsort.training.importing.naming import name_outputs
from grainsort.training.importing.network import NetworkSource

_MOST_CHECKED = 20_000
_NEAR_TIE = 1e-3  # of the largest score: single precision may decide these either way
_SAME = 1e-4  # of the range of the scores: far less than a quantiser's step changes them
_KINDS = {Relu: "relu", Logistic: "logistic", Curve: "tabulated", Steps: "quantised"}
_LEAST_SKILL, _GOOD_SKILL = 0.2, 0.5  # on a scale from guessing, 0, to no mistakes, 1
_NOT_HELD_OUT = (
    "the network was trained elsewhere, perhaps on the same kernels that it was scored on here, so "
    "its accuracy, and the correction of a lot's shares, come from no held-out test and may be "
    "optimistic; import it with kernels that it has never seen"
)


@dataclass(frozen=True, eq=False)
class Imported:
    model: Model
    bits: int
    agreement: float  # with the original, on the rows given
    same_scores: float | None = None  # the share of them with a quantised original's very scores

    def summary(self) -> dict[str, Any]:
        """Plain values, as `import --json` prints them."""
        model, record = self.model, self.model.training
        return {
            "samples": int(record.confusion.sum()),
            "classes": list(model.classes),
            "features": list(model.features),
            "model": record.description,
            "identity": model.identity,
            "parameters": model.float_model.n_parameters,
            "bits": self.bits,
            "agreement": self.agreement,
            "same_scores": self.same_scores,
            "accuracy": record.accuracy,
            "accuracy_float": record.float_accuracy,
            "unknown": float(record.unknown.sum() / record.confusion.sum()),
            "confusion": record.confusion.tolist(),
            "warnings": list(record.warnings),
        }


@threadpool_limits.wrap(1)  # sums in a fixed order, whatever the number of cores
def import_source(
    source: NetworkSource,
    samples: Samples,
    *,
    classes: Sequence[str] | None = None,
    bits: int | None = None,
    seed: int = 0,
) -> Imported:
    """Quantise `source` and fit its gate on `samples`, whose columns are its inputs in order."""
    data, features = prepare(samples, to_learn=False), samples.features
    answers = _checked_answers(source, features)
    names, targets, warnings = name_outputs(source, data, answers, classes)
    cautions = _check_recall(source, targets, answers)
    for_line = bool(samples.imaging and samples.imaging.detection)
    made = calibrate(source.network, features, targets, answers, bits, seed, for_line=for_line)
    if bits is None:
        _refuse_lossy(source, made, len(features))
    program, codes = made.quantised.program, made.scaling.codes(features)
    best = (scores := program.scores(program.inputs_of(codes))).argmax(axis=1)
    datapath = Datapath(program, fit_gate(codes, best, len(names), data.rows.groups, seed))
    confusion, unknown = np.zeros((2, len(names), len(names)), np.int64)
    np.add.at(confusion, (targets, best), 1)
    np.add.at(unknown, (targets, best), datapath.gate.unknown(codes, best))
    if made.agreement < AGREEMENT:
        cautions.append(_loss(made))
    record = TrainingRecord.of(
        features,
        targets,
        description=_describe(made.float_model),
        seed=seed,
        confusion=confusion,
        unknown=unknown,
        float_accuracy=float(np.mean(answers == targets)),
        warnings=(*data.warnings, *warnings, *cautions, _NOT_HELD_OUT),
        cross_validated=False,
        table_methods=tuple(sorted(samples.methods)),
    )
    model = Model(
        classes=names,
        features=samples.names,
        imaging=samples.imaging,
        scaling=made.scaling,
        float_model=made.float_model,
        datapath=datapath,
        score_step=made.quantised.score_step,
        training=record,
    )
    same = None
    if source.network.is_quantised:
        same = _same_scores(model, in_batches(source.network.scores, features), scores)
    return Imported(model, made.quantised.bits, made.on_rows, same)


def _checked_answers(source: NetworkSource, features: Floats) -> Ints:
    """The class of each row, once the network as it was read is seen to answer as the original."""
    scores = in_batches(source.network.scores, features)
    if not (defined := np.isfinite(scores).all(axis=1)).all():
        raise InputError(
            f"{source.name}: gives a score that is not a number for row {defined.argmin() + 1}; "
            "check that the columns are in its order and units"
        )
    checked = slice(None, None, len(features) // _MOST_CHECKED + 1)
    theirs, ours = source.answers(features[checked]), scores[checked]
    shortfall = ours.max(axis=1) - ours[np.arange(len(ours)), theirs]
    differing = (theirs >= 0) & (shortfall > _NEAR_TIE * np.abs(ours).max(axis=1))
    if differing.mean() > (1 - AGREEMENT) / 2 or (theirs < 0).all():
        raise InputError(
            f"{source.name}: does not answer as its dense layers do; check that it scores each "
            "row alone, with any Softmax or ArgMax taken across two classes or more"
        )
    answers = scores.argmax(axis=1)
    answers[checked] = np.where(theirs < 0, answers[checked], theirs)
    return answers


def _same_scores(model: Model, wanted: Floats, scores: Ints) -> float:
    """The share of rows whose scores are the graph's, apart from a term common to the classes."""
    errors = np.ptp(scores * model.score_step - wanted, axis=1)
    return float(np.mean(errors <= _SAME * np.ptp(wanted)))


def _describe(model: Mlp | Network) -> str:
    sizes = "-".join(map(str, [len(model.weights[0]), *map(len, model.biases)]))
    if len(model.weights) == 1:
        return f"imported linear model {sizes}"
    kinds = dict.fromkeys(_KINDS[type(function)] for function in model.functions)
    return f"imported MLP {sizes}, {' and '.join(kinds)}"


def _check_recall(source: NetworkSource, targets: Ints, answers: Ints) -> list[str]:
    """Warnings, if the original network is often wrong. One that nearly guesses is refused."""
    counts = np.bincount(targets)
    recalls = np.bincount(targets, answers == targets)[counts > 0] / counts[counts > 0]
    guessing = 1 / len(recalls)
    skill = (recalls.mean() - guessing) / (1 - guessing)
    poor = (
        f"the network gets only {100 * recalls.mean():.1f} % of each class right, on average; "
        "check that the columns are in its order and units, and that its scaler is part of it"
    )
    if skill < _LEAST_SKILL:
        raise InputError(f"{source.name}: {poor}")
    return [poor] if skill < _GOOD_SKILL else []


def _loss(made: Calibrated) -> str:
    return (
        f"in {made.quantised.bits} bits the network keeps its answer for only "
        f"{100 * made.agreement:.1f} % of kernels like these"
    )


def _refuse_lossy(source: NetworkSource, made: Calibrated, rows: int) -> None:
    """One row on the border proves nothing, and blends of a few rows are only an estimate."""
    allowed = 1 - AGREEMENT
    if 1 - made.on_rows > max(allowed, 1.5 / rows) or 1 - made.on_blends > 2 * allowed:
        cure = "train it with scaled features and more weight decay"
        if source.network.is_quantised:
            cure = "quantise its inputs, and the sums before any smooth activation, to 10 bits"
        raise InputError(f"{source.name}: {_loss(made)}; {cure}, or accept that with --bits 16")
