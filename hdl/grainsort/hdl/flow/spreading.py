"""Where on the chip each cluster should lie.

Wires pull clusters together. Crowding repels them like electric charge, ever more strongly until
little of it is left (Lu and others, ePlace, 2015).
"""

import numpy as np
from scipy import fft, ndimage, sparse
from scipy.optimize import linear_sum_assignment

from grainsort.arrays import Floats, Ints
from grainsort.hdl.flow.clusters import Cluster, PackedNetlist
from grainsort.hdl.flow.timing import Connections

_BIN = np.array([5.0, 2.0])  # columns and rows of tiles: wires cost about the same across each
_USABLE, _SPARE = 0.7, 1.15  # of the logic tiles, or so much more than a large design takes
_LOGIC_BLUR, _MEMORY_BLUR = 0.5, 4.0  # bins. Memories stand in columns that are far apart
_MEMORY_CHARGE = 50
_MEMORIES_SETTLE, _ALL_SETTLE = 0.3, 0.08  # the share of the logic that still has no room
_REPULSIONS = 1e-4 * 1.012 ** np.arange(1500)
_SLOW, _URGENCY, _FADING = 0.7, 0.35, 0.97  # a path is slow from this share of the slowest
_TIMED_FROM, _TIMED_EVERY = 0.6, 10  # the share of the logic that has no room; steps
_MOMENTUM, _RATE = 0.95, 0.5


class _Crowding:
    """Of one kind of site, of which a share is `usable`. Places are in bins."""

    def __init__(self, sites: Floats, shape: Ints, usable: float, blur: float) -> None:
        self._shape, self._blur = tuple(shape), blur
        self._room = usable * self._density(sites, np.ones(len(sites)))
        across, down = (np.square(np.pi * np.arange(size) / size) for size in shape)
        self._stiffness = np.maximum(across[:, None] + down, 1e-9)

    def _density(self, places: Floats, areas: Floats) -> Floats:
        low, density = np.floor(places).astype(np.intp), np.zeros(self._shape).ravel()
        shares = np.array([1 - (places - low), places - low])
        for x, y in np.ndindex(2, 2):
            bins = np.ravel_multi_index((low[:, 0] + x, low[:, 1] + y), self._shape, "clip")
            density += np.bincount(bins, shares[x, :, 0] * shares[y, :, 1] * areas, len(density))
        return ndimage.gaussian_filter(density.reshape(self._shape), self._blur)

    def slopes(self, places: Floats, areas: Floats) -> tuple[Floats, float]:
        """Also returns the share of the area that has no room."""
        excess = np.maximum(self._density(places, areas) - self._room, 0)
        charge = excess - self._room * excess.sum() / self._room.sum()
        field = np.gradient(fft.idctn(fft.dctn(charge) / self._stiffness))
        at = [ndimage.map_coordinates(each, places.T, order=1, mode="nearest") for each in field]
        return (areas * at).T, excess.sum() / max(areas.sum(), 1)


class _Wires:
    """The nets that join different nodes. `pins` has their nodes, net after net."""

    def __init__(self, netlist: PackedNetlist, nodes: dict[str, int]) -> None:
        ends = ((driver, *netlist.readers[net]) for net, driver in netlist.drivers.items())
        nets = [net for cells in ends if len(net := sorted({nodes[cell] for cell in cells})) > 1]
        self.pins, sizes = np.concatenate(nets), list(map(len, nets))
        self._nets = np.repeat(np.arange(len(nets)), sizes)
        self._starts = np.cumsum([0, *sizes[:-1]])

    def slopes(self, places: Floats, softness: float) -> Floats:
        """By pin, of its net's width and height. Pins within `softness` of an end share it."""
        at = places[self.pins] / softness
        return self._share_of_maximum(at) - self._share_of_maximum(-at)

    def _share_of_maximum(self, at: Floats) -> Floats:
        powers = np.exp(at - np.maximum.reduceat(at, self._starts)[self._nets], dtype=np.float32)
        return powers / np.add.reduceat(powers, self._starts)[self._nets]


class _SlowPaths:
    """Pulls the two ends of a connection together, more for each time that it was found slow."""

    def __init__(self, connections: Connections) -> None:
        self._connections, self._weights = connections, np.zeros(connections.ends.shape[1])

    def reweigh(self, places: Floats) -> None:
        delays = self._connections.path_delays(places * _BIN)
        lateness = (delays / delays.max() - _SLOW).clip(0) / (1 - _SLOW)
        self._weights = _FADING * self._weights + _URGENCY * lateness

    def slopes(self, places: Floats, softness: float) -> tuple[Floats, Floats]:
        """By node. Also returns the weight that each bears."""
        slow = np.flatnonzero(self._weights)
        ends, weights = self._connections.ends[:, slow], self._weights[slow]
        pulls = weights * np.tanh((places[ends[0]] - places[ends[1]]).T / softness)
        slopes = [np.bincount(ends.ravel(), np.append(p, -p), len(places)) for p in pulls]
        borne = np.bincount(ends.ravel(), np.tile(weights, 2), len(places))
        return np.transpose(slopes), borne.astype(np.float64)


def _area(cluster: Cluster) -> float:
    """In logic tiles, for each row that it spans."""
    if cluster.kind == "quarter" and len(cluster.members) == 1:
        return 0.1  # a LUT and a flip-flop can share a quarter
    return {"memory": 0, "chain": 0.5}.get(cluster.kind, 0.125)


def _nodes(clusters: list[Cluster]) -> tuple[dict[str, int], Ints, Ints]:
    """A node is one row of a cluster. Gives each cell's node, and each node's cluster and rise."""
    rows: dict[tuple[int, int], int] = {}
    nodes = {
        member.cell: rows.setdefault((k, member.rise), len(rows))
        for k, cluster in enumerate(clusters)
        for member in cluster.members
    }
    owners, rises = np.array(list(rows)).T
    return nodes, owners, rises


def spread(
    netlist: PackedNetlist, clusters: list[Cluster], logic_tiles: Ints, memory_tiles: Ints
) -> Floats:
    """The column and row of each cluster's foot. Each memory has a tile of its own."""
    nodes, owners, rises = _nodes(clusters)
    wires, offsets = _Wires(netlist, nodes), np.outer(rises, (0, -1)) / _BIN
    areas = np.array(list(map(_area, clusters)))[owners]
    # These two add up, for each cluster, what is given by node or by pin.
    by_node = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
    by_pin = by_node[:, wires.pins]
    pins, sizes = 1 + by_pin @ np.ones(len(wires.pins)), by_node @ areas
    slow = _SlowPaths(Connections(netlist, nodes))
    memories = np.flatnonzero([cluster.kind == "memory" for cluster in clusters])

    sites, blocks = logic_tiles / _BIN, memory_tiles / _BIN
    low, high = sites.min(axis=0), sites.max(axis=0)
    shape, usable = np.ceil(high).astype(int) + 1, max(_USABLE, _SPARE * areas.sum() / len(sites))
    logic = _Crowding(sites, shape, usable, _LOGIC_BLUR)
    ram = _Crowding(blocks, shape, 1, _MEMORY_BLUR)

    feet = sites.mean(axis=0) + np.random.default_rng(0).normal(0, 0.5, (len(clusters), 2))
    speeds, excess, seats = np.zeros_like(feet), 1.0, None
    for step, repulsion in enumerate(_REPULSIONS):
        places, softness = feet[owners] + offsets, 0.3 + 3 * excess**2
        pushes, excess = logic.slopes(places, areas)
        pushes = by_node @ pushes
        pushes[memories] = ram.slopes(feet[memories], np.ones(len(memories)))[0] * _MEMORY_CHARGE
        if excess < _TIMED_FROM and step % _TIMED_EVERY == 0:
            slow.reweigh(places)
        pulls, borne = slow.slopes(places, softness)
        slopes = by_pin @ wires.slopes(places, softness) + by_node @ pulls + repulsion * pushes
        curvatures = (pins + by_node @ borne) / softness + repulsion * sizes
        speeds = _MOMENTUM * speeds - _RATE * slopes / curvatures[:, None]
        feet = (feet + speeds.clip(-1, 1)).clip(low, high)
        if seats is None and excess < _MEMORIES_SETTLE:
            seats = _nearest_free(feet[memories], blocks, pins[memories])
        if seats is not None:
            feet[memories] = seats
        if excess < _ALL_SETTLE:
            break
    feet[memories] = _nearest_free(feet[memories], blocks, pins[memories])
    return feet * _BIN


def _nearest_free(places: Floats, sites: Floats, weights: Floats) -> Floats:
    costs = weights[:, None] * np.square(places[:, None] - sites).sum(axis=2)
    return sites[linear_sum_assignment(costs)[1]]
