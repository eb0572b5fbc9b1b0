"""A SOM is Dense, for the nearness of each node, then Maximum over each class's nodes."""

import numpy as np

from grainsort.arrays import Floats
from grainsort.models.lowering.chain import Chain, WordLengths
from grainsort.program import Dense, Maximum, Program
from grainsort.program.floats import Som


def lower_som(model: Som, units: Floats, lengths: WordLengths) -> tuple[Program, float]:
    chain = Chain(units, lengths.inputs)
    nodes, step = chain.scoring(2 * model.nodes.T, model.nearness(units), lengths.largest_weight)
    # A class without a node gets a constant that every node beats, even with low bits dropped.
    missing = np.setdiff1d(np.arange(model.n_classes), model.node_classes)
    never = min(nodes.bounds(chain.bounds).low) - (1 << chain.bounds.bits)
    weights = np.pad(nodes.weights, ((0, 0), (0, len(missing))))
    bias = np.pad(nodes.bias, (0, len(missing)), constant_values=never)
    classes = np.concatenate([model.node_classes, missing])
    order = classes.argsort(kind="stable")
    chain.add(Dense(weights[:, order], bias[order]))
    if len(classes) > model.n_classes:
        chain.add(Maximum(np.bincount(classes).astype(np.int64)))
    return chain.finish(step)
