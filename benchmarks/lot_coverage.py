"""How often the 95 % interval of a share holds the truth, over simulated lots.

Each lot gets a fresh validation matrix too, so both sources of error are in play. Beside the
interval's mean width stands that of the central 95 % of the estimates themselves: about the least
that an interval could have.

    python benchmarks/lot_coverage.py [--lots 500] [--accuracy 0.85]
"""

import argparse

import numpy as np

from grainsort.lot.shares import Mixture

# True shares, kernels in the lot, validation kernels of each class.
CASES = [
    ((0.75, 0.25), 300, 300),
    ((0.75, 0.25), 3000, 70),
    ((0.5, 0.5), 30, 30),
    ((0.98, 0.02), 1000, 300),
    ((1, 0), 300, 300),
    ((0.6, 0.3, 0.1), 500, 70),
    ((0.97, 0.03, 0), 500, 70),
    ((0.2,) * 5, 100, 300),
    ((0.26, 0.19, 0.15, 0.14, 0.12, 0.1, 0.04), 1000, 70),
    ((0.9, 0.05, 0.03, 0.01, 0.01, 0, 0), 300, 1000),
    ((1, 0, 0, 0, 0, 0, 0), 1000, 70),
]


def simulate(truth, kernels, validation, accuracy, lots, rng):
    """Estimate, low and high, each as (lots, classes)."""
    classes = len(truth)
    rates = np.diag(np.full(classes, accuracy))
    for row in range(classes):  # mistakes favour some classes, as real ones do
        rates[row, np.arange(classes) != row] = (1 - accuracy) * rng.dirichlet(np.ones(classes - 1))
    found = []
    for _ in range(lots):
        confusion = np.array([rng.multinomial(validation, row) for row in rates])
        shares = Mixture(rng.multinomial(kernels, truth @ rates), confusion).shares()
        found.append([(share.estimate, share.low, share.high) for share in shares])
    return np.array(found).transpose(2, 0, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--lots", type=int, default=500)
    parser.add_argument("--accuracy", type=float, default=0.85)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    print("| true shares, % | lot | validation | covered, % | worst class, % | width | spread |")
    print("|---|---|---|---|---|---|---|")
    for shares, kernels, validation in CASES:
        truth = np.array(shares, dtype=float)
        estimate, low, high = simulate(
            truth, kernels, validation, arguments.accuracy, arguments.lots, rng
        )
        covered = 100 * ((low <= truth) & (truth <= high)).mean(axis=0)
        spread = np.ptp(np.quantile(estimate, [0.025, 0.975], axis=0), axis=0).mean()
        print(
            f"| {', '.join(f'{100 * share:g}' for share in shares)} | {kernels} | {validation} "
            f"| {covered.mean():.1f} | {covered.min():.1f} "
            f"| {100 * (high - low).mean():.1f} | {100 * spread:.1f} |"
        )


if __name__ == "__main__":
    main()
