"""Cross-validation folds that keep groups whole and classes balanced."""

import numpy as np
from scipy.sparse import coo_array

from grainsort.arrays import Ints

Split = tuple[Ints, Ints]  # the rows to train on, and the rows to test
_FEWEST_KEPT = 500
_FEW_ROWS = 500


def splits(targets: Ints, groups: Ints, count: int, seed: int) -> list[Split]:
    """Up to `count` splits. Each class's groups are dealt to the folds in turn, largest first.

    The groups of a class that lies wholly in one fold are trained on, and never tested.
    (scikit-learn's StratifiedGroupKFold takes minutes once groups are single rows of a big table.)
    """
    groups = np.unique(groups, return_inverse=True)[1]
    members = coo_array((np.ones(len(groups)), (groups, targets))).tocsr()
    sizes = np.bincount(groups)
    main_class = np.empty(len(sizes), dtype=np.int64)
    cells = members.tocoo()
    by_share = cells.data.argsort(kind="stable")
    main_class[cells.row[by_share]] = cells.col[by_share]
    shuffle = np.random.default_rng(seed).permutation(len(sizes))
    fold_of = np.lexsort((shuffle, -sizes, main_class)).argsort() % count
    found = []
    for fold in range(count):
        test = fold_of[groups] == fold
        test &= ~np.isin(groups, groups[~np.isin(targets, targets[~test])])
        if test.any():
            found.append((np.flatnonzero(~test), np.flatnonzero(test)))
    return found


def inner_splits(targets: Ints, groups: Ints, seed: int) -> list[Split]:
    """The folds in which training makes its own choices. Few rows need more of them."""
    return splits(targets, groups, 5 if len(targets) < _FEW_ROWS else 3, seed)


def thinned(targets: Ints, most: int, seed: int) -> Ints:
    """About `most` rows, in order, from each class in proportion. Small classes stay whole."""
    if len(targets) <= most:
        return np.arange(len(targets))
    random, classes = np.random.default_rng(seed), np.unique(targets)
    fewest = min(_FEWEST_KEPT, most // len(classes))
    kept = []
    for rows in (np.flatnonzero(targets == c) for c in classes):
        kept.append(random.permutation(rows)[: max(fewest, len(rows) * most // len(targets))])
    return np.sort(np.concatenate(kept))
