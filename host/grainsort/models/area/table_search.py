"""Looks among sums of tables: grows an additive model, then thins it, rounding at each size."""

from grainsort.models.area.additive import Additive, Binned, shrinking
from grainsort.models.area.biases import tuned, without_low_bits
from grainsort.models.area.distillation import SoftLabels
from grainsort.models.area.shortlist import Shortlist
from grainsort.models.area.tables import Tables

_MOST_EDGES, _MOST_EDGES_A_CLASS = 128, 7
_FEWEST_LUTS_AN_EDGE = 3
_STEPS = (0.13, 0.18, 0.24, 0.31, 0.4, 0.48, 0.56, 0.65, 0.77, 0.92, 1.1)  # log-odds


def search_tables(train: SoftLabels, found: Shortlist, sharpness: int) -> None:
    n_classes, n_features = train.probabilities.shape[1], train.units.shape[1]
    most = min(_MOST_EDGES, n_classes * min(_MOST_EDGES_A_CLASS, n_features))
    model = Additive.flat(Binned.of(train, sharpness))
    while len(model.edges) < most:
        model = model.grown(1 + len(model.edges) // 4)
    for smaller in shrinking(model):
        may_fit = _FEWEST_LUTS_AN_EDGE * len(smaller.edges) <= found.most_luts
        if may_fit and not _try_steps(smaller, train, found, sharpness):
            break


def _try_steps(model: Additive, train: SoftLabels, found: Shortlist, sharpness: int) -> bool:
    """Rounds ever more coarsely. Says whether a smaller model is still worth trying."""
    skip_below = 0.0
    for step in _STEPS:
        if step < skip_below:
            continue
        if not (program := Tables(model, sharpness * step).program()):
            break
        design = found.add(tuned(program, step, train), step)
        if design.shortfall <= found.most_shortfall:  # the ranking may do without a bit
            found.add(tuned(without_low_bits(program, 1), 2 * step, train), 2 * step)
        if step == _STEPS[0] and found.is_far_out(design):
            return False
        if design.shortfall > 1.2 * found.most_shortfall + 0.002:
            break
        # Twice the step takes about a bit from each table.
        skip_below = step * 2 ** min(1.5, (design.luts - found.most_luts) / len(model.edges) - 0.7)
    return True
