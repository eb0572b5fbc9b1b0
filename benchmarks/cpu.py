"""The generated C beside onnxruntime: batches of 10,000 synthetic kernels on one thread.

Usage: python benchmarks/cpu.py        (needs onnx, onnxruntime and a C compiler)

Both sides take scaled features, a row a kernel, and return each kernel's class as an int64:
onnxruntime from float32, the C from 16-bit codes. `device.run` does more than either: it scales raw
float64 features and adds scores, margin and the gate's flags. The sides take turns, in CPU time.
"""

import sys
import time
from statistics import geometric_mean

import numpy as np
from networks import NETWORKS, model_of

from grainsort.backends.c.instruction_sets import AVX2, AVX512, best_instruction_set
from grainsort.bench.onnx_graph import onnx_classifier
from grainsort.program.floats import Mlp
from grainsort.runtime.cpu import CpuDevice

BATCH, TURNS, CALLS_A_TURN = 10_000, 30, 5
FROM_CODES, WHOLE = 3, 2  # targets, in geometric mean


def float_network(network) -> Mlp:
    """The same weights in real units. A network with one output keeps just that one."""
    per_sum = 1 / (16 << network.shift)
    weights = (network.w1 * 128 * per_sum, network.w2 * 256.0)
    return Mlp(weights, (network.b1 * per_sum, network.b2 * 1.0), "logistic")


def rates(calls):
    """Million kernels a second for each call, from its median time."""
    seconds = [[] for _ in calls]
    for _ in range(TURNS):
        for call, times in zip(calls, seconds, strict=True):
            call()  # every side runs with its data in the cache
            for _ in range(CALLS_A_TURN):
                start = time.thread_time()
                call()
                times.append(time.thread_time() - start)
    return BATCH / np.median(seconds, axis=1) / 1e6


def race(network, isa):
    rng = np.random.default_rng(0)
    model = model_of(network)
    scaling, n = model.scaling, len(model.features)
    rows = scaling.centre + scaling.reach * rng.uniform(-1, 1, (BATCH, n))
    units, codes = scaling.units(rows).astype(np.float32), scaling.codes(rows).astype(np.int16)
    device = CpuDevice(model, isa)
    library, peer = device.compile(), onnx_classifier(float_network(network), n)
    scores_only = onnx_classifier(float_network(network), n, with_class=False)
    expected = model.datapath.run(scaling.codes(rows))
    if device.run(rows).differs_from(expected).any() or any(library.best(codes) != expected.best):
        sys.exit("the C differs from numpy")
    calls = [
        lambda: peer(units),
        lambda: library.best(codes),
        lambda: device.run(rows),
        lambda: scores_only(units),
    ]
    return rates(calls), np.mean(peer(units) == expected.best)


def compare(isa):
    """Print a table. Says whether the targets are met."""
    print(f"{isa.name}: million kernels a second, and in brackets times onnxruntime's\n")
    print("| network | onnxruntime | C from codes | `device.run` | same class | scores only |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for name, network in NETWORKS.items():
        (peer, codes, whole, scores_only), agreement = race(network, isa)
        ratios.append((codes / peer, whole / peer, codes / scores_only))
        print(
            f"| {name} | {peer:.1f} | {codes:.1f} ({codes / peer:.2f}) "
            f"| {whole:.1f} ({whole / peer:.2f}) | {agreement:.1%} | {scores_only:.1f} |"
        )
    codes, whole, without_class = zip(*ratios, strict=True)
    print(
        f"| geometric mean | | ({geometric_mean(codes):.2f}) | ({geometric_mean(whole):.2f}) | | |"
    )
    print(f"\nAgainst scores only: {geometric_mean(without_class):.2f} times")
    met = geometric_mean(codes) >= FROM_CODES and geometric_mean(whole) >= WHOLE
    met &= min(codes + whole) >= 1
    return met


def main():
    met = compare(isa := best_instruction_set())
    target = f"{FROM_CODES} times from codes, {WHOLE} times whole, and behind on none"
    print(f"{isa.name}: {target} is {'met' if met else 'MISSED'}")
    if isa is AVX512:
        print("\nThe next table has no target, since onnxruntime still uses AVX-512.")
        compare(AVX2)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
