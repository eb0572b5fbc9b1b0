"""Names each node after the Amaranth signal that it drives, and the submodule that holds it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from grainsort.hdl.verilog.nodes import Node, Port, Primitive, ReadPort, Scope

# Submodules that only hold others would lengthen every name.
_WRAPPERS = {"shell", "running", "processor", "engine", "stages", "core", "logic"}
_ANONYMOUS = re.compile(r"\$|port\$")
_YOSYS_ATTRIBUTES = {"hdlname", "init", "src", "unused_bits"}


def scope_of(path: str) -> Scope:
    """Of a cell, from its name after flattening."""
    parts = path.removeprefix("$flatten").replace("\\", "").split(".")[:-1]
    return () if path.startswith("$auto") else tuple(p for p in parts if not p.startswith("$auto"))


def prefix_of(scope: Scope) -> str:
    """Never empty, so that no name is a keyword."""
    parts = [_plain(part) for part in scope if part not in _WRAPPERS] or scope[-1:] or ["top"]
    return "_".join(parts)


def _plain(name: str) -> str:
    return "_".join(re.findall(r"[A-Za-z0-9]+", re.sub(r"\$\d+", "", name)))


def natural(name: str) -> list[Any]:
    """A key that puts `stage2` before `stage10`."""
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def name_nodes(nodes: list[Node], ports: list[Port], nets: dict[str, Any]) -> None:
    """Nodes that drive no named signal get no name. Names are not yet unique."""
    places, outside = defaultdict(list), {port.name for port in ports}
    for path, net in nets.items():
        if not net["hide_name"] and path not in outside:
            *scope, name = net["attributes"].get("hdlname", path).split(" ")
            for position, bit in enumerate(net["bits"]):
                places[bit].append((tuple(scope), name, position, net))
    for node in nodes:
        signals = [
            (scope, name, position, net)
            for scope, name, position, net in (places[node.bits[0]] if node.bits else [])
            if tuple(net["bits"][position : position + len(node.bits)]) == node.bits
        ]
        for *_, net in signals:
            given = net["attributes"].items()
            node.attributes |= {key: value for key, value in given if key not in _YOSYS_ATTRIBUTES}
        named = [signal for signal in signals if not _ANONYMOUS.match(signal[1])]
        if named:
            scope, name, node.lowest, _ = min(
                named, key=lambda s: (s[0] != node.scope, len(s[3]["bits"]), "__" in s[1], s[1])
            )
            node.scope, node.name = node.scope or scope, name
        if isinstance(node, ReadPort) and (not named or "__data" in node.name):
            node.name, node.lowest = f"{node.memory.name}_word", 0


def make_unique(nodes: Iterable[Node], taken: Iterable[str]) -> None:
    """Put the scope before each name, and a number after those that recur."""
    used, counts = set(taken), Counter[str]()
    for node in nodes:
        if node.scope or not isinstance(node, Primitive):
            node.name = f"{prefix_of(node.scope)}_{_plain(node.name)}"
        stem = node.name
        while node.name in used:
            counts[stem] += 1
            node.name = f"{stem}_{counts[stem] + 1}"
        used.add(node.name)
