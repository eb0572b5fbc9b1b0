"""The results of training and comparing, as text for a terminal."""

from collections.abc import Sequence

from grainsort.data.table import listed
from grainsort.training import Outcome
from grainsort.training.comparison import Comparison, RankedModel
from grainsort.training.validation import Validation

_MOST_NAMED = 24
_MOST_COLUMNS = 12


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def _aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Columns padded to one width each: the first `left` hold text, the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if k < left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)


def describe_training(outcome: Outcome) -> str:
    model, found = outcome.model, outcome.validation
    names = [_printable(name) for name in model.features]
    if len(names) > _MOST_NAMED:
        names[3:-1] = ["..."]
    unused = [_printable(name.removeprefix("column ")) for name in outcome.unused_columns]
    scale = model.imaging and model.imaging.dpi
    return "\n".join(
        [
            f"Data      {len(outcome.data.rows):,} kernels of {len(model.classes)} classes"
            + (f", at {scale:g} dpi" if scale else ""),
            f"Features  {len(model.features)}: {', '.join(names)}",
            *([f"Left out  {listed(unused, most=_MOST_NAMED)}"] if unused else []),
            *_filters(outcome),
            *_size(outcome),
            "",
            f"Cross-validated in {outcome.folds_text}:",
            *_scores(found),
            "",
            *_confusion(outcome),
            *(line for item in outcome.held_out.items() for line in _held_out(*item)),
        ]
    )


def _scores(found: Validation) -> list[str]:
    low, high = found.interval
    return [
        f"  fixed point  {_percent(found.accuracy)}"
        f"  (95 % interval {100 * low:.1f} to {_percent(high)})",
        f"  float        {_percent(found.float_accuracy)}"
        f"  (mean absolute output error {found.mean_absolute_error:.3f})",
        f"  unknown      {_percent(found.unknown.mean())}",
    ]


def _held_out(split: str, part: Validation) -> list[str]:
    return ["", f"The {split} split, {len(part.rows):,} kernels never trained on:", *_scores(part)]


def _filters(outcome: Outcome) -> list[str]:
    imaging = outcome.model.imaging
    if not (imaging and (filters := imaging.filters)):
        return []
    channels = "-".join(str(len(bounds)) for bounds in filters.bounds[1:])
    scale = f", on pictures made {imaging.shrink} times smaller" * (imaging.shrink > 1)
    return [f"Filters   {channels} channels, {filters.n_weights:,} weights{scale}"]


def _size(outcome: Outcome) -> list[str]:
    model, quantised = outcome.model, outcome.fitted.quantised
    agreement = f"the same class as float for {_percent(quantised.agreement)}"
    if frontier := outcome.fitted.frontier:
        return [
            f"Model     {model.training.description}",
            f"Logic     about {frontier.chosen.luts:,} LUTs (estimated), with inputs of up to "
            f"{quantised.bits} bits; {agreement}",
            f"          the folds' accuracy is that of their own designs, of "
            f"{min(outcome.validation.luts):,} to {max(outcome.validation.luts):,} LUTs",
        ]
    return [
        f"Model     {model.training.description}; {model.float_model.n_parameters:,} parameters",
        f"Words     {quantised.bits} bits; {agreement}",
    ]


def _confusion(outcome: Outcome) -> list[str]:
    found, classes = outcome.validation, [_printable(name) for name in outcome.model.classes]
    shown = len(classes) if len(classes) <= _MOST_COLUMNS else 0
    rows = [["true \\ called" if shown else "class", *classes[:shown], "recall", "precision"]]
    for k, name in enumerate(classes):
        counts = (f"{count:,}" for count in found.confusion[k, :shown])
        rows.append([name, *counts, _percent(found.recall[k]), _percent(found.precision[k])])
    return _aligned(rows)


def describe_comparison(comparison: Comparison) -> str:
    data = comparison.data
    lines = [
        f"{len(data.rows):,} kernels of {len(data.classes)} classes, "
        f"cross-validated in {data.folds_text(comparison.folds)}",
        "",
        *_ranking("model", comparison.models),
    ]
    if comparison.feature_groups:
        lines += ["", *_ranking("features", comparison.feature_groups)]
    return "\n".join(lines)


def _ranking(heading: str, entries: Sequence[RankedModel]) -> list[str]:
    rows = [[heading, "", "fixed point", "95 % interval", "float", "error", "parameters", "bits"]]
    for entry in entries:
        error = entry.mean_absolute_error
        rows.append(
            [
                entry.name,
                entry.description.removeprefix(entry.name).lstrip(" ,"),
                _percent(entry.cv_accuracy) if entry.bits else "-",
                " to ".join(f"{100 * end:.1f}" for end in entry.cv_interval),
                _percent(entry.cv_accuracy_float),
                "-" if error is None else f"{error:.3f}",
                f"{entry.parameters:,}",
                str(entry.bits or "-"),
            ]
        )
    return _aligned(rows, left=2)
