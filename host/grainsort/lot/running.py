"""The lot that a running line has seen so far."""

from grainsort.lot.assessment import Lot, assess
from grainsort.lot.drift import describe_shift
from grainsort.lot.tally import Tally
from grainsort.runtime.line import Snapshot
from grainsort.runtime.line.settings import model_warnings

_MANY_SPECKS = 20


def warnings_of(snapshot: Snapshot, specks: int = _MANY_SPECKS) -> list[str]:
    """A run that is still going may see a few specks before its first kernel."""
    if snapshot.state.specks < specks or snapshot.total:
        return snapshot.warnings
    tiny = "every object was too small for this model; check the scale and the model"
    return [*snapshot.warnings, tiny]


def drift_of(snapshot: Snapshot) -> str | None:
    """How the latest kernels differ from the training data, if they do."""
    return describe_shift(snapshot.model, *snapshot.recent_kernels())


def lot_of(snapshot: Snapshot) -> Lot:
    unknown, clump, border = snapshot.counts[-3:].tolist()
    areas = snapshot.areas[:, :-2]
    counts, reasons = snapshot.counts[:-3], snapshot.reasons
    tally = Tally(counts, unknown, clump, border, snapshot.saturated, areas=areas, reasons=reasons)
    warnings = [*model_warnings(snapshot.model), *warnings_of(snapshot, specks=1)]
    return assess(snapshot.model, tally, drift=drift_of(snapshot), warnings=warnings)
