"""Which of a network's outputs stands for which of the data's labels."""

import shlex
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from grainsort.arrays import Ints
from grainsort.data.names import name_key, tidy
from grainsort.data.table import listed
from grainsort.errors import InputError
from grainsort.training.dataset import Dataset
from grainsort.training.importing.network import NetworkSource

# An order of classes that scores this well, with half the errors, is no accident.
_CONVINCING = 0.8
_CLEAR_GAIN = 0.05  # nor is a gain this large, if it is also far beyond chance


def name_outputs(
    source: NetworkSource, data: Dataset, best: Ints, given: Sequence[str] | None
) -> tuple[tuple[str, ...], Ints, list[str]]:
    """Each output's class name, each row's true output, and warnings.

    `best` is the network's answer to each row. Names that are `given` replace the source's own.
    """
    count, warnings = len(source.network.biases[-1]), []
    if given is not None and len(given) != count:
        raise InputError(
            f"{source.name}: tells {count} classes apart, and --classes names {len(given)}; "
            "name each, in the order of the outputs"
        )
    names = given or _own_names(source, data)
    if not names:
        names = _in_sorted_order(source, data, best)
        warnings.append(
            "the network does not name its classes, so its outputs were taken as the sorted "
            f"labels: {listed(names)}; --classes gives another order"
        )
    outputs = _outputs_of(data, names, source.name)
    if absent := [repr(name) for k, name in enumerate(names) if k not in outputs]:
        warnings.append(
            f"the data has no example of {listed(absent)}, so what counts as unknown there, and "
            "a lot's share of it, are guesses; import it again with examples of every class"
        )
    return tuple(map(tidy, names)), outputs[data.rows.targets], warnings


def _own_names(source: NetworkSource, data: Dataset) -> tuple[str, ...] | None:
    """0, 1, 2 are a label encoder's numbers, unless the data uses them too."""
    numbers = tuple(map(str, range(len(source.classes or ()))))
    if source.classes == numbers and not {*data.classes} <= {*numbers}:
        return None
    return source.classes


def _in_sorted_order(source: NetworkSource, data: Dataset, best: Ints) -> list[str]:
    count = len(source.network.biases[-1])
    if {*data.classes} < {*(numbers := [str(k) for k in range(count)])}:
        return numbers
    if count != len(data.classes):
        raise InputError(
            f"{source.name}: tells {count} classes apart, and the data has {len(data.classes)} "
            f"({listed(data.classes)}); give data with just the network's classes"
            + ", or name every output, in order, with --classes"
            * (count > len(data.classes))
        )
    try:
        names = sorted(data.classes, key=float)
    except ValueError:
        names = sorted(data.classes)
    targets = _outputs_of(data, names, source.name)[data.rows.targets]
    recalls = np.zeros((count, count))
    np.add.at(recalls, (best, targets), 1 / np.bincount(targets)[targets] / count)
    pairs = linear_sum_assignment(recalls, maximize=True)
    as_sorted, at_best = recalls.trace(), recalls[pairs].sum()
    deviation = np.sqrt(np.sum(0.25 / np.bincount(targets))) / count  # of a mean recall, at most
    halves_errors = at_best >= _CONVINCING and 1 - as_sorted > 2 * (1 - at_best) + 1e-9
    if halves_errors or at_best - as_sorted > max(_CLEAR_GAIN, 6 * deviation):
        order = shlex.quote(",".join(names[k] for k in pairs[1]))
        raise InputError(
            f"{source.name}: does not name its classes, and as the sorted labels its outputs get "
            f"{100 * as_sorted:.0f} % of each class right, on average; if their order is this "
            f"one, which gets {100 * at_best:.0f} %, give --classes {order}"
        )
    return names


def _outputs_of(data: Dataset, names: Sequence[str], source: str) -> Ints:
    """The output for each of the data's classes."""
    exact = {*names} >= {*data.classes}
    wanted, found = ([n if exact else name_key(tidy(n)) for n in x] for x in (names, data.classes))
    if any(len({*keys}) < len(keys) for keys in (wanted, found)) or not {*found} <= {*wanted}:
        raise InputError(
            f"{source}: has the classes {listed(map(repr, names))}, and the data has "
            f"{listed(map(repr, data.classes))}; give data with examples of just those classes, "
            "or name the outputs, in order, with --classes"
        )
    return np.array([wanted.index(key) for key in found], dtype=np.int64)
