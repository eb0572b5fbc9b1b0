"""Flattens RTLIL with Yosys, and reads the result."""

import json
import re
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from grainsort.hdl.verilog.folding import fold
from grainsort.hdl.verilog.names import name_nodes, scope_of
from grainsort.hdl.verilog.nodes import (
    Bits,
    Circuit,
    FlipFlops,
    Logic,
    Memory,
    Node,
    Port,
    Primitive,
    ReadPort,
    WritePort,
)
from grainsort.hdl.verilog.operators import case_of, key_tests, logic_of, resized
from grainsort.hdl.yosys import run_yosys

# Enables and resets stay multiplexers, which the writer turns back into the `if`s of the source.
# `wreduce` would change the value of a signed $shift.
_FLATTEN = (
    "read_rtlil design.il; hierarchy -auto-top; proc -norom; flatten; delete t:$scopeinfo; "
    "memory_collect; opt_expr -mux_undef; opt_clean; opt_muxtree; opt_merge t:$eq t:$logic_not; "
    "wreduce t:$shift %n; opt_expr; opt_clean; write_json design.json"
)


def read_circuit(rtlil: str) -> Circuit:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "design.il").write_text(rtlil)
        run_yosys(_FLATTEN, Path(folder))
        (module,) = json.loads(Path(folder, "design.json").read_text())["modules"].values()
    fold(module)
    ports = [Port(name, p["direction"], tuple(p["bits"])) for name, p in module["ports"].items()]
    nets = module["netnames"]
    initial = {
        bit: value
        for net in nets.values()
        for bit, value in zip(net["bits"], net["attributes"].get("init", "")[::-1], strict=False)
        if value != "x"
    }
    nodes: list[Node] = []
    tests = key_tests(module["cells"].values())
    for path, cell in module["cells"].items():
        case = case_of(cell, tests) if cell["type"] == "$pmux" else None
        for node in [case] if case else _nodes_of(path, cell, initial):
            node.scope = scope_of(path)
            nodes.append(node)
    nodes = _without_unread_logic(nodes, ports)
    nodes += _driven_by_primitives(nodes, ports)
    name_nodes(nodes, ports, nets)
    scopes = [scope_of(f"{path}.")[1:] for path in re.findall(r"^module \\(\S+)", rtlil, re.M)]
    return Circuit(ports, nodes, scopes)


def _nodes_of(path: str, cell: dict[str, Any], initial: dict[int | str, str]) -> Iterator[Node]:
    kind, pins = cell["type"], {pin: tuple(bits) for pin, bits in cell["connections"].items()}
    parameters, name = cell["parameters"], path.rpartition(".")[2]
    attributes = {key: value for key, value in cell["attributes"].items() if key != "hdlname"}
    if "0" in parameters.get("CLK_POLARITY", "")[-1:] or (kind[0] != "$" and parameters):
        raise NotImplementedError(f"there is no Verilog for {path}, a {kind} with {parameters}")
    if kind == "$dff":
        start = tuple(initial.get(bit, "x") for bit in pins["Q"])
        yield FlipFlops(pins["Q"], clock=pins["CLK"], value=pins["D"], initial=start)
    elif kind == "$mem_v2":
        yield from _memory(name, attributes, parameters, pins)
    elif kind.startswith("$"):
        yield logic_of(cell)
    else:
        yield Primitive((), name=name, attributes=attributes, kind=kind, pins=pins)


def _memory(
    name: str, attributes: dict[str, str], parameters: dict[str, str], pins: dict[str, Bits]
) -> Iterator[Node]:
    """The memory, then its read ports."""
    width, depth, address_bits = (int(parameters[key], 2) for key in ("WIDTH", "SIZE", "ABITS"))

    def of_port(pin: str, port: int, size: int = 1) -> Bits:
        return pins[pin][port * size : (port + 1) * size]

    def address(pin: str, port: int) -> Bits:
        return resized(of_port(pin, port, address_bits), max(1, (depth - 1).bit_length()))

    def lanes(port: int) -> Iterator[WritePort]:
        clock, value, low = of_port("WR_CLK", port), of_port("WR_DATA", port, width), 0
        for enable, run in groupby(of_port("WR_EN", port, width)):
            end = low + len(list(run))
            part = f"[{end - 1}:{low}]" * (end - low < width)
            yield WritePort(clock, address("WR_ADDR", port), (enable,), value[low:end], part)
            low = end

    contents = resized(tuple(parameters["INIT"][::-1]), width * depth, signed=True)
    writes = [list(lanes(port)) for port in range(len(pins["WR_CLK"]))]
    yield (
        memory := Memory(
            (),
            name=name,
            attributes=attributes,
            word_bits=width,
            words=[contents[k * width : (k + 1) * width] for k in range(depth)],
            writes=[lane for port in writes for lane in port],
        )
    )
    transparent = parameters["RD_TRANSPARENCY_MASK"][::-1]
    for port in range(len(pins["RD_CLK"])):
        seen = [
            lanes for k, lanes in enumerate(writes) if transparent[port * len(writes) + k] == "1"
        ]
        yield ReadPort(
            of_port("RD_DATA", port, width),
            memory=memory,
            address=address("RD_ADDR", port),
            clock=of_port("RD_CLK", port) if parameters["RD_CLK_ENABLE"][~port] == "1" else (),
            enable=of_port("RD_EN", port),
            forwarded=[lane for lanes in seen for lane in lanes],
        )


def _without_unread_logic(nodes: list[Node], ports: list[Port]) -> list[Node]:
    """Such as the tests that a `case` has taken over."""
    reads = [*(bits for node in nodes for bits in node.reads), *(port.bits for port in ports)]
    read = {abs(bit) for bits in reads for bit in bits if isinstance(bit, int)}
    return [n for n in nodes if not isinstance(n, Logic) or not read.isdisjoint(n.bits)]


def _driven_by_primitives(nodes: list[Node], ports: list[Port]) -> list[Node]:
    """Yosys does not know which pins are outputs: they are those that nothing else drives."""
    driven: set[int | str] = {"0", "1", "x", *(bit for node in nodes for bit in node.bits)}
    driven.update(bit for port in ports if port.direction == "input" for bit in port.bits)
    pins = [bits for node in nodes if isinstance(node, Primitive) for bits in node.reads]
    wires = []
    for bits in sorted(pins, key=len, reverse=True):
        if driven.isdisjoint(bits):
            wires.append(Node(bits))
            driven.update(bits)
    return wires
