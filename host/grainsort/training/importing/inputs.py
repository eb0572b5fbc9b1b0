"""The labelled data for an import, with just the network's inputs, in its order."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from grainsort.data.names import name_key
from grainsort.data.samples import Samples
from grainsort.data.splits import TEST, VAL
from grainsort.data.table import listed
from grainsort.data.table_format import TableFormat
from grainsort.errors import InputError
from grainsort.training.options import Options
from grainsort.training.planning import columns_of
from grainsort.training.trainer import load


def load_inputs(
    path: Path | str,
    *,
    features: tuple[str, ...] | None = None,
    columns: Sequence[str] | None = None,
    label: str | int | None = None,
    groups: Path | str | None = None,
    dpi: float | None = None,
    table_format: TableFormat | None = None,
) -> Samples:
    """The `columns` named; else those of the feature sets `features`; else every measurement."""
    if Path(path).is_dir() and not features:
        raise InputError(f"{path}: is a folder; say with --features what the network takes")
    samples = load(
        path,
        Options(features=features),
        label=label,
        groups=groups,
        dpi=dpi,
        table_format=table_format,
    )
    if samples.held_out:  # its errors on the train split would correct a lot's shares too little
        split = VAL if VAL in samples.held_out else TEST
        warning = f"{path}: only its {split} split was used, which the network should not have seen"
        samples = replace(samples.held_out[split], warnings=(*samples.warnings, warning))
    if columns is not None:
        places = _places(samples, columns, path)
    elif features:
        places = list(columns_of(samples, features))
    else:
        return samples
    names = tuple(samples.names[place] for place in places)
    return replace(samples, features=samples.features[:, places], names=names)


def _places(samples: Samples, columns: Sequence[str], path: Path | str) -> list[int]:
    known = {key: k for k, name in enumerate(samples.names) for key in (name_key(name), name)}
    places: list[int] = []
    for name in columns:
        place = known.get(name, known.get(name_key(name)))
        if place is None or place in places:
            raise InputError(
                f"{path}: --columns names {name!r}, which is repeated or is not a measurement; "
                f"choose from {listed(samples.names, most=30)}"
            )
        places.append(place)
    return places
