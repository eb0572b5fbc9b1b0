"""A data set's val and test splits, as rows that can score a model and never teach it."""

import numpy as np

from grainsort.data.names import match_classes
from grainsort.data.table import listed
from grainsort.training.dataset import Dataset, Rows


def held_out_rows(data: Dataset) -> tuple[dict[str, Rows], list[str]]:
    """The rows of each split that a fair score can use, and warnings of the others."""
    found, warnings = {}, []
    trained = data.samples
    seen = {row.tobytes() for row in trained.features} if trained.held_out else set()
    for split, samples in trained.held_out.items():
        labels = [] if samples.labels is None else samples.labels.tolist()
        places = match_classes(labels, data.classes)
        targets = np.array([places[label] for label in labels], dtype=np.int64)
        is_copy = np.array([row.tobytes() in seen for row in samples.features], dtype=bool)
        warnings += [f"{split} split: {warning}" for warning in samples.warnings]
        if missing := sorted(repr(name) for name, place in places.items() if place < 0):
            warnings.append(
                f"{split} split: left out {np.count_nonzero(targets < 0):,} kernels of classes "
                f"that the train split lacks ({listed(missing)})"
            )
        groups = np.arange(len(samples))
        if samples.groups is not None and trained.groups is not None:
            if shared := sorted({*samples.groups} & {*trained.groups}):
                warnings.append(
                    f"{split} split: shares groups with train ({listed(shared, most=3)}), "
                    "so it does not test new groups; the cross-validated figure does"
                )
            groups = np.unique(samples.groups.astype(str), return_inverse=True)[1]
        if is_copy.any():
            warnings.append(
                f"{split} split: left out {is_copy.sum():,} kernels that are in the train split too"
            )
        if (fair := np.flatnonzero((targets >= 0) & ~is_copy)).size:
            found[split] = Rows(samples.features, targets, groups).take(fair)
    return found, warnings
