"""Feature codes that exercise a datapath: real kernels, extremes, table entries and noise."""

import numpy as np

from grainsort.arrays import Ints
from grainsort.program import Datapath, Dense, Lookup, Program
from grainsort.program.scaling import CODE_BITS, CODE_MAX, CODE_MIN, ONE

DEFAULT_VECTORS = 1000
_MOST_FOR_TABLES = 2000
_CANDIDATES = 20_000
_RAYS = 200


def stimulus(datapath: Datapath, real: Ints, count: int | None, seed: int) -> Ints:
    """`count` rows in random order; by default DEFAULT_VECTORS and what the tables need besides."""
    rng = np.random.default_rng(seed)
    program = datapath.program
    for_tables = _table_cover(program, _candidates(program, rng))[:_MOST_FOR_TABLES]
    count = count or DEFAULT_VECTORS + len(for_tables)
    for_tables = for_tables[: max(count // 2, count - DEFAULT_VECTORS)]
    share = (count - len(for_tables)) // 4
    edges = np.concatenate([_gate_edges(datapath, rng), _ellipsoid_edges(datapath, rng)])
    kinds = (real, _extremes(program), edges)
    chosen = np.concatenate([for_tables, *(rng.permutation(rows)[:share] for rows in kinds)])
    noise = _noise(count - len(chosen), program.n_inputs, rng)
    return rng.permutation(np.concatenate([chosen, noise]))


def _noise(count: int, n_features: int, rng: np.random.Generator) -> Ints:
    """Mostly within the model's range, some far outside it."""
    spread = rng.choice([ONE // 4, ONE, ONE, ONE, 2 * ONE, CODE_MAX], (count, 1))
    return rng.integers(-spread, spread, (count, n_features), dtype=np.int64)


def _corners(program: Program) -> Ints:
    """The inputs that drive each first-layer sum to its two ends."""
    first = program.operations[0] if program.operations else None
    signs = first.weights.T > 0 if isinstance(first, Dense) else np.eye(program.n_inputs) > 0
    return np.where(np.concatenate([signs, ~signs]), ONE - 1, -ONE).astype(np.int64)


def _extremes(program: Program) -> Ints:
    levels = np.array([CODE_MIN, -ONE - 1, -ONE, -1, 0, ONE - 1, ONE, CODE_MAX], dtype=np.int64)
    corners = _corners(program)
    flat = np.repeat(levels[:, None], program.n_inputs, axis=1)
    return np.concatenate([flat, corners, np.where(corners > 0, CODE_MAX, CODE_MIN)])


def _gate_edges(datapath: Datapath, rng: np.random.Generator) -> Ints:
    """The middle of each class's box, with one code on its edge or one step beyond it."""
    gate, rows = datapath.gate, []
    for low, high in zip(gate.low, gate.high, strict=True):
        for feature in rng.permutation(len(low))[:32]:
            for code in (low[feature] - 1, low[feature], high[feature], high[feature] + 1):
                row = (low + high) // 2
                others = np.flatnonzero(np.arange(len(low)) != feature)[: gate.tolerance]
                row[others] = high[others] + 1  # uses up the tolerance, so this code decides
                row[feature] = code
                rows.append(row)
    return np.clip(rows, CODE_MIN, CODE_MAX)


def _ellipsoid_edges(datapath: Datapath, rng: np.random.Generator) -> Ints:
    """On rays from each class's centre, the last row inside its ellipsoid and the first outside."""
    gate = datapath.gate
    if not gate.ellipsoids:
        return gate.low[:0]
    classes = np.arange(max(_RAYS, len(gate.low))) % len(gate.low)
    inner = gate.ellipsoids.centres[classes]
    outer = rng.integers(gate.low[classes], gate.high[classes], endpoint=True)
    for _ in range(CODE_BITS):
        middle = (inner + outer) // 2
        outside = gate.ellipsoids.outside(middle, classes)[:, None]
        inner, outer = np.where(outside, inner, middle), np.where(outside, middle, outer)
    return np.concatenate([inner, outer])


def _candidates(program: Program, rng: np.random.Generator) -> Ints:
    """Points between noise and corners, which reach the far ends of the tables too."""
    count = min(_CANDIDATES, 2_000_000 // program.n_inputs)
    inside = rng.integers(-ONE, ONE, (count, program.n_inputs))
    pull = rng.random((count, 1)) ** 2
    return (pull * rng.choice(_corners(program), count) + (1 - pull) * inside).astype(np.int64)


def _table_cover(program: Program, candidates: Ints) -> Ints:
    """Few rows that together read every table entry that any candidate reads."""
    values, reads, entries = program.inputs_of(candidates), [], 0
    last = max((k for k, op in enumerate(program.operations) if isinstance(op, Lookup)), default=-1)
    for operation in program.operations[: last + 1]:
        if isinstance(operation, Lookup):
            size, sources = operation.tables.shape[1], np.unique(operation.sources)
            starts = entries + size * np.arange(len(sources))
            reads.append(values[:, sources] - operation.first + starts)
            entries += size * len(sources)
        values = operation.apply(values)
    if not reads:
        return candidates[:0]
    read = np.concatenate(reads, axis=1)
    counts = np.bincount(read.ravel(), minlength=entries)
    readers, ends = np.argsort(read.ravel(), kind="stable") // read.shape[1], np.cumsum(counts)
    unread, chosen = counts > 0, []
    for entry in np.argsort(counts, kind="stable"):  # the rarest first
        if unread[entry]:
            rows = readers[ends[entry] - counts[entry] : ends[entry]][:200]
            chosen.append(rows[unread[read[rows]].sum(axis=1).argmax()])
            unread[read[chosen[-1]]] = False
    return candidates[chosen]
