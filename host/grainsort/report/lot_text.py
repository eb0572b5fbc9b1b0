"""Lots and evaluations as plain text."""

from collections.abc import Sequence

from grainsort.lot.assessment import Lot
from grainsort.lot.evaluation import Evaluation, GoodEvaluation
from grainsort.lot.grades import GradeResult
from grainsort.lot.shares import Interval, wilson
from grainsort.runtime.good_product import REASONS


def lot_text(lot: Lot, device: str, scale: str | None = None) -> str:
    tally, shown = lot.tally, "share" if lot.model.good else "corrected"
    rows = [["class", "count", *(("counted", shown, "95 % interval") if lot.shares else ())]]
    rows[0] += ["by area", "95 % interval"] if lot.shares_by_area else []
    for name, count in zip(lot.model.classes, tally.counts.tolist(), strict=True):
        rows.append([name, f"{count:,}"])
        if share := lot.shares.get(name):
            rows[-1] += [
                _percent(count / lot.counted_among),
                _percent(share.estimate),
                _span(share),
            ]
        if share := lot.shares_by_area.get(name):
            rows[-1] += [_percent(share.estimate), _span(share)]
    rows.append(["unknown", f"{tally.unknown:,}"])
    rows += [[f"  {reason}", f"{count:,}"] for reason, count in (tally.reasons or {}).items()]
    rows.append(["clump", f"{tally.clump:,}"])
    rows.append(["total", f"{tally.total:,}"])
    lines = [*_aligned(rows), ""]
    if lot.unlike:
        lines.append("No shares: the lot is unlike the training data.")
    lines += map(_grade_line, lot.grades)
    if brokens := lot.brokens:
        shares = {"count": brokens.share, "area": brokens.share_by_area}
        parts = (f"{_percent(s.estimate)} by {by} ({_span(s)})" for by, s in shares.items() if s)
        lines.append(f"Broken, by length: {brokens.count:,} kernels, {', '.join(parts)}.")
    if weight := lot.thousand_kernel_weight:
        lines.append(f"Thousand-kernel weight: {weight:,.1f} g, from {tally.weighed:,} kernels.")
    if value := lot.value:
        lines.append(f"Value: {value.estimate:,.2f} ({value.low:,.2f} to {value.high:,.2f}).")
    if tally.border:
        lines.append(f"Cut by the border and left out: {tally.border:,}.")
    lines.append(f"Kernels with a saturated input: {tally.saturated:,}.")
    if scale:
        lines.append(f"Scale: {scale}.")
    return "\n".join([*lines, f"Model {lot.model.identity} on {device}."])


def good_evaluation_text(evaluation: GoodEvaluation) -> str:
    rows = [["class", "kernels", "unknown", "95 % interval", *REASONS]]
    for name, reasons in evaluation.reasons.items():
        share = wilson(sum(reasons.values()), kernels := evaluation.kernels[name])
        rows.append([name, f"{kernels:,}", _percent(share.estimate), _span(share)])
        rows[-1] += [f"{count:,}" for count in reasons.values()]
    return "\n".join([*_aligned(rows), "", f"Device: {evaluation.device}."])


def evaluation_text(evaluation: Evaluation | GoodEvaluation) -> str:
    if isinstance(evaluation, GoodEvaluation):
        return good_evaluation_text(evaluation)

    def shown(shares: list[float | None]) -> list[str]:
        return ["-" if share is None else _percent(share) for share in shares]

    accuracy, classes = evaluation.accuracy, evaluation.classes
    rows = [["true \\ best", *classes, "recall"]]
    recalls = shown(evaluation.recall())
    for name, counts, recall in zip(classes, evaluation.confusion.tolist(), recalls, strict=True):
        rows.append([name, *map(str, counts), recall])
    rows.append(["precision", *shown(evaluation.precision())])
    lines = [
        f"Accuracy: {_percent(accuracy.estimate)} (95 % interval {_span(accuracy)}) "
        f"on {evaluation.samples:,} kernels"
        + (f" of the {evaluation.split} split." if evaluation.split else "."),
        "",
        *_aligned(rows),
        "",
        f"Called unknown: {evaluation.unknown:,}. Saturated: {evaluation.saturated:,}.",
    ]
    if evaluation.strangers:
        lines.append(
            f"Of {evaluation.strangers:,} kernels of other classes, "
            f"{evaluation.strangers_unknown:,} were called unknown."
        )
    return "\n".join([*lines, f"Device: {evaluation.device}."])


def _grade_line(result: GradeResult) -> str:
    choices = f" ({' or '.join(result.possible)})" if len(result.possible) > 1 else ""
    return (
        f"{result.standard.name}: {result.grade}{choices}, with {_span(result.graded_share)} "
        f"{' or '.join(result.classes)} by {result.basis}. Not an official grade."
    )


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def _span(share: Interval) -> str:
    return f"{100 * share.low:.1f} to {_percent(share.high)}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left and the others to the right. Rows may stop short."""
    widths = [max(len(row[i]) for row in rows if i < len(row)) for i in range(len(rows[0]))]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]
